"""The feedback form, and the page where authors register an address to be crawled."""

from collections.abc import Mapping

from starlette.responses import Response

from stook.errors import UsageError
from stook.wire.errors import UnauthorizedError
from stook_server.inbox import LONGEST, Inbox, InboxFullError, crawlable_address
from stook_server.web.pages.visit import Visit


async def feedback_form(visit: Visit) -> Response:
    visit.caller.require("search")
    return _show(visit, "feedback.html", {"query": visit.parameters.get("query", "")})


async def send_feedback(visit: Visit) -> Response:
    sender, form = _sender(visit), await visit.form()
    if faults := _faults(visit, form, required="message"):
        return _show(visit, "feedback.html", form, 400, faults=faults)
    fields = (form.get(name, "").strip() for name in ("message", "query", "contact"))
    try:
        await visit.service.run(Inbox(visit.service.home).add_feedback, sender, *fields)
    except InboxFullError:
        return _show(visit, "feedback.html", form, 429, fault=visit.words("error.too_many"))
    return visit.redirect("/feedback?sent=yes")


async def registration_form(visit: Visit) -> Response:
    inbox = Inbox(visit.service.home)
    registered = await visit.service.run(inbox.registered_by, _author(visit))
    return _show(visit, "register.html", {}, registered=registered)


async def register(visit: Visit) -> Response:
    author, form = _author(visit), await visit.form()
    faults = _faults(visit, form, required="address")
    try:
        address = crawlable_address(form.get("address", ""))
    except UsageError:
        faults.setdefault("address", visit.words("register.bad_address"))
    if faults:
        return _show(visit, "register.html", form, 400, faults=faults)
    inbox, note = Inbox(visit.service.home), form.get("message", "").strip()
    try:
        await visit.service.run(inbox.add_registration, author, address, note)
    except InboxFullError:
        return _show(visit, "register.html", form, 429, fault=visit.words("error.too_many"))
    return visit.redirect("/register?sent=yes")


def _sender(visit: Visit) -> str:
    caller = visit.caller
    caller.require("search")
    name = visit.client if caller.kind == "visitor" else caller.name
    return f"{caller.kind}:{name}" if name else caller.kind


def _author(visit: Visit) -> str:
    """An administrator must know whom they are approving."""
    if visit.caller.kind == "visitor":
        raise UnauthorizedError("sign in to register an address")
    return _sender(visit)


def _faults(visit: Visit, form: dict[str, str], required: str) -> dict[str, str]:
    """Browsers count a line break as one character, but send two."""
    form |= {name: value.replace("\r\n", "\n") for name, value in form.items()}
    faults = {
        name: visit.words("feedback.too_long", count=longest)
        for name, longest in LONGEST.items()
        if len(form.get(name, "")) > longest
    }
    if not form.get(required, "").strip():
        faults[required] = visit.words("feedback.required")
    return faults


def _show(
    visit: Visit, template: str, values: Mapping[str, str], status: int = 200, **more: object
) -> Response:
    sent = status == 200 and "sent" in visit.parameters
    return visit.render(template, status, values=values, longest=LONGEST, sent=sent, **more)
