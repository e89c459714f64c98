"""Walking up a KB's parent links, which may hold cycles."""

from collections.abc import Callable, Iterator

from sublink_kb.store import KB
from sublink_kb.subset import Subset


def _above(kb: KB, row: int, stops: Callable[[int], bool]) -> Iterator[int]:
    """Each ancestor once, the closest first, without going past those that `stops` marks."""
    queue, seen = [row], {row}
    for child in queue:
        for parent in kb.parents[child]:
            if parent not in seen:
                seen.add(parent)
                yield parent
                if not stops(parent):
                    queue.append(parent)


def first_inside(kb: KB, row: int, subset: Subset) -> list[int]:
    """The first member of the subset on each way up from a concept."""
    return [ancestor for ancestor in _above(kb, row, subset.__contains__) if ancestor in subset]


def nearest_ancestors(kb: KB, row: int, subset: Subset) -> list[int]:
    """A concept's ancestors in the subset, less those that lie above another of them."""
    found = sorted(first_inside(kb, row, subset))
    if len(found) < 2:
        return found
    above = {ancestor: set(_above(kb, ancestor, lambda _: False)) for ancestor in found}
    return [a for a in found if not any(a in above[b] and b not in above[a] for b in found)]
