"""What a paradigm does: turn documents and a view of the KB into scored links."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sublink.document import Document
from sublink.result import Via
from sublink.view import View


class Link(NamedTuple):
    start: int
    end: int
    type: str
    sentence: int
    concept: int | None  # a row of the KB; None for a mention that nothing in the view fits
    score: float
    via: Via | None
    broader_than: int | None = None  # set above the paradigms


class Paradigm(Protocol):
    default_mode: str

    def link(self, documents: Sequence[Document], view: View) -> list[list[Link]]:
        """Each document's links in reading order, whatever their scores. Called from several threads."""
