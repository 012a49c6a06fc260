"""How one catalog's configuration reads queries and shows documents."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from stook.analysis.languages import stemmer
from stook.analysis.noise import NOISE_WORDS
from stook.configuration import Configuration
from stook.index.segment import Segment
from stook_ext.analyser import Analyser

if TYPE_CHECKING:
    from stook.properties.schema import Schema
    from stook.query.restrictions import Resolver
    from stook_ext.engine import Request
    from stook_ext.tree import Node


class Interpretation:
    """Its parts are made when first needed, as most queries need few of them."""

    def __init__(self, configuration: Configuration, outdated: bool) -> None:
        self.configuration = configuration
        self.outdated = outdated
        """Its catalog is indexed for another analyser, until it is next written to."""
        self._analysers: dict[str, Analyser] = {}
        self._resolve = self._resolve_now  # one object, by which the kernels know equal settings

    @cached_property
    def schema(self) -> Schema:
        from stook.properties.schema import Schema

        return Schema(self.configuration.properties)

    def analyser(self, language: str) -> Analyser:
        if language not in self._analysers:
            stem, thesaurus = stemmer(language), None
            noise = self.configuration.noise_words.get(language, NOISE_WORDS.get(language, ()))
            if sets := self.configuration.thesaurus:
                from stook.query.thesaurus import Thesaurus

                thesaurus = Thesaurus(sets, stem, noise)
            self._analysers[language] = Analyser(
                stem, noise, self._resolve, thesaurus, self.outdated
            )
        return self._analysers[language]

    def _resolve_now(self, node: Node, request: Request) -> Node:
        return self._resolver(node, request)

    @cached_property
    def _resolver(self) -> Resolver:
        from stook.query.restrictions import Resolver

        return Resolver(self.configuration, self.schema)


class Origin(NamedTuple):
    """Where a hit comes from."""

    catalog: str
    segment: Segment
    interpretation: Interpretation

    @property
    def analyser(self) -> Analyser:
        return self.interpretation.analyser(self.segment.language)
