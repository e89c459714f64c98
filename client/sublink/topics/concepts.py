"""What the KB says of a candidate."""

from typing import NamedTuple

from sublink.topics.evidence import words_of
from sublink_kb.store import KB

_LEVELS = 3


class Facts(NamedTuple):
    id: str
    parents: tuple[int, ...]
    above: dict[int, int]  # its near ancestors, with the steps to each
    supplementary: bool  # has no place in a tree but through its headings
    trees: frozenset[str]  # such as D12: its own, or its headings'
    branch: str  # such as D12.776
    depth: int
    names: tuple[frozenset[str], ...]  # the words of each, the preferred first


def facts_of(kb: KB, row: int) -> Facts:
    above: dict[int, int] = {}
    level = [row]
    for steps in range(1, _LEVELS + 1):
        level = [parent for child in level for parent in kb.parents[child] if parent != row]
        above = dict.fromkeys(level, steps) | above
    parents, own = tuple(parent for parent, steps in above.items() if steps == 1), kb.tree_numbers[row]
    numbers = own or [number for parent in parents for number in kb.tree_numbers[parent]]
    names = (kb.names[name] for name in range(kb.first_name[row], kb.first_name[row + 1])[:12])
    return Facts(
        kb.ids[row],
        parents,
        above,
        bool(numbers) and not own,
        frozenset(number[:3] for number in numbers),
        max((number[:7] for number in numbers), default=""),
        min((number.count(".") for number in numbers), default=2),
        tuple(dict.fromkeys(filter(None, map(words_of, names)))),
    )
