"""What MeSH's trees say about a concept's type."""

from collections.abc import Iterable, Iterator

import msgspec

from sublink_kb.concept import Concept

_TYPE_OF_TREE = {
    "A": "Anatomy",
    "B": "Organism",
    "C": "Disease",
    "D": "Chemical",
    "E": "Technique",
    "F": "Psychology",
    "F03": "Disease",
    "G": "Phenomenon",
    "H": "Discipline",
    "I": "Society",
    "J": "Technology",
    "K": "Humanities",
    "L": "Information",
    "M": "Person",
    "N": "HealthCare",
    "V": "Publication",
    "Z": "Place",
}


def tree_types(tree_numbers: Iterable[str]) -> tuple[str, ...]:
    types = (_TYPE_OF_TREE.get(number[:3]) or _TYPE_OF_TREE.get(number[:1]) for number in tree_numbers)
    return tuple(sorted({name for name in types if name}))


def with_types(records: Iterable[Concept]) -> Iterator[Concept]:
    """Type descriptors by their trees, and supplementary records by the headings that they map to.

    The order stays. A record keeps its own types where the trees give none.
    """
    own: dict[str, tuple[str, ...]] = {}

    def typed(record: Concept) -> Concept:
        types = own.get(record.id) or sorted({t for parent in record.parents for t in own.get(parent, ())})
        return msgspec.structs.replace(record, types=tuple(types) or record.types)

    held: list[Concept] = []  # from the first record on whose headings may be yet to come
    for record in records:
        if record.tree_numbers:
            own[record.id] = tree_types(record.tree_numbers)
        if held or not (record.tree_numbers or all(parent in own for parent in record.parents)):
            held.append(record)
        else:
            yield typed(record)
    yield from map(typed, held)
