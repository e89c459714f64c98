"""Name vectors, held as small integers.

Inner products of such vectors are whole numbers that float32 holds exactly. So a search gives the same
answer whatever the batch, the thread count or the processor's order of summing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Codes = NDArray[np.int8]


@dataclass(frozen=True, slots=True)
class Encoder:
    """What a KB needs of a name encoder. `embed` gets folded names, may be called from `workers` threads."""

    id: str
    embed: Callable[[Sequence[str]], Floats]
    workers: int = 1


def choose_scale(sample: Floats) -> float:
    """The factor that brings unit vectors like these into int8, with hardly any clipping."""
    return float(min(1024, np.floor(127 / np.abs(sample).max() / 8) * 8))


def to_codes(vectors: Floats, scale: float) -> Codes:
    return np.asarray(np.clip(np.rint(vectors * np.float32(scale)), -127, 127), np.int8)


def cosines(queries: Codes, neighbours: Codes) -> NDArray[np.float64]:
    """Between each query [n, d] and its neighbours [n, k, d]."""
    q, v = queries.astype(np.float32), neighbours.astype(np.float32)
    squares = np.einsum("nd,nd->n", q, q).astype(np.float64)[:, None] * np.einsum("nkd,nkd->nk", v, v)
    return np.einsum("nd,nkd->nk", q, v) / np.sqrt(np.maximum(squares, 1))  # type: ignore[no-any-return]
