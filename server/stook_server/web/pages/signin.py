"""Signing in and out."""

import math
import re

from starlette.responses import Response

from stook.wire.errors import UnauthorizedError
from stook_server.identity import ThrottledError
from stook_server.web.exchange import SESSION_COOKIE, caller_or_none
from stook_server.web.pages.visit import Visit

# A browser reads //host, /\host and /<tab>/host as another site.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


async def form(visit: Visit) -> Response:
    if _is_signed_in(visit):
        return visit.redirect(_own_page(visit.parameters.get("next")))
    return await _form(visit, visit.parameters.get("next"))


async def by_password(visit: Visit) -> Response:
    sent, t = await visit.form(), visit.words
    name, back = sent.get("name", ""), sent.get("next")
    try:
        secret = await visit.service.sign_in(name, sent.get("password", ""), visit.client)
    except UnauthorizedError:
        return await _form(visit, back, 401, t("account.wrong"), name)
    except ThrottledError as error:
        wait = t("account.throttled", count=math.ceil(error.seconds / 60))
        response = await _form(visit, back, 429, wait, name)
        response.headers["retry-after"] = str(error.seconds)
        return response
    return await start_session(visit, secret, back)


async def by_link(visit: Visit) -> Response:
    if visit.request.method == "HEAD":  # a link checker must not use it up
        return Response()
    try:
        secret = await visit.service.sign_in_owner(visit.parameters.get("code", ""))
    except UnauthorizedError:
        if _is_signed_in(visit):
            return visit.redirect("/")
        return await _form(visit, None, 401, visit.words("account.bad_link"))
    return await start_session(visit, secret, None)


async def start_session(visit: Visit, secret: str, back: str | None) -> Response:
    """The end of every way to sign in."""
    if earlier := visit.cookie(SESSION_COOKIE):
        await visit.service.sign_out(earlier)
    visit.set_cookie(SESSION_COOKIE, secret, visit.service.session_seconds)
    return visit.redirect(_own_page(back))


async def sign_out(visit: Visit) -> Response:
    await visit.form()
    if secret := visit.cookie(SESSION_COOKIE):
        await visit.service.sign_out(secret)
    visit.set_cookie(SESSION_COOKIE, "", 0)
    return visit.redirect("/")


async def _form(
    visit: Visit, back: str | None, status: int = 200, fault: str = "", name: str = ""
) -> Response:
    has_users = bool(await visit.service.run(visit.service.accounts.users.names))
    return visit.render(
        "signin.html",
        status,
        next=_own_page(back),
        fault=fault,
        values={"name": name},
        owner_hint=not has_users,
    )


def _is_signed_in(visit: Visit) -> bool:
    caller = caller_or_none(visit.service, visit.headers)
    return caller is not None and caller.kind != "visitor"


def _own_page(address: str | None) -> str:
    return address if address and _OWN_PAGE.fullmatch(address) else "/"
