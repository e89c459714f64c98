"""What an article says about its topics, on the scale of an abstract."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sublink.dictionary.matching import Text
from sublink.dictionary.overrides import Overrides
from sublink.dictionary.spotting import UNTYPED, Spotter
from sublink.dictionary.words import FUNCTION_WORDS
from sublink.document import Document
from sublink.result import Mention, Result
from sublink.topics.zones import Zone, Zones
from sublink_kb.keys import name_key
from sublink_kb.store import KB

TYPE = "Chemical"
_WORD = re.compile(r"[^\W_]+")
_NEXT_WORD = re.compile(r"[ -]?([^\W\d_]+|\S|$)")
_LAST_WORD = re.compile(r"([^\W\d_]+|\S|^)[ -]?$")


class Naming(NamedTuple):
    """How one concept is mentioned."""

    times: float  # in the summary or, if that is more, in as many characters of the body
    linked: float  # the part of them that the linker found
    nested: float  # the part that lies inside a longer name, as "adenosine" in "adenosine deaminase"
    titled: bool
    first: float  # places in the summary, from 0 to 1
    last: float
    score: float
    similar: float  # the part that is not linked by a name
    written: str  # the key of its first mention
    before: tuple[str, ...]  # the words around its mentions
    after: tuple[str, ...]


class Evidence(NamedTuple):
    chemicals: dict[int, Naming]  # by row of the KB
    others: frozenset[str]  # the ids of the other concepts in the summary
    words: frozenset[str]  # of the summary
    title_words: frozenset[str]
    length: int  # of the summary
    mentions: dict[int, list[Mention]]  # of every chemical, also in passing, in methods and in tables


@lru_cache(200_000)
def _stem(word: str) -> str:
    return "" if word in FUNCTION_WORDS and len(word) > 1 else name_key(word)[:12]


def words_of(text: str) -> frozenset[str]:
    return frozenset(map(_stem, set(_WORD.findall(text.lower())))) - {""}


class Gatherer:
    """Indexers list enzymes, receptors and classes of drugs, which no tagger marks: those are spotted."""

    def __init__(self, kb: KB) -> None:
        self._kb, self._row = kb, lru_cache(50_000)(kb.find_id)
        self._typed = TYPE in kb.types.vocabulary()
        self._chemical = kb.types.holding([name == TYPE for name in kb.types.vocabulary()])
        self._spotter = Spotter(kb, self._chemical, np.ones(len(kb), bool), [TYPE])

    def _is_chemical(self, row: int, mention: Mention) -> bool:
        """The KB decides, if it has the type at all."""
        return bool(self._chemical[row]) if self._typed else mention.type in (TYPE, UNTYPED)

    def _spotted(self, result: Result, overrides: Overrides | None) -> list[Mention]:
        text = Text(Document(result.id, result.text, result.passages))
        links = self._spotter.apply(text, [], None)
        kb, links = self._kb, overrides.apply(text, links, None) if overrides else links
        return [
            Mention(start, end, result.text[start:end], TYPE, sentence, kb.ids[row], kb.name(row), score, via)
            for start, end, _, sentence, row, score, via, *_ in links
            if row is not None and via != "override"
        ]

    def __call__(self, result: Result, *, spot: bool = True, overrides: Overrides | None = None) -> Evidence:
        zones, by_row, others = Zones(result), defaultdict[int, list[Mention]](list), set()
        linked = {(m.start, m.end, m.concept): m for m in result.mentions if m.concept}
        spotted = {(m.start, m.end, m.concept): m for m in (self._spotted(result, overrides) if spot else ())}
        mentions = sorted((spotted | linked).values(), key=lambda m: (m.start, -m.end))
        for mention in mentions:
            row = self._row(mention.concept or "")
            if row is not None and self._is_chemical(row, mention):
                by_row[row].append(mention)
            elif mention.concept and zones.at(mention.start) >= Zone.SUMMARY:
                others.add(mention.concept)
        found, nested = set(linked.values()), _nested(mentions)
        namings = ((row, _naming(own, result.text, zones, found, nested)) for row, own in by_row.items())
        return Evidence(
            {row: naming for row, naming in namings if naming},
            frozenset(others),
            words_of(zones.text(Zone.SUMMARY)),
            words_of(zones.text(Zone.TITLE)),
            zones.summary_length,
            dict(by_row),
        )


def _nested(ordered: Iterable[Mention]) -> set[Mention]:
    inside, outer = set(), (0, 0)
    for mention in ordered:
        if mention.end > outer[1]:
            outer = mention.start, mention.end
        elif (mention.start, mention.end) != outer:
            inside.add(mention)
    return inside


def _naming(
    mentions: list[Mention], text: str, zones: Zones, linked: set[Mention], nested: set[Mention]
) -> Naming | None:
    """None for a concept that the summary lacks and the body mentions only in passing."""
    placed = [(zones.at(mention.start), mention) for mention in mentions]
    summary = [mention for zone, mention in placed if zone >= Zone.SUMMARY]
    body = [mention for zone, mention in placed if zone == Zone.BODY]
    times = max(len(summary), len(body) * zones.body_weight)
    if times < 1:
        return None
    seen = summary or body
    places = [zones.place(mention.start) for mention in summary] or [1.0]
    return Naming(
        times,
        sum(mention in linked for mention in seen) / len(seen),
        sum(mention in nested for mention in seen) / len(seen),
        any(zone == Zone.TITLE for zone, _ in placed),
        min(places),
        max(places),
        max(mention.score for mention in seen),
        sum(mention.via == "similar" for mention in seen) / len(seen),
        name_key(seen[0].text),
        tuple(_neighbour(_LAST_WORD.search(text[max(0, m.start - 24) : m.start])) for m in seen),
        tuple(_neighbour(_NEXT_WORD.match(text, m.end, m.end + 24)) for m in seen),
    )


def _neighbour(match: re.Match[str] | None) -> str:
    return match[1].lower() if match else ""
