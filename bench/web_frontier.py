"""Crawls a site until it has found enough addresses, and prints their count and peak memory."""

import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import stook
from stook.crawl import Event, Progress, SourceSettings, crawl
from stook.sources.web import Impact, Network, WebSettings


def main(start: str, home: Path, enough: int) -> None:
    found = 0

    def listen(event: Event) -> None:
        nonlocal found
        if isinstance(event, Progress) and found < enough:
            found = event.found
            if found >= enough:
                os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    home.mkdir()
    web = WebSettings(network=Network(impact=(Impact(host="*", delay=0.01),)))
    source = SourceSettings(name="large", start=(start,), web=web)
    with suppress(KeyboardInterrupt):
        crawl(stook.Catalog.create(home / "main"), source, home / "state", listener=listen)
    print(found, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
