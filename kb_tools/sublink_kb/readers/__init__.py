"""Readers that turn a vocabulary's files into concepts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import msgspec

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, UsageError, did_you_mean, first_few, warn
from sublink_kb.files import Source
from sublink_kb.readers import jsonl, medic, mesh_xml, obo, scispacy, snomed, table, umls
from sublink_kb.readers.inputs import InputFile, find_files
from sublink_kb.readers.options import Columns, ReadOptions
from sublink_kb.readers.semantic_types import with_implied_types
from sublink_kb.xml import root_tag

__all__ = ["FORMATS", "Columns", "ReadOptions", "read_concepts"]


class _Reader(Protocol):
    def detects(self, source: Source, options: ReadOptions) -> bool: ...

    def read(self, files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]: ...


_READERS: dict[str, _Reader] = {  # in the order of detection
    "mesh": mesh_xml,
    "umls": umls,
    "snomed": snomed,
    "scispacy": scispacy,
    "jsonl": jsonl,
    "obo": obo,
    "medic": medic,
    "table": table,
}
_OTHER_NAMES = {
    "csv": "table",
    "tsv": "table",
    "xlsx": "table",
    "json": "jsonl",
    "rrf": "umls",
    "rf2": "snomed",
}
_RELEASES = ("umls", "snomed")  # their folders hold many files that are not vocabularies
FORMATS = tuple(_READERS)


def read_concepts(paths: Sequence[Path], options: ReadOptions = ReadOptions()) -> Iterator[Concept]:  # noqa: B008
    """The concepts in these files, folders and zip archives. An id may come more than once."""
    if not paths:
        raise UsageError("Name at least one vocabulary file.")
    with ExitStack() as stack:
        for name, files in _by_format(paths, options, stack).items():
            where = first_few(file.name for file in files)
            concepts = _READERS[name].read(files, options)
            if options.sources:
                concepts = _of_sources(concepts, options.sources, where)
            if options.add_types:
                concepts = _with_added_types(concepts, options.add_types)
            if (first := next(concepts, None)) is None:
                raise InputError(f"{where}: there are no concepts in it. Check that it is the right file.")
            yield first
            yield from concepts


def _by_format(paths: Sequence[Path], options: ReadOptions, stack: ExitStack) -> dict[str, list[InputFile]]:
    """A format's files are read together, since one may hold the types or the parents of another."""
    chosen = options.format and _OTHER_NAMES.get(options.format.lower(), options.format.lower())
    if chosen and chosen not in _READERS:
        raise UsageError(
            f'There is no KB format "{chosen}".{did_you_mean(chosen, FORMATS)} '
            f"Choose from: {', '.join(FORMATS)}."
        )
    groups: dict[str, list[InputFile]] = {}
    for path in dict.fromkeys(map(Path, paths)):
        found = find_files(path, stack)
        if isinstance(found, InputFile):
            pairs = [(chosen or _detect(found, options, FORMATS) or _last_resort(found), found)]
        else:
            pairs = _vocabularies_among(found, path, options, [chosen] if chosen else FORMATS)
        for name, file in pairs:
            groups.setdefault(name, []).append(file)
    return groups


def _detect(file: InputFile, options: ReadOptions, formats: Sequence[str]) -> str | None:
    with file.open() as source:
        return next((name for name in formats if _READERS[name].detects(source, options)), None)


def _last_resort(file: InputFile) -> str:
    """Other text is taken for a table, whose reader says which column it misses."""
    with file.open() as source:
        if root_tag(source) or "\0" in source.head_text:
            raise InputError(
                f"{file.name} is in no format that sublink reads. Give MeSH XML, MEDIC, OBO (not OWL), "
                "UMLS RRF, SNOMED CT RF2, JSON Lines, CSV, TSV or xlsx."
            )
    return "table"


def _vocabularies_among(
    files: list[InputFile], folder: Path, options: ReadOptions, formats: Sequence[str]
) -> list[tuple[str, InputFile]]:
    detected = [(_detect(file, options, formats), file) for file in files]
    pairs = [(name, file) for name, file in detected if name]
    if release := [(name, file) for name, file in pairs if name in _RELEASES]:
        return release
    if not pairs:
        raise InputError(f"{folder} holds no vocabulary that sublink knows. Name a file in it to learn why.")
    if skipped := [file.name for name, file in detected if not name]:
        warn(f"Not read as vocabularies: {first_few(skipped)}. Name such a file by itself to learn why.")
    return pairs


def _of_sources(concepts: Iterable[Concept], sources: Sequence[str], where: str) -> Iterator[Concept]:
    wanted = {source.upper() for source in sources}
    seen: set[str] = set()
    for concept in concepts:
        own = {source.upper() for source in concept.sources}
        seen |= own
        if own & wanted:
            yield concept
    if wanted.isdisjoint(seen):
        raise InputError(
            f"{where}: no concept has the source {' or '.join(sources)}.{did_you_mean(sources[0], seen)} "
            f"Its sources are: {first_few(sorted(seen), 20) or 'none'}."
        )


def _with_added_types(concepts: Iterable[Concept], types: tuple[str, ...]) -> Iterator[Concept]:
    for concept in concepts:
        yield msgspec.structs.replace(concept, types=with_implied_types(concept.types + types))
