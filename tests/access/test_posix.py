"""The shape of the gates. tests/crawl/test_kernel_agreement.py holds them to Linux itself."""

import struct

import pytest

from stook.access import NOBODY, Access
from stook.access.posix import READ, SEARCH, access_of

OWNER, GROUP = 10, 20


def acl(*entries):
    tags = {"owner": 1, "user": 2, "owning group": 4, "group": 8, "mask": 16, "other": 32}
    packed = (struct.pack("<HHI", tags[tag], rights, number) for tag, number, rights in entries)
    return struct.pack("<I", 2) + b"".join(packed)


def gates(*lines):
    return Access([(word[0] == "+", word[1:]) for word in line.split()] for line in lines)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (0o644, gates("+authenticated")),
        (0o640, gates("+uid:0 +uid:10 +gid:20")),
        (0o600, gates("+uid:0 +uid:10")),
        (0o000, gates("+uid:0")),
        (0o040, gates("+uid:0 -uid:10 +gid:20")),
        (0o044, gates("-uid:10 +gid:20 +uid:*")),
        (0o604, gates("+uid:0 +uid:10 -gid:20 +gid:*")),
        (0o004, gates("+uid:0 -uid:10 -gid:20 +uid:*", "+uid:0 -uid:10 -gid:20 +gid:*")),
    ],
)
def test_modes(mode, expected):
    assert access_of(READ, mode, OWNER, GROUP) == expected


def test_folders_go_by_search_permission_alone():
    assert access_of(SEARCH, 0o711, OWNER, GROUP) == gates("+authenticated")
    assert access_of(SEARCH, 0o744, OWNER, GROUP) == gates("+uid:0 +uid:10")


def test_root_reads_its_own_closed_file():
    assert access_of(READ, 0o044, 0, 0) == gates("+authenticated")


def test_the_mask_limits_named_entries():
    entries = acl(("user", 11, 6), ("owning group", 0, 4), ("group", 21, 4))
    assert access_of(READ, 0o640, OWNER, GROUP, entries) == gates(
        "+uid:0 +uid:10 +uid:11 +gid:20 +gid:21"
    )
    assert access_of(READ, 0o620, OWNER, GROUP, entries) == gates("+uid:0 +uid:10")


def test_an_empty_mask_switches_the_acl_off():
    entries = acl(("user", 11, 0), ("owning group", 0, 4))
    assert access_of(READ, 0o604, OWNER, GROUP, entries) == access_of(READ, 0o604, OWNER, GROUP)


def test_a_granting_group_beats_a_refusing_one():
    entries = acl(("owning group", 0, 0), ("group", 21, 4))
    assert access_of(READ, 0o644, OWNER, GROUP, entries) == gates(
        "+uid:0 +uid:10 +gid:21 -gid:20 +gid:*"
    )


@pytest.mark.parametrize(
    "value", [b"\3\0\0\0", acl(("user", 11, 4))[:-1], acl() + struct.pack("<HHI", 64, 4, 1)]
)
def test_an_acl_that_is_not_understood_admits_nobody(value):
    assert access_of(READ, 0o644, OWNER, GROUP, value) == NOBODY
