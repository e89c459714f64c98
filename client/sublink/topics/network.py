"""A network of one hidden layer, in NumPy, which gives a candidate's chance of being listed."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from sublink.topics.features import Floats

_HIDDEN, _BATCH, _EPOCHS, _LEAST_STEPS = 64, 512, 8, 400
_LEARNING_RATE, _DECAY = 1e-2, 0.1


class Weights(msgspec.Struct, frozen=True):
    hidden: list[list[float]]  # a row for each feature, then the biases
    output: list[float]  # one for each hidden unit, then the bias


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), logits.dtype)


class Network:
    def __init__(self, weights: Weights) -> None:
        self._hidden, self._output = np.array(weights.hidden), np.array(weights.output)

    def __call__(self, features: Floats) -> Floats:
        units = np.maximum(features @ self._hidden[:-1] + self._hidden[-1], 0)
        return _sigmoid(units @ self._output[:-1] + self._output[-1])


def fit(features: Floats, labels: NDArray[np.bool_], seed: int) -> Weights:
    """AdamW on the log loss. The scaling of the features is folded into the weights at the end."""
    rng, mean, scale = np.random.default_rng(seed), features.mean(axis=0), features.std(axis=0) + 0.1
    shapes = (features.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN,), (1,)
    weights = [rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    steps = max(_LEAST_STEPS, _EPOCHS * len(labels) // _BATCH)
    for step in range(1, steps + 1):
        chosen = rng.integers(len(labels), size=_BATCH)
        inputs = (features[chosen] - mean) / scale
        units = np.maximum(inputs @ weights[0] + weights[1], 0)
        errors = (_sigmoid(units @ weights[2] + weights[3]) - labels[chosen]) / _BATCH
        inner = np.outer(errors, weights[2]) * (units > 0)
        gradients = inputs.T @ inner, inner.sum(axis=0), errors @ units, errors.sum(keepdims=True)
        rate = _LEARNING_RATE * (1 - step / steps)
        for weight, moment, gradient in zip(weights, moments, gradients, strict=True):
            moment[0] += 0.1 * (gradient - moment[0])
            moment[1] += 0.01 * (gradient * gradient - moment[1])
            direction = moment[0] / (1 - 0.9**step) / (np.sqrt(moment[1] / (1 - 0.99**step)) + 1e-8)
            weight -= rate * (direction + _DECAY * weight)
    hidden = np.vstack([weights[0] / scale[:, None], weights[1] - (mean / scale) @ weights[0]])
    output = np.concatenate(weights[2:])
    return Weights(hidden.astype(float).round(5).tolist(), output.astype(float).round(5).tolist())
