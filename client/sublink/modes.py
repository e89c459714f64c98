"""The three ways to keep to a subset, written once for all paradigms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from sublink.paradigms.link import Link
from sublink.view import View
from sublink_kb.hierarchy import nearest_ancestors
from sublink_kb.store import KB
from sublink_kb.subset import Subset


@dataclass(frozen=True, slots=True)
class Mode:
    name: str
    subset: Subset | None
    threshold: float | None
    unlinked: bool
    broader: bool = False

    def view(self, whole: View) -> View:
        """`prune` links against the whole KB, so that a drug is not forced onto the nearest disease."""
        return whole if self.name == "prune" else whole.narrowed(self.subset)

    def _kept(self, link: Link, kb: KB) -> list[Link]:
        doubted = self.threshold is not None and link.score < self.threshold and link.via != "override"
        if link.concept is None or doubted:
            return []
        if self.subset is None or link.concept in self.subset:
            return [link]
        above = nearest_ancestors(kb, link.concept, self.subset) if self.broader else ()
        return [link._replace(concept=ancestor, broader_than=link.concept) for ancestor in above]

    def apply(self, links: Iterable[Link], kb: KB) -> Iterator[Link]:
        for _, group in groupby(links, key=lambda link: (link.start, link.end)):
            on_span = list(group)
            kept = [each for link in on_span for each in self._kept(link, kb)]
            yield from kept
            if self.unlinked and not kept:
                yield on_span[0]._replace(concept=None, score=0.0, via=None)
