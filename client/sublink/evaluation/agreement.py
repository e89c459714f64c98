"""How far two runs over the same documents agree."""

from collections.abc import Iterable
from dataclasses import dataclass

from sublink.result import Result

REQUIRED = 0.99  # between int8 and fp16


@dataclass(frozen=True, slots=True)
class Agreement:
    """Counts of links. A link is a span of a document with its concept."""

    first: int
    second: int
    both: int

    @property
    def share(self) -> float:
        """Of the links that either run made, counted once for each run, those that the other made too."""
        return 2 * self.both / max(1, self.first + self.second)


def _links(results: Iterable[Result]) -> set[tuple[int, int, int, str | None]]:
    return {(place, m.start, m.end, m.concept) for place, r in enumerate(results) for m in r.mentions}


def agreement(first: Iterable[Result], second: Iterable[Result]) -> Agreement:
    ours, theirs = _links(first), _links(second)
    return Agreement(len(ours), len(theirs), len(ours & theirs))
