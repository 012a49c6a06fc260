"""Makes the same changes to some real catalogs and to a naive one."""

from pathlib import Path

import mmh3
from msgspec.structs import replace

import stook
from naive import engine

TO_EVERY_CATALOG = ("configure", "hide", "unhide")


def play(folder, settings, steps, catalogs=1, memory=1 << 20):
    """Each address belongs to one of the catalogs. All have one name, as hits show it."""
    real = [stook.Catalog.create(Path(folder, str(number), "main")) for number in range(catalogs)]
    naive = engine.Catalog(settings)
    carry_on(real, naive, [("configure", settings), *steps], memory)
    return real, naive


def carry_on(real, naive, steps, memory=1 << 20):
    writers = [catalog.writer(memory=memory) for catalog in real]
    for action, *arguments in [*steps, ("commit",)]:
        if action in ("commit", "compact", *TO_EVERY_CATALOG):
            for writer, catalog in zip(writers, real, strict=True):
                writer.commit()
                if action != "commit":
                    getattr(catalog, action)(*arguments)
                writer.rollback()  # to take up new settings
            if action in TO_EVERY_CATALOG:
                getattr(naive, action)(*arguments)
            continue
        first = arguments[0]
        for target in (writers[mmh3.hash(getattr(first, "url", first)) % len(real)], naive):
            if action == "add family":
                target.add(first)
                member = {"url": f"{first.url}#run.txt", "container": first.url}
                target.add(replace(first, body=arguments[1], **member))
            else:
                getattr(target, action)(*arguments)
