"""What a user finds is what Linux lets that user open."""

import os
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawl.rig import Rig, as_user, needs_root
from stook.access.posix import ACL_ATTRIBUTE
from stook.crawl import indexer

FOLDERS = ["..", ".", "a", "a/b", "c"]
FILES = [f"{folder}/{name}.txt" for folder in FOLDERS[1:] for name in "xy"]

uids = st.sampled_from([0, 5001, 5002, 5003])
gids = st.sampled_from([0, 6001, 6002, 6003])
# Mostly open, or hardly a file would be within reach.
rights = st.sampled_from([5, 5, 5, 7, 7, 7, 0, 1, 2, 3, 4, 6])
named = st.tuples(
    st.dictionaries(uids, rights, max_size=2), st.dictionaries(gids, rights, max_size=2), rights
)
permissions = st.tuples(uids, gids, rights, rights, rights, st.none() | named)
users = st.tuples(uids | st.just(5004), st.lists(gids | st.just(6004), min_size=1, max_size=3))


def apply(path, uid, gid, owner, group, other, extended):
    named_users, named_groups, mask = extended or ({}, {}, None)
    entries = [
        (1, owner, 0),
        *((2, granted, number) for number, granted in sorted(named_users.items())),
        (4, group, 0),
        *((8, granted, number) for number, granted in sorted(named_groups.items())),
        *([(16, mask, 0)] if extended else []),
        (32, other, 0),
    ]
    os.chown(path, uid, gid)
    packed = b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(path, ACL_ATTRIBUTE, struct.pack("<I", 2) + packed)  # which also sets the mode


def openable(root):
    found = []
    for name in FILES:
        try:
            os.close(os.open(root / name, os.O_RDONLY))
        except PermissionError:
            continue
        found.append(os.path.normpath(name))
    return sorted(found)


@needs_root
@settings(max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    first=st.fixed_dictionaries(dict.fromkeys(FOLDERS + FILES, permissions)),
    then=st.dictionaries(st.sampled_from(FOLDERS + FILES), permissions, min_size=1, max_size=4),
    people=st.lists(users, min_size=3, max_size=3),
)
def test_a_user_finds_what_the_kernel_lets_them_open(open_folder, monkeypatch, first, then, people):
    # Starting processes would take most of the time.
    monkeypatch.setattr(indexer, "WorkerPool", lambda workers, **limits: ThreadPoolExecutor(1))
    rig = Rig(Path(tempfile.mkdtemp(dir=open_folder)))
    for name in FILES:
        rig.write(name, "marmot")
    for changes in (first, then):
        for name, permission in changes.items():
            apply(rig.root / name, *permission)
        assert not rig.crawl().errors
        for uid, groups in people:
            found = rig.find("marmot", f"uid:{uid}", *(f"gid:{gid}" for gid in groups))
            assert found == as_user(uid, groups, lambda: openable(rig.root))
        assert rig.find("marmot", "anyone") == []
