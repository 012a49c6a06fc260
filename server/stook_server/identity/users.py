"""Local users, their groups, and their links to ids."""

import re
import unicodedata
from collections.abc import Sequence

from msgspec import Struct

from stook.access import principal
from stook.access.principals import ANYONE, AUTHENTICATED
from stook.errors import Error, UsageError
from stook_server.identity import system
from stook_server.identity.database import Database, digest
from stook_server.identity.passwords import hash_password
from stook_server.names import unknown

LONGEST_NAME = 128


class User(Struct, frozen=True):
    name: str
    admin: bool
    has_password: bool
    groups: list[str]
    links: list[str]
    """Names of system users, and principals."""


def spelling(name: str) -> str | None:
    """The one spelling of a user's name, or None if no user can have it."""
    name = unicodedata.normalize("NFC", name.strip().lower())
    fit = re.fullmatch(rf"\w[^:]{{0,{LONGEST_NAME - 1}}}", name) and name.isprintable()
    return name if fit and name not in (ANYONE, AUTHENTICATED) else None


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = database.rows

    def names(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM users ORDER BY name")]

    def all(self) -> list[User]:
        return [user for name in self.names() if (user := self.find(name))]

    def find(self, name: str) -> User | None:
        found = self._rows("SELECT name, admin, password FROM users WHERE name = ?", spelling(name))
        if not found:
            return None
        name, admin, password = found[0]
        groups = self._rows("SELECT name FROM members WHERE user = ? ORDER BY name", name)
        links = self._rows("SELECT target FROM links WHERE user = ? ORDER BY target", name)
        return User(
            name, bool(admin), bool(password), [row[0] for row in groups], [row[0] for row in links]
        )

    def get(self, name: str) -> User:
        if user := self.find(name):
            return user
        raise unknown("user", name, self.names())

    def principals_of(self, name: str) -> list[str] | None:
        user = self.find(name)
        return self.principals(user) if user else None

    def principals(self, user: User) -> list[str]:
        held = [f"user:{user.name}", *(f"group:{group}" for group in user.groups)]
        for target, uid in self._rows("SELECT target, uid FROM links WHERE user = ?", user.name):
            held += [target] if uid is None else system.ids_of(target, uid)
        return held

    def check_new(self, name: str) -> str:
        """The spelling under which a user of this name can be added."""
        spelt = spelling(name)
        if spelt is None:
            raise UsageError(
                f"{name!r} cannot name a user: use up to {LONGEST_NAME} characters, with a letter "
                f"or digit first and no colon, other than {ANYONE!r} and {AUTHENTICATED!r}"
            )
        if self.find(spelt):
            raise Error(f"there is already a user named {spelt!r}")
        return spelt

    def add(
        self,
        name: str,
        password: str | None = None,
        *,
        groups: Sequence[str] = (),
        links: Sequence[str] = (),
        admin: bool = False,
    ) -> User:
        """Without a password the user cannot sign in."""
        hashed = None if password is None else hash_password(password)
        with self._database.transaction():
            name = self.check_new(name)
            self._rows("INSERT INTO users VALUES (?, ?, ?)", name, hashed, admin)
            self._join(name, groups)
            self._link(name, links)
            return self.get(name)

    def change(
        self,
        name: str,
        *,
        join: Sequence[str] = (),
        leave: Sequence[str] = (),
        admin: bool | None = None,
    ) -> User:
        with self._database.transaction():
            user = self.get(name)
            for group in map(_group, leave):
                if group not in user.groups:  # a slip would leave them with their access
                    raise UsageError(f"{user.name} is not in the group {group!r}")
                self._rows("DELETE FROM members WHERE user = ? AND name = ?", user.name, group)
            self._join(user.name, join)
            if admin is not None:
                self._rows("UPDATE users SET admin = ? WHERE name = ?", admin, user.name)
            return self.get(name)

    def link(self, name: str, targets: Sequence[str]) -> User:
        """`targets`, names of system users or principals, replace the user's links."""
        with self._database.transaction():
            name = self.get(name).name
            self._rows("DELETE FROM links WHERE user = ?", name)
            self._link(name, targets)
            return self.get(name)

    def set_password(self, name: str, password: str) -> User:
        """Also ends the user's sessions, and forgets their failed sign-ins."""
        hashed = hash_password(password)
        with self._database.transaction():
            name = self.get(name).name
            self._rows("UPDATE users SET password = ? WHERE name = ?", hashed, name)
            self._rows("DELETE FROM sessions WHERE user = ?", name)
            self._rows("DELETE FROM attempts WHERE name = ?", digest(name))
            return self.get(name)

    def remove(self, name: str) -> list[str]:
        """Returns the tokens that acted as the user. They go too, lest a namesake revive them."""
        with self._database.transaction():
            name = self.get(name).name
            self._rows("DELETE FROM users WHERE name = ?", name)
            acting = "FROM tokens WHERE ? IN (SELECT value FROM json_each(token, '$.who'))"
            tokens = [row[0] for row in self._rows(f"SELECT name {acting} ORDER BY name", name)]
            self._rows(f"DELETE {acting}", name)
            return tokens

    def _join(self, name: str, groups: Sequence[str]) -> None:
        for group in groups:
            self._rows("INSERT OR IGNORE INTO members VALUES (?, ?)", name, _group(group))

    def _link(self, name: str, targets: Sequence[str]) -> None:
        for target in targets:
            link = (principal(target), None) if ":" in target else (target, system.uid_of(target))
            self._rows("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", name, *link)


def _group(name: str) -> str:
    """Both "HR" and "group:hr" name the group "hr"."""
    bare = name.strip().lower().removeprefix("group:")
    try:
        return principal(f"group:{bare}").partition(":")[2]
    except UsageError:
        raise UsageError(f"{name!r} cannot name a group") from None
