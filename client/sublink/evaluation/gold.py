"""A corpus's annotations as links, by the rules of Yuan, Lu and Yuan (BioNLP 2023)."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sublink.document import Annotation
from sublink_kb.concept import curie
from sublink_kb.errors import InputError
from sublink_kb.files import open_source


def read_id_map(path: Path | None) -> dict[str, str]:
    """A table whose first two columns are a retired id and the one that replaced it."""
    if path is None:
        return {}
    mapping = {}
    with open_source(path) as source:
        for number, line in enumerate(source.text(), 1):
            cells = line.replace(",", "\t").replace(";", "\t").split()
            if len(cells) == 1:
                raise InputError(
                    f"{path}, line {number}: expected an old id and a new one. Separate them by a tab."
                )
            if cells:
                mapping[curie(cells[0].strip('"'))] = curie(cells[1].strip('"'))
    return mapping


def split_composites(annotations: Iterable[Annotation], id_map: Mapping[str, str]) -> Iterator[Annotation]:
    """Translate ids, and split a composite where its parts, joined by spaces, are the mention."""
    for a in annotations:
        concepts = tuple(concept and id_map.get(concept, concept) for concept in a.concepts)
        if len(a.parts) == len(concepts) > 1 and " ".join(a.parts) == a.text:
            start = a.start
            for part, concept in zip(a.parts, concepts, strict=True):
                yield Annotation(start, start + len(part), part, a.type, (concept,))
                start += len(part) + 1
        else:
            yield Annotation(a.start, a.end, a.text, a.type, concepts, a.parts)
