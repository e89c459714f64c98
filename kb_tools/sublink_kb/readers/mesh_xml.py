"""NLM's MeSH XML: descriptors, supplementary records and pharmacological actions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import msgspec

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.mesh import with_types
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.names import distinct
from sublink_kb.readers.options import ReadOptions
from sublink_kb.xml import iter_elements, root_tag

if TYPE_CHECKING:
    from lxml.etree import _Element

_RECORDS = ("DescriptorRecord", "SupplementalRecord", "PharmacologicalAction", "QualifierRecord")
# For a supplementary record whose headings are in none of the files.
_TYPE_OF_CLASS = {"1": ("Chemical",), "3": ("Disease",), "4": ("Organism",), "6": ("Anatomy",)}


def detects(source: Source, options: ReadOptions) -> bool:
    return _record_tag(source) in _RECORDS


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    classes: dict[str, list[str]] = {}
    for _, action in _records(files, "PharmacologicalAction"):
        for member in _ids(action, "PharmacologicalActionSubstanceList/Substance/RecordUI"):
            classes.setdefault(member, []).extend(_ids(action, "DescriptorReferredTo/DescriptorUI"))
    descriptors = [_concept(*found, "Descriptor", classes) for found in _records(files, "DescriptorRecord")]
    supplements = (
        _concept(*found, "SupplementalRecord", classes) for found in _records(files, "SupplementalRecord")
    )
    return with_types(chain(_with_parents(descriptors), supplements))


def _record_tag(source: Source) -> str:
    return (root_tag(source) or "").removesuffix("Set")


def _records(files: Iterable[InputFile], tag: str) -> Iterator[tuple[str, "_Element"]]:
    for file in files:
        with file.open() as source:
            if _record_tag(source) == tag:
                yield from ((file.name, record) for record in iter_elements(source, [tag]))
            elif _record_tag(source) not in _RECORDS:
                raise InputError(f"{file.name} is not MeSH XML. Leave the format out to have it detected.")


def _texts(record: "_Element", path: str) -> tuple[str, ...]:
    return distinct(element.text or "" for element in record.iterfind("{*}" + path.replace("/", "/{*}")))


def _ids(record: "_Element", path: str) -> tuple[str, ...]:
    return distinct(f"MESH:{text.lstrip('*')}" for text in _texts(record, path))  # * marks a main heading


def _concept(file: str, record: "_Element", kind: str, classes: dict[str, list[str]]) -> Concept:
    ids = _ids(record, f"{kind}UI")
    names = distinct(
        _texts(record, f"{kind}Name/String") + _texts(record, "ConceptList/Concept/TermList/Term/String")
    )
    if not (ids and names):
        raise InputError(
            f"{file}, line {record.sourceline}: the record has no {kind}{'Name' if ids else 'UI'}. "
            "Mend it, or download the file again."
        )
    actions = _ids(
        record, "PharmacologicalActionList/PharmacologicalAction/DescriptorReferredTo/DescriptorUI"
    )
    return Concept(
        id=ids[0],
        name=names[0],
        synonyms=names[1:],
        types=_TYPE_OF_CLASS.get(record.get("SCRClass", ""), ()),
        parents=_ids(record, "HeadingMappedToList/HeadingMappedTo/DescriptorReferredTo/DescriptorUI"),
        tree_numbers=_texts(record, "TreeNumberList/TreeNumber"),
        sources=("MESH",),
        actions=distinct([*actions, *classes.get(ids[0], ())]),
    )


def _with_parents(descriptors: list[Concept]) -> Iterator[Concept]:
    at_tree = {number: descriptor.id for descriptor in descriptors for number in descriptor.tree_numbers}

    def above(number: str) -> str:
        """The nearest heading that is there, since an excerpt has gaps."""
        while (number := number.rpartition(".")[0]) and number not in at_tree:
            pass
        return at_tree.get(number, "")

    for descriptor in descriptors:
        parents = {above(number) for number in descriptor.tree_numbers} - {"", descriptor.id}
        yield msgspec.structs.replace(descriptor, parents=tuple(sorted(parents)))
