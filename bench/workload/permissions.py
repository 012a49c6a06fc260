"""Folder-style ACLs over the passages, and the users who search them."""

import random
from itertools import accumulate

import msgspec

SEED = 2
GROUPS = 5000
LARGEST_FOLDER = 200
DRAWS_PER_USER = 100
NO_USER = "none"
GROUPS_AND_SHARE_SEEN = {"u10": (10, 0.05), "u200": (200, 0.40), "u1000": (1000, 0.75)}
USERS = (NO_USER, *GROUPS_AND_SHARE_SEEN)


class Folder(msgspec.Struct):
    """A run of consecutive passages with one ACL."""

    size: int
    allow: list[int]
    deny: list[int]

    def admits(self, groups: set[int]) -> bool:
        return groups.isdisjoint(self.deny) and not groups.isdisjoint(self.allow)


class Permissions(msgspec.Struct):
    folders: list[Folder]
    users: dict[str, set[int]]

    @property
    def passages(self) -> int:
        return sum(folder.size for folder in self.folders)

    def visible_runs(self, user: str) -> list[tuple[int, int]]:
        """The start and end of each folder that `user` may read."""
        ends = accumulate(folder.size for folder in self.folders)
        return [
            (end - folder.size, end)
            for folder, end in zip(self.folders, ends, strict=True)
            if folder.admits(self.users[user])
        ]

    def readers(self, folder: Folder) -> list[str]:
        return [user for user, groups in self.users.items() if folder.admits(groups)]

    def share_seen(self, user: str) -> float:
        return sum(end - start for start, end in self.visible_runs(user)) / self.passages


def drawn(passages: int) -> Permissions:
    rng = random.Random(SEED)
    weights = list(accumulate(rank**-0.7 for rank in range(1, GROUPS + 1)))

    def groups(wanted: int) -> set[int]:
        found: set[int] = set()
        while len(found) < wanted:
            found.update(rng.choices(range(GROUPS), cum_weights=weights, k=wanted - len(found)))
        return found

    folders = []
    left = passages
    while left:
        size = min(left, rng.randint(1, LARGEST_FOLDER))
        allow, deny = groups(rng.randint(1, 5)), groups(int(rng.random() < 0.1))
        folders.append(Folder(size, sorted(allow), sorted(deny)))
        left -= size

    def user(memberships: int, share: float) -> set[int]:
        def miss(held: set[int]) -> float:
            return abs(sum(f.size for f in folders if f.admits(held)) - share * passages)

        return min((groups(memberships) for _ in range(DRAWS_PER_USER)), key=miss)

    return Permissions(folders, {name: user(*aim) for name, aim in GROUPS_AND_SHARE_SEEN.items()})
