"""Documents that an administrator wants shown first for certain words."""

from stook.address import crawled_addresses
from stook.query.nodes import wanted_leaves
from stook.query.places import as_address
from stook.query.thesaurus import meaning_of
from stook.search.hits import Hit
from stook.search.snippets import Marker
from stook_ext.engine import Request


def best_bets(request: Request) -> list[Hit]:
    """In the order of the settings. Like any hit, each is one that the viewer may read."""
    if not request.query:  # "more like this" asks for words that nobody typed
        return []
    asked = " ".join(leaf.text or "" for leaf in wanted_leaves(request.tree))
    marker, found = Marker(request), {}
    for part, origin in enumerate(request.view.owners):
        configuration, stem = origin.interpretation.configuration, origin.analyser.stem
        words = meaning_of(asked, stem)
        for place, bet in enumerate(configuration.best_bets):
            if not any(_holds(words, meaning_of(trigger, stem)) for trigger in bet.words):
                continue
            for url in crawled_addresses(as_address(bet.url), configuration.mappings):
                for doc in origin.segment.find(url):
                    if request.view.shows(part, doc):
                        found[place, url, origin.catalog] = Hit(origin, doc, 0.0, marker)
    distinct = {hit.url: hit for _, hit in sorted(found.items(), reverse=True)}
    return [hit for _, hit in sorted(found.items()) if distinct[hit.url] is hit]


def _holds(words: tuple[str, ...], run: tuple[str, ...]) -> bool:
    return bool(run) and any(words[at : at + len(run)] == run for at in range(len(words)))
