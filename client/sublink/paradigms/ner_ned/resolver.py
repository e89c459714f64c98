"""From a string to its best concept: exact names first, then the parts of a composite, then dense search."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sublink.backends import Backend
from sublink.composites import readings
from sublink.paradigms.ner_ned.candidates import Candidate, Query, exact_candidates, similar_candidates
from sublink.paradigms.ner_ned.scoring import chance
from sublink.view import View

_REMEMBERED = 50_000
_SURE = 0.5  # an exact match that is less likely than this is compared with the nearest names


class Answer(NamedTuple):
    concepts: tuple[int, ...] = ()
    chance: float = 0.0
    exact: bool = False


class Resolver:
    """Answers for one view. Each depends on its string alone, so they are remembered across documents."""

    def __init__(
        self, view: View, backend: Backend, weights: Mapping[str, float], types: Iterable[str]
    ) -> None:
        self._view, self._backend, self._weights = view, backend, weights
        self._types = frozenset(types).intersection(view.kb.types.vocabulary())
        self._searched: dict[Query, Answer] = {}
        self.exact = lru_cache(_REMEMBERED)(self._exact)

    def _best(self, candidates: list[Candidate], *, exact: bool) -> Answer:
        answers = (Answer(c.concepts, chance(self._weights, c.features), exact) for c in candidates)
        return min(answers, key=lambda answer: (-answer.chance, answer.concepts), default=Answer())

    def _exact(self, query: Query) -> Answer:
        return self._best(exact_candidates(query, self._view, self._types), exact=True)

    def candidates(self, queries: list[Query]) -> list[list[Candidate]]:
        """What the concept model chooses among, for fitting it."""
        similar = similar_candidates(queries, self._view, self._backend, self._types)
        exact = (exact_candidates(query, self._view, self._types) for query in queries)
        return [
            found if any(not c.features["wrong type"] for c in found) else found + near
            for found, near in zip(exact, similar, strict=True)
        ]

    def _simple(self, queries: Iterable[Query]) -> dict[Query, Answer]:
        answers = {query: self.exact(query) for query in queries}
        unsure = [query for query, answer in answers.items() if answer.chance < _SURE]
        similar = similar_candidates(unsure, self._view, self._backend, self._types) if unsure else []
        for query, candidates in zip(unsure, similar, strict=True):
            answers[query] = max(answers[query], self._best(candidates, exact=False), key=lambda a: a.chance)
        return answers

    def resolve(self, queries: Iterable[Query]) -> dict[Query, Answer]:
        if len(self._searched) > _REMEMBERED:
            self._searched = {}
        known, answers, parts = self._searched, {}, {}
        for query in queries:
            if (answer := known.get(query) or self.exact(query)).chance >= _SURE or query in known:
                answers[query] = answer
            else:
                parts[query] = [[Query(text, query.type) for text in r] for r in readings(query.text)]
        simple = self._simple([*parts, *(part for options in parts.values() for r in options for part in r)])
        for query, options in parts.items():
            composites = [_composite([simple[part] for part in reading]) for reading in options]
            whole, split = simple[query], max(composites, key=lambda a: a.chance, default=Answer())
            answers[query] = known[query] = (
                split if split.chance >= min(_SURE, whole.chance + 1e-9) else whole
            )
        return answers


def _composite(parts: list[Answer]) -> Answer:
    concepts = tuple(dict.fromkeys(concept for part in parts for concept in part.concepts))
    return Answer(concepts, min(part.chance for part in parts), all(part.exact for part in parts))
