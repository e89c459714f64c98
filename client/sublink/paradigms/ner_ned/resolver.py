"""From a string to its best concept: exact names first, then the parts of a composite, then dense search."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sublink.backends import Backend
from sublink.composites import readings
from sublink.paradigms.ner_ned.candidates import (
    Candidate,
    Query,
    exact_candidates,
    salt_candidates,
    similar_candidates,
)
from sublink.paradigms.ner_ned.scoring import chances
from sublink.view import View

_REMEMBERED = 30_000
_SURE = 0.5  # parts that are each this likely beat any similar name of the whole


class Answer(NamedTuple):
    concepts: tuple[int, ...] = ()
    chance: float = 0.0
    exact: bool = False


def _composite(parts: list[Answer], view: View) -> Answer:
    if view.subset is not None:  # a part that nothing fits may well lie outside it
        parts = [part for part in parts if part.chance >= _SURE] or parts
    concepts = tuple(dict.fromkeys(concept for part in parts for concept in part.concepts))
    return Answer(concepts, min(part.chance for part in parts), all(part.exact for part in parts))


def _settled(exact: list[Candidate]) -> bool:
    return any(not candidate.features["wrong type"] for candidate in exact)


class Resolver:
    """Answers for one view. Each depends on its string alone, so they are remembered across documents."""

    def __init__(
        self, view: View, backend: Backend, weights: Mapping[str, float], types: Iterable[str]
    ) -> None:
        self._view, self._backend, self._weights = view, backend, weights
        self._types = frozenset(types).intersection(view.kb.types.vocabulary())
        self._searched: dict[Query, Answer] = {}
        self.exact = lru_cache(_REMEMBERED)(self._exact)

    def _best(self, candidates: list[Candidate]) -> Answer:
        likely = chances(self._weights, (candidate.features for candidate in candidates))
        answers = (Answer(c.concepts, chance, c.exact) for c, chance in zip(candidates, likely, strict=True))
        return min(answers, key=lambda answer: (-answer.chance, answer.concepts), default=Answer())

    def _exact(self, query: Query) -> Answer:
        """No concept, unless one of a fitting type has the string as a name or an alias."""
        candidates = exact_candidates(query, self._view, self._types)
        return self._best(candidates) if _settled(candidates) else Answer()

    def candidates(self, queries: list[Query]) -> list[list[Candidate]]:
        """What the concept model chooses among: exact matches, and the nearest names where none fits."""
        view, types = self._view, self._types
        found = {q: exact_candidates(q, view, types) or salt_candidates(q, view, types) for q in queries}
        if open_ := [query for query, exact in found.items() if not _settled(exact)]:
            similar = similar_candidates(open_, view, self._backend, types)
            for query, near in zip(open_, similar, strict=True):
                known = {candidate.concepts for candidate in found[query]}
                found[query] += [candidate for candidate in near if candidate.concepts not in known]
        return [found[query] for query in queries]

    def resolve(self, queries: Iterable[Query]) -> dict[Query, Answer]:
        if len(self._searched) > _REMEMBERED:
            self._searched = {}
        known = self._searched  # another thread may replace it
        answers = {query: known.get(query) or self.exact(query) for query in queries}
        parts = {
            query: [[Query(text, query.type) for text in reading] for reading in readings(query.text)]
            for query, answer in answers.items()
            if not answer.concepts
        }
        asked = [*parts, *(part for options in parts.values() for reading in options for part in reading)]
        simple = dict(zip(asked, map(self._best, self.candidates(asked)), strict=True))
        for query, options in parts.items():
            composites = [_composite([simple[part] for part in reading], self._view) for reading in options]
            whole, split = simple[query], max(composites, key=lambda a: a.chance, default=Answer())
            better = split.chance >= _SURE or split.chance > whole.chance
            answers[query] = known[query] = split if better else whole
        return answers
