"""POSIX modes and ACLs as an Access that admits whom Linux would."""

import struct
from collections.abc import Iterator
from functools import lru_cache

from stook.access.model import NOBODY, Access, Entry
from stook.access.principals import AUTHENTICATED, any_id

READ = 4
SEARCH = 1

ACL_ATTRIBUTE = "system.posix_acl_access"

_ACL_HEADER = struct.pack("<I", 2)
_ACL_ENTRY = struct.Struct("<HHI")  # tag, permissions, id
_OWNER, _USER, _OWNING_GROUP, _GROUP, _MASK, _OTHER = (1 << bit for bit in range(6))

_ROOT = 0


@lru_cache(maxsize=4096)
def access_of(right: int, mode: int, uid: int, gid: int, acl: bytes = b"") -> Access:
    """Who has `right` (READ or SEARCH) on one file or folder, its ancestors aside.

    `acl` is the value of ACL_ATTRIBUTE. One that cannot be understood admits nobody.
    """
    # With an ACL the mode's group bits are its mask, and Linux ignores an ACL whose mask is empty.
    mask = mode >> 3 & 7
    users = {_ROOT: True}
    users.setdefault(uid, bool(mode >> 6 & right))
    groups = {} if acl and mask else {gid: bool(mask & right)}
    if acl and mask:
        if not acl.startswith(_ACL_HEADER) or len(acl) % _ACL_ENTRY.size != len(_ACL_HEADER):
            return NOBODY
        for tag, permissions, number in _ACL_ENTRY.iter_unpack(acl[len(_ACL_HEADER) :]):
            granted = bool(permissions & mask & right)
            if tag == _USER:
                users.setdefault(number, granted)
            elif tag in (_GROUP, _OWNING_GROUP):
                group = number if tag == _GROUP else gid
                groups[group] = granted or groups.get(group, False)
            elif tag not in (_OWNER, _MASK, _OTHER):
                return NOBODY
    return Access(_gates(users, groups, others=bool(mode & right)))


def _gates(users: dict[int, bool], groups: dict[int, bool], others: bool) -> Iterator[list[Entry]]:
    """Users, granting groups, refusing groups, others; less the entries that decide nothing."""
    granted_users, refused_users = _entries("uid", users)
    granting_groups, refusing_groups = _entries("gid", groups)
    if not others:
        yield granted_users + (refused_users + granting_groups if granting_groups else [])
    elif not refused_users and not refusing_groups:
        yield [Entry(True, AUTHENTICATED)]
    else:
        named = granted_users if refusing_groups else []
        named = named + refused_users + granting_groups + refusing_groups
        # A viewer who has no id of a kind that is refused must not walk past the refusal.
        for kind, refused in (("uid", refused_users), ("gid", refusing_groups)):
            if refused:
                yield [*named, Entry(True, any_id(kind))]


def _entries(kind: str, verdicts: dict[int, bool]) -> tuple[list[Entry], list[Entry]]:
    entries = [Entry(allow, f"{kind}:{number}") for number, allow in sorted(verdicts.items())]
    return [e for e in entries if e.allow], [e for e in entries if not e.allow]
