"""Who is asking: local users, their sessions, and the tokens of programs."""

from stook_server.home import Home
from stook_server.identity.callers import SCOPES, VISITOR, Caller
from stook_server.identity.database import Database
from stook_server.identity.sessions import Sessions
from stook_server.identity.throttle import ThrottledError
from stook_server.identity.tokens import Token, Tokens
from stook_server.identity.users import User, Users

__all__ = [
    "SCOPES",
    "VISITOR",
    "Accounts",
    "Caller",
    "ThrottledError",
    "Token",
    "User",
    "principals_of",
]


class Accounts:
    """All of a home's accounts. Threads may share it; a forked process makes its own."""

    def __init__(self, home: Home) -> None:
        self.database = Database(home.path / "accounts")
        self.users = Users(self.database)
        self.tokens = Tokens(self.database, self.users)
        self.sessions = Sessions(self.database, self.users)


def principals_of(home: Home, name: str) -> list[str] | None:
    """What the account `name` holds now, or None if there is no such account."""
    return Accounts(home).users.principals_of(name)
