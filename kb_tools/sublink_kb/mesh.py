"""What MeSH's trees say about a concept's type."""

from collections.abc import Iterable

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


def with_types(records: Iterable[Concept]) -> list[Concept]:
    """Type descriptors by their trees, and supplementary records by the headings that they map to."""
    records = list(records)
    own = {record.id: tree_types(record.tree_numbers) for record in records}

    def types(record: Concept) -> tuple[str, ...]:
        return own[record.id] or tuple(sorted({t for parent in record.parents for t in own.get(parent, ())}))

    return [msgspec.structs.replace(record, types=types(record)) for record in records]
