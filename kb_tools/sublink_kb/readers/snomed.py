"""SNOMED CT in Release Format 2: a snapshot or a full release, with any extensions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from sys import intern

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, first_few
from sublink_kb.files import Source
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.languages import language_code, report_absent, wanted_languages
from sublink_kb.readers.names import distinct, tidy
from sublink_kb.readers.options import ReadOptions
from sublink_kb.readers.retired import retired_ids
from sublink_kb.readers.semantic_types import with_implied_types
from sublink_kb.tables import column_key

_FULL_NAME, _SYNONYM = "900000000000003001", "900000000000013009"
_IS_A = "116680003"
_SAME_AS, _REPLACED_BY = "900000000000527005", "900000000000526001"
_TAG = re.compile(r"\s+\(([^()]+)\)\s*$")


def detects(source: Source, options: ReadOptions) -> bool:
    return _header(source)[:4] == ["id", "effectivetime", "active", "moduleid"]


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    files = _without_repeats(files)
    where = first_few((file.name for file in files), 3)
    descriptions: dict[str, list[tuple[str, ...]]] = {}
    for row in _active(
        files, "typeid", (_FULL_NAME, _SYNONYM), "conceptid", "languagecode", "typeid", "term"
    ):
        descriptions.setdefault(row[0], []).append(row)
    active = dict.fromkeys(
        identifier for identifier, _ in _active(files, None, (), "id", "definitionstatusid")
    )
    if not (descriptions and active):
        missing = "sct2_Concept" if descriptions else "sct2_Description"
        raise InputError(
            f"{where}: the {missing} file is missing or empty. Add it, or name the release's folder."
        )
    parents = _grouped(_active(files, "typeid", (_IS_A,), "sourceid", "destinationid"))
    history = _active(
        files, "refsetid", (_SAME_AS, _REPLACED_BY), "referencedcomponentid", "targetcomponentid"
    )
    replaced = retired_ids(_grouped(history), active)
    languages = wanted_languages(options.languages)
    present = {row[1] for rows in descriptions.values() for row in rows}
    report_absent(where, "language", languages, set(map(language_code, present)))
    for identifier in active:
        names, tags = _names_and_tags(descriptions.pop(identifier, []), languages)
        if names:
            yield Concept(
                id=f"SNOMEDCT:{identifier}",
                name=names[0],
                synonyms=names[1:],
                types=with_implied_types(tags),
                parents=tuple(f"SNOMEDCT:{parent}" for parent in parents.get(identifier, ())),
                sources=("SNOMEDCT",),
                alt_ids=tuple(f"SNOMEDCT:{old}" for old in replaced.get(identifier, ())),
            )


def _header(source: Source) -> list[str]:
    line = re.split(r"[\r\n]", source.head_text.lstrip(), maxsplit=1)[0]
    return [column_key(title) for title in line.strip().split("\t")]


def _without_repeats(files: Sequence[InputFile]) -> list[InputFile]:
    """A release has each table as a snapshot and again with its history. Stated relations are incomplete."""
    named = [(PurePath(file.name).name, file) for file in files]
    snapshots = {name for name, _ in named if "Snapshot" in name}
    return [
        file
        for name, file in named
        if "StatedRelationship" not in name
        and (name in snapshots or re.sub("Full|Delta", "Snapshot", name) not in snapshots)
    ]


def _active(
    files: Iterable[InputFile], kind: str | None, kinds: tuple[str, ...], *columns: str
) -> Iterator[tuple[str, ...]]:
    """These columns, in the files that have them, of the components of these kinds that are now active."""
    latest: dict[str, tuple[str, tuple[str, ...] | None]] = {}
    for file in files:
        with file.open() as source:
            header = _header(source)
            if not {*columns, kind or "id"} <= set(header):
                continue
            places, kind_place = [header.index(column) for column in columns], header.index(kind or "id")
            for row in _rows(source, len(header)):
                if (not kind or row[kind_place] in kinds) and row[1] >= latest.get(row[0], ("",))[0]:
                    values = tuple(intern(row[place]) for place in places) if row[2] == "1" else None
                    latest[row[0]] = intern(row[1]), values
    return (values for _, values in latest.values() if values)


def _rows(source: Source, width: int) -> Iterator[list[str]]:
    """RF2 has no quoting: a quote is a character of the term."""
    for number, line in enumerate(source.lines(), 1):
        row = line.strip().split("\t", width)
        if len(row) == width and row[2] in ("0", "1") and row[0].replace("-", "").isalnum():
            yield row
        elif row[0].strip().lower() not in ("", "id"):
            raise InputError(
                f"{source.name}, line {number}: not an RF2 row of {width} tab-separated fields, an id first. "
                "Copy the file again, and do not save it from a spreadsheet."
            )


def _grouped(pairs: Iterable[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = {}
    for key, value in pairs:
        if value not in groups.setdefault(key, ()):
            groups[key] += (value,)
    return groups


def _names_and_tags(
    rows: list[tuple[str, ...]], languages: list[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The fully specified name comes first, less its semantic tag, which is taken in English if possible."""
    order = languages or ["ENG"]
    names, tags = [], []
    for _, code, kind, term in rows:
        language = language_code(code)
        if kind == _FULL_NAME and (tag := _TAG.search(term := tidy(term))):
            term = term[: tag.start()]
            tags.append((language != "ENG", tag[1]))
        if not languages or language in languages:
            names.append(
                (order.index(language) if language in order else len(order), kind != _FULL_NAME, term)
            )
    return distinct(term for *_, term in sorted(names)), (min(tags)[1],) if tags else ()
