"""What sublink's clients and its Triton models agree on."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sublink.backends.rows import Rows
from sublink.bundle import Model
from sublink.document import Passage
from sublink_kb.errors import SublinkError

MAX_TEXTS = 16  # in one request to `link`
TOO_LONG = "too long for one request"  # in the message of an ensemble that refuses a text for its length
PRECISIONS = ("int8", "fp16")
_REQUEST_TOKENS = 4096


class ServerError(SublinkError):
    """No server gave an answer that can be used."""


class Envelope(msgspec.Struct, frozen=True):
    """The keys of `link`'s options that describe the document, not how to link it."""

    id: str | None = None
    passages: tuple[Passage, ...] | None = None


def strings(texts: Iterable[str]) -> NDArray[Any]:
    """A string tensor. It holds objects, as an array of NumPy's own strings drops a trailing NUL."""
    return np.array([text.encode(errors="replace") for text in texts], object)


def version_of(model: Model, precision: str) -> int:
    """A model's Triton version holds its id, so that every response names the weights that made it."""
    return int(model.id[:14], 16) * 10 + PRECISIONS.index(precision)


def describe(version: int) -> str:
    identifier, precision = divmod(version, 10)
    return f"{identifier:014x} in {dict(enumerate(PRECISIONS)).get(precision, 'an unknown precision')}"


def request_rows(model: Model) -> int:
    """How many rows every target takes in one request."""
    return _REQUEST_TOKENS // model.width


def requests(rows: Rows, model: Model) -> Iterator[Rows]:
    """Triton refuses rows past its batch size; it does not split them."""
    step = request_rows(model)
    for start in range(0, len(rows.input_ids), step):
        yield Rows(*(part[start : start + step] for part in rows))
