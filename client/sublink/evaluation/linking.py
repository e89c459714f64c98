"""The partial-KB paper's scores: micro-averaged over (document, start, end, concept), whatever the type."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from sublink.document import Annotation
from sublink.evaluation.gold import split_composites
from sublink.result import Result
from sublink_kb.concept import curie
from sublink_kb.store import KB
from sublink_kb.subset import Subset

Links = dict[tuple[int, int], str]  # a document's concepts by span


class Score(msgspec.Struct, frozen=True):
    """Percentages."""

    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, correct: float, predicted: int, gold: int) -> "Score":
        shares = (correct, predicted), (correct, gold), (2 * correct, predicted + gold)
        return cls(*(round(100 * part / whole, 2) if whole else 0.0 for part, whole in shares))


class Report(msgspec.Struct, frozen=True):
    documents: int
    gold: int
    predicted: int
    linking: Score
    mention: Score
    accuracy: float  # of disambiguation: the share of correctly found spans whose concept is right


@dataclass(frozen=True, slots=True)
class Judge:
    """Holds the evaluation KB. Gold outside it is deleted, so that a link there is a false positive."""

    kb: KB
    subset: Subset | None
    id_map: Mapping[str, str]

    def current(self, concept: str) -> str:
        """An id as the KB writes it, if the KB has it or its successor."""
        concept = self.id_map.get(curie(concept), curie(concept))
        row = self.kb.find_id(concept)
        return concept if row is None else self.kb.ids[row]

    def gold(self, annotations: Iterable[Annotation]) -> Links:
        links: Links = {}
        for a in split_composites(annotations, self.id_map):
            row = self.kb.find_id(a.concepts[0]) if a.concepts and a.concepts[0] else None
            if row is not None and (self.subset is None or row in self.subset):
                links.setdefault((a.start, a.end), self.kb.ids[row])
        return links

    def predicted(self, annotations: Iterable[Annotation]) -> Links:
        """Another system's links, from a file. The first concept on a span is its answer."""
        links: Links = {}
        for a in split_composites(annotations, self.id_map):
            if concept := next(filter(None, a.concepts), None):
                row = self.kb.find_id(concept)
                links.setdefault((a.start, a.end), concept if row is None else self.kb.ids[row])
        return links


def links_of(result: Result) -> Links:
    return {(m.start, m.end): m.concept for m in reversed(result.mentions) if m.concept}


def score(pairs: Iterable[tuple[Links, Links]]) -> Report:
    """Score each document's (gold, predicted)."""
    documents = gold_count = predicted_count = spans = correct = 0
    for gold, predicted in pairs:
        documents, gold_count, predicted_count = (
            documents + 1,
            gold_count + len(gold),
            predicted_count + len(predicted),
        )
        spans += len(gold.keys() & predicted.keys())
        correct += len(gold.items() & predicted.items())
    linking, mention = (Score.of(count, predicted_count, gold_count) for count in (correct, spans))
    return Report(
        documents, gold_count, predicted_count, linking, mention, Score.of(correct, spans, spans).f1
    )
