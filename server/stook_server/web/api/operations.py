"""Every operation of the API. Dispatching and the OpenAPI description both read this table."""

from collections.abc import Callable
from typing import Any, NamedTuple

from starlette.responses import Response

from stook.wire import messages
from stook_server.identity import Caller
from stook_server.serving.service import Service
from stook_server.web.api import answers
from stook_server.web.exchange import NotFoundError


class Download(messages.Reading, kw_only=True):
    url: str
    catalog: str | None = None


class Describe(messages.Message, kw_only=True):
    catalogs: messages.Names | None = None


class Operation(NamedTuple):
    summary: str
    request: type[messages.Message]
    answer: type | None
    """None is a file."""
    run: Callable[[Service, Caller, Any], Any]
    """Gives the answer, or something to await for it."""
    writes: bool = False


async def _count(service: Service, caller: Caller, request: messages.Count) -> answers.Total:
    return answers.Total(await service.count(caller, request))


async def _complete(
    service: Service, caller: Caller, request: messages.Complete
) -> answers.Completions:
    return answers.Completions(await service.complete(caller, request))


async def _preview(service: Service, caller: Caller, request: messages.Preview) -> object:
    if (preview := await service.preview(caller, request)) is None:
        raise NotFoundError
    return preview


async def _download(service: Service, caller: Caller, request: Download) -> Response:
    from stook_server.web.downloads import download

    return await download(service, caller, request)


async def _describe(service: Service, caller: Caller, request: Describe) -> answers.Offer:
    searcher = service.searcher_for(caller, request.catalogs)
    return answers.Offer(
        list(request.catalogs or service.catalogs_for(caller)),
        list(searcher.scopes),
        list(searcher.sortable),
        list(searcher.refinable),
    )


OPERATIONS = {
    "/api/search": Operation("Search", messages.Search, answers.Answer, Service.start_search),
    "/api/count": Operation("Count the matches", messages.Count, answers.Total, _count),
    "/api/complete": Operation(
        "Complete a query", messages.Complete, answers.Completions, _complete
    ),
    "/api/similar": Operation(
        "Find documents like this one", messages.Similar, answers.Answer, Service.similar
    ),
    "/api/preview": Operation("Read a document's text", messages.Preview, answers.Text, _preview),
    "/api/download": Operation("Download a crawled file", Download, None, _download),
    "/api/catalogs": Operation(
        "List catalogs, scopes and properties", Describe, answers.Offer, _describe
    ),
    "/api/documents": Operation(
        "Add or replace documents", messages.Add, answers.Added, Service.add, writes=True
    ),
    "/api/documents/delete": Operation(
        "Delete documents", messages.Delete, answers.Deleted, Service.delete, writes=True
    ),
    "/api/documents/access": Operation(
        "Change who may read documents",
        messages.SetAccess,
        answers.Changed,
        Service.set_access,
        writes=True,
    ),
    "/api/notify": Operation(
        "Have addresses crawled again", messages.Notify, answers.Queued, Service.notify, writes=True
    ),
}
