"""The scores of BioCreative VII track 2: spans, identifiers and indexing, strict and approximate."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence, Set
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

import msgspec

from sublink.document import Annotation
from sublink.evaluation.bridges import Parents, augment
from sublink.evaluation.linking import Score
from sublink.result import Mention

TYPE = "Chemical"
NO_CONCEPT = "-"  # counts as an id

Span = tuple[int, int]


class Scores(msgspec.Struct, frozen=True):
    gold: int
    predicted: int
    strict: Score
    approximate: Score


class Chemicals(NamedTuple):
    """What the track scores of an article's mentions."""

    spans: Set[Span]
    ids: Set[str]


def chemicals_of(labelled: Iterable[Annotation | Mention]) -> Chemicals:
    spans, ids = set[Span](), set[str]()
    for label in labelled:
        if label.type.casefold() == TYPE.casefold():
            spans.add((label.start, label.end))
            concepts = (label.concept,) if isinstance(label, Mention) else label.concepts
            ids.update(concept or NO_CONCEPT for concept in concepts or (None,))
    return Chemicals(spans, ids)


def _shares(precision: float, recall: float) -> tuple[float, float, float]:
    return precision, recall, 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _percent(shares: Iterable[float]) -> Score:
    return Score(*(round(100 * share, 2) for share in shares))


def _counts(pairs: Sequence[tuple[Set[object], Set[object]]]) -> tuple[int, int, Score]:
    gold, predicted = sum(len(pair[0]) for pair in pairs), sum(len(pair[1]) for pair in pairs)
    return gold, predicted, Score.of(sum(len(right & given) for right, given in pairs), predicted, gold)


def _overlapping(spans: Set[Span], others: Set[Span]) -> int:
    """How many of `spans` share a character with one of `others`."""
    ordered = sorted(others)
    reach = list(accumulate((end for _, end in ordered), max, initial=0))
    return sum(reach[bisect_left(ordered, (end,))] > start for start, end in spans)


def score_spans(pairs: Sequence[tuple[Set[Span], Set[Span]]]) -> Scores:
    """Score each article's (gold, predicted). Approximately, any overlap counts."""
    gold, predicted, strict = _counts(pairs)
    precision = sum(_overlapping(given, right) for right, given in pairs) / max(predicted, 1)
    recall = sum(_overlapping(right, given) for right, given in pairs) / max(gold, 1)
    return Scores(gold, predicted, strict, _percent(_shares(precision, recall)))


def score_ids(pairs: Sequence[tuple[Set[str], Set[str]]], parents: Parents) -> Scores:
    """Score each article's (gold, predicted) identifiers or topics.

    The approximate scores are means over the articles, but for those where both sets are empty.
    """
    articles = []
    for right, given in (augment(*pair, parents) for pair in pairs if any(pair)):
        correct = len(right & given)
        articles.append(_shares(correct / max(len(given), 1), correct / max(len(right), 1)))
    means = [fmean(column) for column in zip(*articles, strict=True)] or [0.0] * 3
    return Scores(*_counts(pairs), _percent(means))


def score_mentions(pairs: Sequence[tuple[Chemicals, Chemicals]], parents: Parents) -> dict[str, Scores]:
    return {
        "spans": score_spans([(right.spans, given.spans) for right, given in pairs]),
        "identifiers": score_ids([(right.ids, given.ids) for right, given in pairs], parents),
    }
