"""The three ways to keep to a subset, written once for all paradigms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from sublink.paradigms.link import Link
from sublink.view import View
from sublink_kb.subset import Subset


@dataclass(frozen=True, slots=True)
class Mode:
    name: str
    subset: Subset | None
    threshold: float | None
    unlinked: bool

    def view(self, whole: View) -> View:
        """`prune` links against the whole KB, so that a drug is not forced onto the nearest disease."""
        return whole if self.name == "prune" else whole.narrowed(self.subset)

    def _keeps(self, link: Link) -> bool:
        inside = link.concept is not None and (self.subset is None or link.concept in self.subset)
        return inside and (self.threshold is None or link.score >= self.threshold)

    def apply(self, links: Iterable[Link]) -> Iterator[Link]:
        for _, group in groupby(links, key=lambda link: (link.start, link.end)):
            on_span = list(group)
            kept = list(filter(self._keeps, on_span))
            yield from kept
            if self.unlinked and not kept:
                yield on_span[0]._replace(concept=None, score=0.0, via=None)
