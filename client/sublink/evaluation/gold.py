"""A corpus's labels: its annotations as links, by the rules of Yuan, Lu and Yuan (2023), and its topics."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sublink.document import Annotation, Document
from sublink.formats.folders import files_in
from sublink.result import Result
from sublink_kb.concept import curie
from sublink_kb.errors import InputError
from sublink_kb.files import open_source
from sublink_kb.limits import MAX_LIST_LINES


def read_id_map(path: Path | None) -> dict[str, str]:
    """A table whose first two columns are a retired id and the one that replaced it."""
    if path is None:
        return {}
    mapping = {}
    with open_source(path) as source:
        for number, line in enumerate(source.lines(MAX_LIST_LINES), 1):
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


def is_bioc(path: Path) -> bool:
    """Of a folder, its first file decides."""
    file = next(files_in(path), None) if path.is_dir() else path
    if not isinstance(file, Path) or not file.is_file():  # a pipe can be read only once
        return False
    with open_source(file) as source:
        return bool(re.search(r'<collection[\s>]|"infons"\s*:', source.head_text))


def topics_of(document: Document | Result) -> list[str] | None:
    """The chemicals that a document is indexed with. None if it was never indexed."""
    listed = document.meta.get("chemicals")
    if listed is None or ("linker" in document.meta and isinstance(listed, str)):  # BioC that sublink wrote
        return None
    if not isinstance(listed, list) or not all(isinstance(concept, str) for concept in listed):
        raise InputError(
            f'document {document.id}: "chemicals" is no list of ids. Write one such as ["MESH:D001241"].'
        )
    return list(dict.fromkeys(curie(concept.strip()) for concept in listed))
