"""From a string to its best concept: exact names first, then the parts of a composite, then dense search."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sublink.backends import Backend
from sublink.composites import readings
from sublink.formulas import spelled_out, without_label
from sublink.glossary import Glossary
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
    guessed: bool = False  # it takes the string for an abbreviation that the document does not define


_NONE = Answer()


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
        self,
        view: View,
        backend: Backend,
        weights: Mapping[str, float],
        types: Iterable[str],
        glossary: Glossary,
    ) -> None:
        self._view, self._backend, self._weights, self._glossary = view, backend, weights, glossary
        self._types = frozenset(types).intersection(view.kb.types.vocabulary())
        self._searched: dict[Query, Answer] = {}
        self.exact = lru_cache(_REMEMBERED)(self._exact)

    def _best(self, candidates: list[Candidate]) -> Answer:
        best = _NONE
        likely = chances(self._weights, [candidate.features for candidate in candidates])
        for (concepts, _, exact), chance in zip(candidates, likely, strict=True):
            if chance > best.chance or (chance == best.chance and concepts < best.concepts):
                best = Answer(concepts, chance, exact)
        return best

    def _named(self, query: Query) -> Answer:
        candidates = exact_candidates(query, self._view, self._types)
        return self._best(candidates) if candidates and _settled(candidates) else _NONE

    def _exact(self, query: Query) -> Answer:
        """No concept, unless the string, or what it stands for, names one of a fitting type."""
        text, kind = query
        for name in spelled_out(text) if kind == "Chemical" else ():  # first, since names ignore case: Co, CO
            if (answer := self._named(Query(name, kind))).concepts:
                return answer
        if (answer := self._named(query)).concepts:
            return answer
        if usual := self._glossary.get(text):
            answer = self._named(Query(usual.long_form, kind))
            return Answer(answer.concepts, answer.chance * usual.share, guessed=bool(answer.concepts))
        if kind == "Chemical" and (plain := without_label(text)) != text and len(plain) > 2:
            return self.exact(Query(plain, kind))
        return _NONE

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
        pieces = {
            part: self.exact(part) for options in parts.values() for reading in options for part in reading
        }
        asked = [*parts, *(part for part, answer in pieces.items() if not answer.concepts)]
        simple = pieces | dict(zip(asked, map(self._best, self.candidates(asked)), strict=True))
        for query, options in parts.items():
            composites = [_composite([simple[part] for part in reading], self._view) for reading in options]
            whole, split = simple[query], max(composites, key=lambda a: a.chance, default=_NONE)
            better = split.chance >= _SURE or split.chance > whole.chance
            answers[query] = known[query] = split if better else whole
        return answers
