"""Linking the names that stand in a text, for concepts that a model would not find."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sublink.bundle import digest
from sublink.dictionary.contest import Contest
from sublink.dictionary.matching import Text, is_written_as
from sublink.dictionary.words import FUNCTION_WORDS, common_keys
from sublink.paradigms.link import Link
from sublink.result import Via
from sublink_kb.columns import Mask
from sublink_kb.keys import fold
from sublink_kb.store import KB

SCORE = 0.9  # no model is behind it: it only has to pass any sensible threshold
UNTYPED = "Concept"
_SURE = 0.5  # stands in for the threshold where there is none
_REMEMBERED = 50_000


class _Spot(NamedTuple):
    concept: int
    types: tuple[str, ...]


def type_of(types: tuple[str, ...], tagged_types: Collection[str]) -> str:
    """The one type that a mention of a concept with these types is given."""
    return next((name for name in types if name in tagged_types), types[0] if types else UNTYPED)


def _stems(name: str) -> set[str]:
    return {word[:4] for word in fold(name).split() if len(word) > 3}


class Spotter:
    def __init__(self, kb: KB, mask: Mask, meant: Mask, tagged_types: Collection[str]) -> None:
        """`mask` marks the concepts to spot, and `meant` those that a common word may stand for."""
        self._kb, self._mask, self._meant, self._tagged_types = kb, mask, meant, tagged_types
        self.id = digest(np.packbits(mask).tobytes(), np.packbits(mask & meant).tobytes())
        self._read = lru_cache(_REMEMBERED)(self._spot)

    def _says_enough(self, key: str, written: str, name: str, meant: bool) -> bool:
        if len(key) < 2 or not any(map(str.isalpha, key)):
            return False
        if written == name and name[1:] != name[1:].lower():  # a symbol, as the KB writes it
            return True
        if FUNCTION_WORDS.issuperset(fold(written).split()) or (len(key) == 2 and written != name):
            return False
        return meant or key not in common_keys()

    def _spot(self, key: str, written: str, across: bool) -> _Spot | None:
        """Of the concepts with this name: one that has it in the same letters, then as its preferred name."""
        kb, ranked = self._kb, []
        for row in kb.by_name[key]:
            if self._mask[concept := kb.concept_of_name.item(row)]:
                name, preferred = kb.names[row], row == kb.first_name.item(concept)
                meant = preferred and self._meant.item(concept)
                if self._says_enough(key, written, name, meant) and is_written_as(name, written, across):
                    ranked.append((fold(name) != fold(written), not preferred, concept))
        return _Spot(min(ranked)[2], kb.types[min(ranked)[2]]) if ranked else None

    def _may_mean(self, spot: _Spot, short: str, long: str) -> bool:
        """A few letters mean many things: "computed axial tomography (CAT)" is not the KB's catalase."""
        if len(short) > 4 or not short.isalpha():
            return True
        written_out = [name for name in self._kb.concept(spot.concept).names if len(name) >= 2 * len(short)]
        return not written_out or any(_stems(long) & _stems(name) for name in written_out)

    def apply(self, text: Text, links: list[Link], threshold: float | None) -> list[Link]:
        """A link that passes the threshold stands, unless a name covers it and is longer, or more exact."""
        matches = text.with_abbreviations(list(text.find(self._kb.by_name.trie, self._read)), self._may_mean)
        contest, sure = Contest(links), _SURE if threshold is None else threshold
        for start, end, (concept, types), abbreviated in matches:
            rivals = contest.overlapping(start, end)
            kind, score = type_of(types, self._tagged_types), SCORE
            for link in rivals:
                same_span = (link.start, link.end) == (start, end)
                if same_span and link.concept == concept:
                    kind, score = (
                        link.type if link.type in types or not types else kind,
                        max(score, link.score),
                    )
                elif link.concept is not None and link.score >= sure:
                    covered = start <= link.start and link.end <= end
                    if not covered or (same_span and link.via != "similar"):
                        break
            else:
                via: Via = "abbreviation" if abbreviated else "name"
                contest.replace(
                    rivals, [Link(start, end, kind, text.sentence_at(start), concept, score, via)]
                )
        return contest.result()
