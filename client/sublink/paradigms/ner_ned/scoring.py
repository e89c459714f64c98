"""The two logistic models behind a link's score, which estimates the chance that the link is right.

score = P(the span is a mention) x P(the concept is right, if it is). `sublink export --dev` fits both.
"""

from collections.abc import Iterable, Mapping
from math import exp, log

Features = dict[str, float]


def logit(probability: float) -> float:
    probability = 0.005 if probability < 0.005 else 0.995 if probability > 0.995 else probability
    return log(probability / (1 - probability))


def _odds(weights: Mapping[str, float], features: Features) -> float:
    total = weights.get("bias", 0)
    for name, value in features.items():
        if value:
            total += weights.get(name, 0) * value
    return exp(total)


def chance(weights: Mapping[str, float], features: Features) -> float:
    odds = _odds(weights, features)
    return odds / (1 + odds)


def chances(weights: Mapping[str, float], options: Iterable[Features]) -> list[float]:
    """Of each among options that exclude each other. What is left is the chance that none is right."""
    odds = [_odds(weights, features) for features in options]
    total = 1 + sum(odds)
    return [each / total for each in odds]
