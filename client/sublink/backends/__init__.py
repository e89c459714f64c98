"""Where the models run. A backend offers tasks, not tensors."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sublink.backends.prompts import Marked, Prompt
from sublink.backends.reading import Answer, Question
from sublink.backends.retrieving import Probes
from sublink_kb.vectors import Floats

# Unless this is set before it loads, ONNX Runtime reports its use to Microsoft and stores a device id.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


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

    def retrieve(self, documents: Sequence[Sequence[str]]) -> list[Probes]:
        """The query vectors of each document, given as its passages."""

    def read(self, documents: Sequence[Sequence[Question]]) -> list[list[Answer]]:
        """Where each document's passages mention their candidates."""

    def generate(self, documents: Sequence[Sequence[Prompt]]) -> list[list[Marked]]:
        """The mentions that the generator marks in each document's sentences. The whole search runs here."""
