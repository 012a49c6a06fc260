"""Signing in, by password or by the owner's link."""

import secrets
import time

from stook import Viewer
from stook.wire.errors import UnauthorizedError
from stook_server.identity import throttle
from stook_server.identity.callers import OWNER, Caller
from stook_server.identity.database import Database, digest
from stook_server.identity.passwords import matches
from stook_server.identity.users import Users, spelling

LINK_SECONDS = 3600


class Sessions:
    """A session is known by a secret, for a cookie."""

    def __init__(self, database: Database, users: Users) -> None:
        self._database = database
        self._rows = database.rows
        self._users = users

    def sign_in(self, name: str, password: str, address: str, seconds: float) -> str:
        """Raises UnauthorizedError or ThrottledError, alike for known and unknown names."""
        name = spelling(name) or ""
        throttle.begin_attempt(self._database, name, address)
        hashed = self._password_of(name)
        right = matches(password, hashed)
        with self._database.transaction():
            if not right or self._password_of(name) != hashed:  # it may have changed meanwhile
                raise UnauthorizedError("the name or the password is wrong")
            throttle.forgive(self._database, name, address)
            return self._start(name, seconds)

    def new_owner_code(self) -> str:
        """For a link that signs the owner in once. It replaces any earlier one."""
        code = secrets.token_hex(24)
        with self._database.transaction():
            self._rows("DELETE FROM owner_links")
            expires = time.time() + LINK_SECONDS
            self._rows("INSERT INTO owner_links VALUES (?, ?)", digest(code), expires)
        return code

    def sign_in_owner(self, code: str, seconds: float) -> str:
        valid = "FROM owner_links WHERE digest = ? AND expires > ?"
        with self._database.transaction():
            if not self._rows(f"SELECT 1 {valid}", digest(code), time.time()):
                raise UnauthorizedError(
                    "this link has been used or has expired; `stook user owner-link` makes another"
                )
            self._rows("DELETE FROM owner_links")
            return self._start(None, seconds)

    def sign_out(self, secret: str) -> None:
        self._rows("DELETE FROM sessions WHERE digest = ?", digest(secret))

    def caller(self, secret: str) -> Caller | None:
        valid = "SELECT user FROM sessions WHERE digest = ? AND expires > ?"
        found = self._rows(valid, digest(secret), time.time())
        if not found:
            return None
        if found[0][0] is None:
            return OWNER
        if not (user := self._users.find(found[0][0])):
            return None
        scopes = frozenset({"search", "admin"} if user.admin else {"search"})
        return Caller("user", user.name, Viewer(self._users.principals(user)), scopes)

    def _password_of(self, name: str) -> str | None:
        found = self._rows("SELECT password FROM users WHERE name = ?", name)
        return found[0][0] if found else None

    def _start(self, user: str | None, seconds: float) -> str:
        secret, now = secrets.token_urlsafe(32), time.time()
        self._rows("DELETE FROM sessions WHERE expires <= ?", now)
        self._rows("INSERT INTO sessions VALUES (?, ?, ?)", digest(secret), user, now + seconds)
        return secret
