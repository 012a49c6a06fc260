"""Indexes a catalog's stored text again, when its language or the analyser has changed."""

from contextlib import closing

from stook.analysis.languages import analyser_version
from stook.index.store import Store
from stook.index.writing.builder import Builder
from stook.index.writing.merging import run_merges
from stook.index.writing.policy import due_merge


def rebuild(store: Store, language: str, memory: int) -> None:
    """It is one commit, and other writers wait for it."""

    def is_current() -> bool:
        manifest = store.snapshot().manifest
        return (manifest.language, manifest.analyser) == (language, analyser_version())

    if is_current():
        return
    with (
        store.errors("rebuild"),
        store.lock("merge"),
        closing(store.staging()) as staging,
        store.lock("commit"),
        closing(Builder(language, lambda: staging.path, memory, None)) as builder,
    ):
        if is_current():
            return
        base = store.snapshot()
        for segment, doc, access in base.documents():
            builder.add(segment.document(doc, access), 0)
        segments = [built.live for built in builder.finish()]
        store.publish(base, segments, staging, language=language, analyser=analyser_version())
    run_merges(store, due_merge, wait=False)
