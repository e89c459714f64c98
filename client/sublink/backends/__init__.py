"""Where the models run. A backend offers tasks, not tensors."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sublink_kb.vectors import Floats


class Span(NamedTuple):
    """What the tagger thinks may be a mention. Offsets are within the sentence; spans may overlap."""

    sentence: int
    start: int
    end: int
    type: str
    probability: float


class Backend(Protocol):
    """Its methods may be called from several threads at once."""

    precision: str  # of its graphs: results are the same wherever this is
    workers: int  # how many calls at once keep it busy
    batch_characters: int  # how much text one call should bring

    def tag(self, documents: Sequence[Sequence[str]]) -> list[list[Span]]:
        """The spans of each document, given as its sentences. No document affects another's."""

    def embed(self, names: Sequence[str], *, packed: bool = False) -> Floats:
        """A unit vector for each name. `packed` is faster, but its last digits depend on the batch."""
