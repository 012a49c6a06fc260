"""The tokens that programs present."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from stook import Viewer
from stook.access import principal
from stook.errors import Error, UsageError
from stook_server.identity.callers import SCOPES, Caller
from stook_server.identity.database import Database, digest
from stook_server.identity.users import Users, spelling
from stook_server.names import check_name, unknown

PREFIX = "stook_"  # so that a scanner can tell a leaked one


class Token(msgspec.Struct, frozen=True):
    name: str
    scopes: list[str]
    who: list[str]
    """Names of accounts, and principals."""
    catalogs: list[str]
    """With none, all of them."""
    created: datetime


class Tokens:
    def __init__(self, database: Database, users: Users) -> None:
        self._database = database
        self._users = users

    def create(
        self,
        name: str,
        scopes: Sequence[str] = (),
        who: Sequence[str] = (),
        catalogs: Sequence[str] = (),
    ) -> str:
        """Returns the secret, which is not kept."""
        check_name(name, "token")
        for scope in scopes:
            if scope not in SCOPES:
                raise UsageError(f"{scope!r} is not a scope; the scopes are {', '.join(SCOPES)}")
        secret = PREFIX + secrets.token_hex(24)
        with self._database.transaction():
            if self._database.rows("SELECT 1 FROM tokens WHERE name = ?", name):
                raise Error(f"there is already a token named {name!r}")
            token = Token(
                name,
                [scope for scope in SCOPES if scope in (scopes or ["search"])],
                [self._users.get(one).name if spelling(one) else principal(one) for one in who],
                sorted({check_name(catalog, "catalog") for catalog in catalogs}),
                datetime.now(UTC).replace(microsecond=0),
            )
            text = msgspec.json.encode(token).decode()
            self._database.rows("INSERT INTO tokens VALUES (?,?,?)", name, digest(secret), text)
        return secret

    def all(self) -> list[Token]:
        rows = self._database.rows("SELECT token FROM tokens ORDER BY name")
        return [msgspec.json.decode(text, type=Token) for (text,) in rows]

    def revoke(self, name: str) -> None:
        if name not in (known := [token.name for token in self.all()]):
            raise unknown("token", name, known)
        self._database.rows("DELETE FROM tokens WHERE name = ?", name)

    def caller(self, secret: str) -> Caller | None:
        """Accounts are looked up now, so the token follows their groups."""
        rows = self._database.rows("SELECT token FROM tokens WHERE digest = ?", digest(secret))
        if not rows:
            return None
        token = msgspec.json.decode(rows[0][0], type=Token)
        held: list[str] = []
        for one in token.who:
            principals = self._users.principals_of(one) if spelling(one) else [one]
            if principals is None:
                return None
            held += principals
        scopes = {*token.scopes, *(["search"] if "impersonate" in token.scopes else [])}
        catalogs = frozenset(token.catalogs) or None
        return Caller("token", token.name, Viewer(held), frozenset(scopes), catalogs)
