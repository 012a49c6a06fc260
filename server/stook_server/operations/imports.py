"""Adding the documents of a JSON Lines file."""

from collections.abc import Callable

from stook import crawl
from stook.errors import DocumentError
from stook_server.home import Home
from stook_server.importing import JsonLines
from stook_server.operations.catalogs import writing_to

REPORT_EVERY = 1000


def import_documents(
    home: Home, name: str, lines: JsonLines, progress: Callable[[int], object] | None = None
) -> int:
    """All of them in one commit, or none. Returns how many lines held a document."""
    count = 0
    with writing_to(home, name, create=True) as catalog, catalog.writer() as writer:
        crawled = bool(crawl.status(name, home.state_of(name)))
        for count, document in enumerate(lines, 1):
            if crawled and (listing := catalog.listing(document.url)) and listing.source:
                raise lines.fault(
                    f"{document.url} belongs to the source {listing.source!r}, which alone "
                    "may replace it; import into another catalog"
                )
            try:
                writer.add(document)
            except DocumentError as error:
                raise lines.fault(error) from None
            if progress and count % REPORT_EVERY == 0:
                progress(count)
    return count
