"""Training the ranker on indexed records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublink.evaluation.linking import Score
from sublink.progress import track
from sublink.topics.counting import Example, count_habits
from sublink.topics.features import Featurer, Floats
from sublink.topics.network import Network, fit
from sublink.topics.ranker import FORMAT, Stored
from sublink_kb.store import KB

FOLDS = 5


class Fold(NamedTuple):
    features: Floats
    labels: NDArray[np.bool_]
    listed: int


def _fold(examples: Sequence[Example], kb: KB, number: int) -> Fold:
    """Its features come from the other folds' counts, or the network would learn to trust counts of one."""
    others = [example for at, example in enumerate(examples) if at % FOLDS != number]
    featurer, own = Featurer(kb, count_habits(others, kb)), examples[number::FOLDS]
    sheets = [(featurer(evidence), topics) for evidence, topics, _ in own if evidence.chemicals]
    return Fold(
        np.concatenate([sheet.features for sheet, _ in sheets]),
        np.array([row in topics for sheet, topics in sheets for row in sheet.concepts], bool),
        sum(example.listed for example in own),
    )


def _joined(folds: Sequence[Fold]) -> tuple[Floats, NDArray[np.bool_]]:
    return np.concatenate([fold.features for fold in folds]), np.concatenate([fold.labels for fold in folds])


def best_threshold(scores: Floats, fold: Fold) -> tuple[float, Score]:
    tried = [
        (threshold, Score.of(int(fold.labels[kept].sum()), int(kept.sum()), fold.listed))
        for threshold in np.arange(0.1, 0.71, 0.02).round(2).tolist()
        for kept in [scores >= threshold]
    ]
    return max(tried, key=lambda pair: (pair[1].f1, -abs(pair[0] - 0.4)))


def train(examples: Sequence[Example], kb: KB, seed: int) -> tuple[Stored, Score]:
    """The ranker, and the score of the fold that chose its threshold, before the network saw that fold."""
    folds = [_fold(examples, kb, number) for number in track(range(FOLDS), FOLDS, "Counting")]
    threshold, score = best_threshold(Network(fit(*_joined(folds[1:]), seed))(folds[0].features), folds[0])
    return Stored(FORMAT, threshold, fit(*_joined(folds), seed), count_habits(examples, kb)), score
