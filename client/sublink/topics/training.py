"""Training the ranker on indexed records."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublink.dictionary.overrides import Overrides
from sublink.evaluation.gold import topics_of
from sublink.evaluation.linking import Judge, Score
from sublink.progress import track
from sublink.result import Result
from sublink.topics.counting import Example, count_habits
from sublink.topics.evidence import Gatherer
from sublink.topics.features import Featurer, Floats
from sublink.topics.network import Network, fit
from sublink.topics.ranker import FORMAT, Stored
from sublink_kb.errors import InputError
from sublink_kb.store import KB

_FOLDS = 5
_LEAST_RECORDS = 20


class _Fold(NamedTuple):
    features: Floats
    listed: NDArray[np.bool_]
    targets: NDArray[np.bool_]
    gold: int  # with the topics that were no candidates


def examples_of(
    results: Iterable[Result], judge: Judge, *, spot: bool, overrides: Overrides | None
) -> list[Example]:
    gather, examples = Gatherer(judge.kb), []
    for result in results:
        listed = set(map(judge.current, topics_of(result) or ()))
        rows = frozenset(row for row in map(judge.kb.find_id, listed) if row is not None)
        evidence = gather(result, spot=spot, overrides=overrides)
        examples.append(Example(evidence._replace(mentions={}), rows, len(listed)))
    return examples


def _fold(own: Sequence[Example], others: Sequence[Example], kb: KB) -> _Fold:
    """Its features come from the other folds' counts, or the network would learn to trust counts of one."""
    habits, ever = count_habits(others, kb), {row for example in (*own, *others) for row in example.topics}
    featurer, features, listed, targets = Featurer(kb, habits), [], [], []
    for evidence, topics, _ in own:
        if not evidence.chemicals:
            continue
        sheet = featurer(evidence)
        features.append(sheet.features)
        for row in sheet.concepts:
            # A new chemical had no record of its own, so its indexer listed a heading. It was a topic all
            # the same. Else the network would learn that any drug that the corpus lacks is none.
            facts = featurer.facts(row)
            new = row in evidence.chemicals and row not in ever and f"named {facts.id}" not in habits.rates
            listed.append(row in topics)
            targets.append(row in topics or (new and not topics.isdisjoint(facts.above)))
    return _Fold(np.concatenate(features), np.array(listed), np.array(targets), sum(e.listed for e in own))


def _joined(folds: Sequence[_Fold]) -> tuple[Floats, NDArray[np.bool_]]:
    return np.concatenate([fold.features for fold in folds]), np.concatenate([fold.targets for fold in folds])


def _best_threshold(scores: Floats, fold: _Fold) -> tuple[float, Score]:
    def scored(threshold: float) -> tuple[float, Score]:
        kept = scores >= threshold
        return threshold, Score.of(int(fold.listed[kept].sum()), int(kept.sum()), fold.gold)

    tried = (scored(percent / 100) for percent in range(10, 71, 2))
    return max(tried, key=lambda pair: (pair[1].f1, -abs(pair[0] - 0.4)))


def train(examples: Sequence[Example], kb: KB, seed: int) -> tuple[Stored, Score]:
    """The ranker, and the score of the fold that chose its threshold, before the network saw that fold."""
    useful = [example for example in examples if example.topics and example.evidence.chemicals]
    if len(useful) < _LEAST_RECORDS:
        raise InputError(
            f"{len(examples):,} records have an abstract and indexing, and {len(useful)} of them list and "
            f"mention chemicals of the KB. Training needs {_LEAST_RECORDS}: give PubMed XML that NLM has "
            'indexed, or JSON Lines with a field such as "chemicals": ["MESH:D001241"].'
        )
    # The useful records are dealt first, so that every fold has some.
    dealt = useful + [example for example in examples if not (example.topics and example.evidence.chemicals)]
    folds = [
        _fold(dealt[number::_FOLDS], [e for at, e in enumerate(dealt) if at % _FOLDS != number], kb)
        for number in track(range(_FOLDS), _FOLDS, "Counting")
    ]
    threshold, score = _best_threshold(Network(fit(*_joined(folds[1:]), seed))(folds[0].features), folds[0])
    return Stored(FORMAT, threshold, fit(*_joined(folds), seed), count_habits(examples, kb)), score
