"""Which of a model's links lie on the same characters as a dictionary's match."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from sublink.paradigms.link import Link


class Contest:
    """A document's links, in reading order, as some of them give way to others."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links
        self._starts = [link.start for link in links]
        self._reach = list(accumulate((link.end for link in links), max))
        self._lost: set[Link] = set()
        self._added: list[Link] = []

    def overlapping(self, start: int, end: int) -> list[Link]:
        near = self._links[bisect_right(self._reach, start) : bisect_left(self._starts, end)]
        return [link for link in near if link.end > start]

    def replace(self, losers: Sequence[Link], winners: Sequence[Link]) -> None:
        self._lost.update(losers)
        self._added += winners

    def result(self) -> list[Link]:
        kept = [link for link in self._links if link not in self._lost]
        return sorted(kept + self._added, key=lambda link: (link.start, link.end))
