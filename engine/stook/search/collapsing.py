"""Lets one hit stand for several matches: its copies, or its group."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stook.address import shown_address
from stook.search.columns import Facet, numbers_of
from stook.search.hits import Group, Hit
from stook.search.interpretation import Origin
from stook.search.ordering import Docs, Ordering, Ranked


class Collapsed(NamedTuple):
    best: Ranked
    members: list[tuple[int, Docs]]
    """All the matches that it stands for, itself too, by part."""


class Likeness(Protocol):
    def numbers(self, origin: Origin, docs: Docs) -> NDArray[Any]:
        """Within a segment, documents with equal numbers are alike."""

    def identity(self, origin: Origin, number: int) -> Hashable:
        """The same in every segment for documents that are alike."""

    def numbers_for(self, origin: Origin, identities: Sequence[Hashable]) -> dict[int, Hashable]:
        """The segment's numbers that have one of these identities."""

    def describe(self, hit: Hit, collapsed: Collapsed, owners: Sequence[Origin]) -> None: ...


def collapse(
    ordering: Ordering, owners: Sequence[Origin], likeness: Likeness, wanted: int
) -> list[Collapsed]:
    """Takes the best matches, passes over all that are like them, and repeats as needed."""
    found: dict[Hashable, Collapsed] = {}
    asked = wanted
    while len(found) < wanted and (ranked := ordering.best(asked)):
        new = []
        for part, doc, score in ranked:
            number = likeness.numbers(owners[part], np.array([doc], np.uint32)).item()
            identity = likeness.identity(owners[part], number)
            if identity not in found and len(found) < wanted:
                found[identity] = Collapsed((part, doc, score), [])
                new.append(identity)
        for part, origin in enumerate(owners):
            identities = likeness.numbers_for(origin, new)
            numbers = likeness.numbers(origin, ordering.left[part])
            alike = _is_among(numbers, np.array(sorted(identities), numbers.dtype))
            numbers, docs = numbers[alike], ordering.left[part][alike]
            order = np.argsort(numbers, kind="stable")
            distinct, starts = np.unique(numbers[order], return_index=True)
            for number, some in zip(
                distinct.tolist(), np.split(docs[order], starts[1:]), strict=False
            ):
                found[identities[number]].members.append((part, some))
            if len(found) < wanted:
                ordering.pass_over(part, alike)
        asked *= 2
    return list(found.values())


def _is_among(numbers: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.bool_]:
    if not len(wanted):
        return np.zeros(len(numbers), np.bool_)
    # A table of the low bits rules out nearly all at one look each.
    table = np.zeros(1 << 12, np.bool_)
    table[wanted & 0xFFF] = True
    found: NDArray[np.bool_] = table.take(numbers & 0xFFF)
    likely = numbers[found]
    found[found] = wanted.take(np.searchsorted(wanted, likely), mode="clip") == likely
    return found


class SameText:
    """A document without text is like no other, so it gets a number of its own."""

    def numbers(self, origin: Origin, docs: Docs) -> NDArray[Any]:
        hashes = numbers_of(origin.segment, "text_hashes").take(docs)
        empty = hashes == 0
        hashes[empty] = docs[empty]
        return hashes

    def identity(self, origin: Origin, number: int) -> Hashable:
        return (id(origin), number) if 0 <= number < origin.segment.documents else number

    def numbers_for(self, origin: Origin, identities: Sequence[Hashable]) -> dict[int, Hashable]:
        own = {one[1]: one for one in identities if isinstance(one, tuple) and one[0] == id(origin)}
        return {**own, **{one: one for one in identities if isinstance(one, int)}}

    def describe(self, hit: Hit, collapsed: Collapsed, owners: Sequence[Origin]) -> None:
        copies = [
            shown_address(
                owners[part].segment.label(doc).url,
                owners[part].interpretation.configuration.mappings,
            )
            for part, docs in collapsed.members
            for doc in docs.tolist()
            if (part, doc) != collapsed.best[:2]
        ]
        hit.copies = sorted(copies)


class SameValue:
    """A document with several values belongs to the group of the first."""

    def __init__(self, name: str, timezone: str | None) -> None:
        self._name, self._timezone = name, timezone

    def numbers(self, origin: Origin, docs: Docs) -> NDArray[Any]:
        values = Facet.named(origin, self._name, self._timezone).values(origin.segment)
        return np.frombuffer(memoryview(values.lowest), np.uint32).take(docs)

    def identity(self, origin: Origin, number: int) -> Hashable:
        facet = Facet.named(origin, self._name, self._timezone)
        return facet.bucket_of(facet.values(origin.segment).key(number)) if number else None

    def numbers_for(self, origin: Origin, identities: Sequence[Hashable]) -> dict[int, Hashable]:
        numbers = Facet.named(origin, self._name, self._timezone).numbers_by_bucket(origin.segment)
        return {number: one for one in identities for number in numbers.get(one, ())}

    def describe(self, hit: Hit, collapsed: Collapsed, owners: Sequence[Origin]) -> None:
        part, doc, _ = collapsed.best
        facet = Facet.named(owners[part], self._name, self._timezone)
        number = self.numbers(owners[part], np.array([doc], np.uint32)).item()
        value = facet.value_of(facet.values(owners[part].segment).key(number)) if number else None
        hit.group = Group(value, sum(len(docs) for _, docs in collapsed.members))
