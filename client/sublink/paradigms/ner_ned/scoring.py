"""The two logistic models behind a link's score, which estimates the chance that the link is right.

score = P(the span is a mention) x P(the concept is right, if it is). `sublink export --dev` fits both.
"""

from collections.abc import Mapping
from math import exp, log

Features = dict[str, float]


def logit(probability: float) -> float:
    probability = min(max(probability, 0.005), 0.995)
    return log(probability / (1 - probability))


def chance(weights: Mapping[str, float], features: Features) -> float:
    total = weights.get("bias", 0) + sum([weights.get(name, 0) * value for name, value in features.items()])
    return 1 / (1 + exp(-total))
