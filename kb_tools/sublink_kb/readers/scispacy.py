"""scispaCy's knowledge bases: JSON with `concept_id`, `canonical_name`, `aliases` and `types`."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from sublink_kb.concept import Concept, curie
from sublink_kb.files import Source
from sublink_kb.readers import jsonl
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.options import ReadOptions

_CUI = re.compile(r"C\d{7}")


def detects(source: Source, options: ReadOptions) -> bool:
    head = source.head_text
    return jsonl.detects(source, options) and '"concept_id"' in head and '"canonical_name"' in head


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    """Its keys are among those that any JSON file may use. Its ids are bare CUIs or MeSH ids."""
    for concept in jsonl.read(files, options):
        identifier = f"UMLS:{concept.id}" if _CUI.fullmatch(concept.id) else curie(concept.id)
        yield msgspec.structs.replace(concept, id=identifier)
