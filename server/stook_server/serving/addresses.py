"""Where the server is reached."""

import fcntl
import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from urllib.parse import urlsplit

from stook.errors import Error
from stook_server.home import Home
from stook_server.identity import Accounts
from stook_server.settings.serving import ServerTable

OWNER_LINK_PATH = "/signin/owner"
"""The page that takes `?code=` to `Service.sign_in_owner`."""


def is_wildcard(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return False


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def authority(host: str, port: int) -> str:
    return f"{bracketed(os.uname().nodename if is_wildcard(host) else host)}:{port}"


def page_address(server: ServerTable) -> str:
    """With no slash at its end."""
    if server.address:
        return server.address.rstrip("/")
    return (
        f"{'https' if server.tls_certificate else 'http'}://{authority(server.host, server.port)}"
    )


def host_names(server: ServerTable) -> frozenset[str]:
    """What a Host header may say: in lower case, with no port, IPv6 in brackets."""
    own = os.uname().nodename if is_wildcard(server.host) else server.host
    named = own, urlsplit(page_address(server)).hostname or own, "localhost", "127.0.0.1", "::1"
    return frozenset(name.lower() for name in (*map(bracketed, named), *server.hosts))


def owner_link(home: Home, address: str) -> str:
    accounts = Accounts(home)
    try:
        return f"{address}{OWNER_LINK_PATH}?code={accounts.sessions.new_owner_code()}"
    finally:
        accounts.database.close()


@contextmanager
def advertised(home: Home, address: str) -> Iterator[TextIO]:
    """Lets commands find the server for as long as the file that this gives is open."""
    with _notice(home).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        file.truncate(0)
        print(address, file=file, flush=True)
        yield file


def running_address(home: Home) -> str:
    with _notice(home).open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            return file.readline().strip()
    raise Error(f"no server is running on {home.path}; start one with `stook serve`")


def _notice(home: Home) -> Path:
    return home.path / "locks" / "server"
