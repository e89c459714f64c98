"""Precision and recall as the threshold moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sublink.evaluation.linking import Score


class Scored(NamedTuple):
    """A predicted link."""

    score: float
    correct: bool


def sweep(links: Sequence[Scored], gold: int) -> dict[float, Score]:
    """The scores at each hundredth that the links' own scores span."""
    scores, correct = np.array(links, float).reshape(-1, 2).T
    hundredths = range(int(np.floor(100 * scores.min(initial=0))), int(100 * scores.max(initial=0)) + 1)
    kept = {step / 100: scores >= step / 100 for step in hundredths}
    return {
        theta: Score.of(float(correct[mask].sum()), int(mask.sum()), gold) for theta, mask in kept.items()
    }


def best_threshold(links: Sequence[Scored], gold: int) -> tuple[float, float]:
    """The threshold and its F1. The top of the curve is flat and noisy, so take the middle of it."""
    curve = sweep(links, gold)
    best = max(score.f1 for score in curve.values())
    top = [theta for theta, score in curve.items() if score.f1 >= best - 0.1]
    return top[len(top) // 2], curve[top[len(top) // 2]].f1
