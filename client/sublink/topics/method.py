"""What a way to find topics does. It knows nothing of subsets, limits or files."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sublink.dictionary.overrides import Overrides
from sublink.result import Mention, Result


class Candidate(NamedTuple):
    concept: int  # a row of the KB
    score: float  # from 0 to 1
    mentions: Sequence[Mention] = ()


class Method(Protocol):
    @property
    def threshold(self) -> float:
        """The least score of a topic, unless the user chooses another."""

    def rank(
        self, results: Sequence[Result], *, spot: bool, overrides: Overrides | None
    ) -> list[list[Candidate]]:
        """Each linked document's candidates, in any order. Called from several threads."""
