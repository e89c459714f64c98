"""The concepts that a string may stand for, each with the evidence for it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from math import log, log1p
from typing import NamedTuple

from sublink.backends import Backend
from sublink.paradigms.ner_ned.scoring import Features
from sublink.salts import other_forms, without_salt
from sublink.view import View
from sublink_kb.keys import fold, loosen

_NAMES, _ALIASES, _CONCEPTS = 16, 6, 6  # neighbours fetched of each kind, and concepts kept of them
_NUMBER = re.compile(r"\d+|\b(?:[ivx]{1,3}|[a-z])\b")


class Query(NamedTuple):
    text: str
    type: str


class Candidate(NamedTuple):
    concepts: tuple[int, ...]
    features: Features
    exact: bool


def _is_acronym(text: str) -> bool:
    return len(text) <= 2 or (len(text) <= 6 and not text[1:].islower())


def _general(query: Query, concept: int, view: View, tagged_types: frozenset[str]) -> Features:
    """`tagged_types` are the tagger's types that the KB uses too: without any, no type can be wrong."""
    types = view.kb.types[concept]
    return {
        "wrong type": bool(tagged_types and types and query.type not in types),
        "seen in training": log1p(view.aliases.documents[concept]),
    }


def exact_candidates(query: Query, view: View, tagged_types: frozenset[str]) -> list[Candidate]:
    """The concepts that have the string as a name or an alias."""
    kb, folded = view.kb, fold(query.text)
    key = loosen(folded)
    rows, aliases = kb.by_name[key] if key else [], list(view.aliases.find(key))
    if not rows and not aliases:
        return []
    acronym = _is_acronym(query.text)
    found: dict[tuple[int, ...], Features] = {}

    def note(concepts: tuple[int, ...], name: str, /, **evidence: float) -> None:
        features = found.setdefault(concepts, {})
        evidence |= {"same letters": fold(name) == folded, "same acronym": acronym and name == query.text}
        features.update(
            {feature: max(value, features.get(feature, 0)) for feature, value in evidence.items()}
        )

    for row in rows:
        if (concept := kb.concept_of_name.item(row)) in view:
            note((concept,), kb.names[row], name=1, preferred=row == kb.first_name.item(concept))
    total = sum(count for *_, count in aliases)
    for text, concepts, _ in aliases:
        if inside := tuple(concept for concept in concepts if concept in view):
            count = sum(count for _, others, count in aliases if others == concepts)
            note(inside, text, alias=count / total, documents=log(count))
    shared = {"acronym": acronym, "exact chemical": query.type == "Chemical"}
    return [
        Candidate(concepts, features | shared | _general(query, concepts[0], view, tagged_types), True)
        for concepts, features in found.items()
    ]


def salt_candidates(query: Query, view: View, tagged_types: frozenset[str]) -> list[Candidate]:
    """The concepts named as a salt of a chemical, or as the drug in a salt."""
    forms = other_forms(fold(query.text)) if query.type == "Chemical" else []
    rows = (row for form in forms for row in view.kb.by_name[loosen(form)])
    concepts = sorted({concept for row in rows if (concept := view.kb.concept_of_name.item(row)) in view})
    return [Candidate((c,), {"salt": 1} | _general(query, c, view, tagged_types), False) for c in concepts]


def _trigrams(folded: str) -> set[str]:
    padded = f" {folded} "
    return {padded[start : start + 3] for start in range(len(folded))}


def _similar(
    query: Query,
    folded: str,
    neighbours: Iterable[tuple[float, int, str]],
    view: View,
    tagged_types: frozenset[str],
) -> Iterator[Candidate]:
    by_concept: dict[int, list[tuple[float, str]]] = {}
    for cosine, concept, name in sorted(neighbours, key=lambda n: (-n[0], n[1:])):
        by_concept.setdefault(concept, []).append((cosine, name))
    grams, words, numbers = _trigrams(without_salt(folded)), set(folded.split()), set(_NUMBER.findall(folded))
    best = [names[0][0] for names in by_concept.values()]
    for concept, names in list(by_concept.items())[:_CONCEPTS]:
        cosine, name = names[0][0], fold(names[0][1])
        other, other_words = _trigrams(without_salt(name)), set(name.split())
        spelling = 2 * len(grams & other) / (len(grams) + len(other) or 1)
        # One morpheme apart is another chemical, but often the same disease.
        kind = "chemical" if query.type == "Chemical" else "other"
        features = {
            f"{kind}: similar": 1,
            f"{kind}: cosine": cosine,
            f"{kind}: spelling": spelling,
            f"{kind}: name within": other_words <= words,
            "behind the nearest": best[0] - cosine,
            "same start": name[:4] == folded[:4],
            "near names": log(len(names)),
            "other numbers": numbers != set(_NUMBER.findall(name)),
            "name says more": words < other_words,
            "similar acronym": _is_acronym(query.text),
        }
        yield Candidate((concept,), features | _general(query, concept, view, tagged_types), False)


def similar_candidates(
    queries: Sequence[Query], view: View, backend: Backend, tagged_types: frozenset[str]
) -> list[list[Candidate]]:
    """For each string, the concepts of the nearest names and aliases, in one batched search."""
    folded = [fold(query.text) for query in queries]
    vectors = backend.embed(folded)
    neighbours: list[list[tuple[float, int, str]]] = [[] for _ in queries]
    for index, names, k in (
        (view.names, view.kb.names, _NAMES),
        (view.alias_names, view.aliases.texts, _ALIASES),
    ):
        if index is not None:
            rows, cosines = index.search(vectors, k, view.subset)
            for found, its_rows, its_cosines in zip(neighbours, rows.tolist(), cosines.tolist(), strict=True):
                pairs = zip(its_rows, its_cosines, strict=True)
                found += [(cosine, index.concepts.item(row), names[row]) for row, cosine in pairs if row >= 0]
    return [
        list(_similar(query, text, found, view, tagged_types)) if text else []
        for query, text, found in zip(queries, folded, neighbours, strict=True)
    ]
