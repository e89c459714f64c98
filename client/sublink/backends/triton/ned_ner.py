"""How the retriever's and the reader's ensembles are asked, and how they answer."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from sublink.backends.reading import Answer
from sublink.backends.retrieving import Probes
from sublink.backends.triton.protocol import TOO_LONG, request_rows
from sublink.bundle import Model
from sublink_kb.errors import UsageError

T = TypeVar("T")
R = TypeVar("R")
unpack_answers = msgspec.json.Decoder(list[Answer]).decode
_PROBES = msgspec.json.Decoder(list[tuple[int, int, float, bytes]])
_BYTES_PER_SLOT = 3  # a low guess: a text that needs more rows only costs a refused request


def pack_probes(probes: Probes) -> bytes:
    vectors = (vector.astype("<f4").tobytes() for vector in probes.vectors)
    return msgspec.json.encode(list(zip(*(column.tolist() for column in probes[:3]), vectors, strict=True)))


def unpack_probes(encoded: bytes, dimension: int) -> Probes:
    passages, ends, saliences, vectors = list(zip(*_PROBES.decode(encoded), strict=True)) or [()] * 4
    places = np.array(passages, np.int32), np.array(ends, np.int32), np.array(saliences, np.float32)
    return Probes(*places, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dimension))


def _groups(texts: Sequence[bytes], model: Model) -> Iterator[slice]:
    start = rows = 0
    for place, text in enumerate(texts):
        more = len(text) // (_BYTES_PER_SLOT * model.width) + 1
        if rows and rows + more > request_rows(model):
            yield slice(start, place)
            start, rows = place, 0
        rows += more
    yield slice(start, None)


def ask_in_groups(
    documents: Sequence[T],
    model: Model,
    ask: Callable[[NDArray[Any]], NDArray[Any]],
    unpack: Callable[[bytes], R],
    in_parts: Callable[[Sequence[T]], list[R]],
) -> list[R]:
    """A group that is too long for the ensemble goes to `in_parts`, which sends rows to the graph."""
    texts, results = list(map(msgspec.json.encode, documents)), list[R]()
    for group in _groups(texts, model):
        try:
            results += map(unpack, ask(np.array(texts[group], object)))
        except UsageError as error:
            if TOO_LONG not in str(error):
                raise
            results += in_parts(documents[group])
    return results
