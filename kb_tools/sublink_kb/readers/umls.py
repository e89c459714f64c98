"""The UMLS Metathesaurus in Rich Release Format: MRCONSO, MRSTY, MRREL and MRCUI."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, first_few, warn
from sublink_kb.files import Source
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.languages import report_absent, wanted_languages
from sublink_kb.readers.names import distinct
from sublink_kb.readers.options import ReadOptions
from sublink_kb.readers.semantic_types import with_implied_types

_CUI = r"C\d{7}"
_TABLES = {  # how each row begins, and its number of fields
    "MRCONSO": (re.compile(rf"{_CUI}\|[A-Z]{{3}}\|[PSps]\|"), 18),
    "MRSTY": (re.compile(rf"{_CUI}\|T\d{{3}}\|"), 6),
    "MRREL": (re.compile(rf"{_CUI}\|\w*\|[A-Z]*\|[A-Z]*\|{_CUI}\|"), 16),
    "MRCUI": (re.compile(rf"{_CUI}\|\d{{4}}\w*\|[A-Z]+\|[^|]*\|[^|]*\|(?:{_CUI})?\|"), 7),
}
_LAT, _TS, _STT, _ISPREF, _SAB, _TTY, _CODE, _STR, _SUPPRESS = 1, 2, 4, 6, 11, 12, 13, 14, 16  # in MRCONSO
_PART = re.compile(rf"({'|'.join(_TABLES)})\.RRF\.a[a-z](?:\.gz)?$", re.IGNORECASE)
_SUPPRESSED = ("O", "E", "Y")


class _Links:
    """Numbers linked to each CUI's number, in 8 bytes a pair where a dict would take some 200."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        import numpy

        packed = array("q", (int(cui[1:]) << 32 | int(linked[1:]) for cui, linked in pairs))
        self._pairs = memoryview(numpy.unique(packed).tobytes()).cast("q")

    def __getitem__(self, cui: str) -> list[int]:
        key, pairs = int(cui[1:]), self._pairs
        start = end = bisect_left(pairs, key << 32)
        while end < len(pairs) and pairs[end] >> 32 == key:
            end += 1
        return [pair & 0xFFFFFFFF for pair in pairs[start:end]]


def detects(source: Source, options: ReadOptions) -> bool:
    other_table = source.name.upper().endswith((".RRF", ".RRF.GZ")) or bool(_PART.search(source.name))
    return other_table or _table_of(source) is not None


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    tables: dict[str | None, list[InputFile]] = {name: [] for name in (*_TABLES, None)}
    for file in files:
        with file.open() as source:
            table = _table_of(source)
        if not table and (part := _PART.search(file.name)):
            raise InputError(
                f"{file.name} starts in the middle of a row. Unpack the parts of {part[1]}.RRF, "
                "join them in order into that one file, and move the parts away."
            )
        tables[table].append(file)
    where = first_few(file.name for file in tables["MRCONSO"] or files)
    if not tables["MRCONSO"]:
        raise InputError(f"{where}: UMLS's names are missing. Add MRCONSO.RRF, or name the folder META.")
    if not tables["MRSTY"]:
        warn(f"{where}: without MRSTY.RRF the concepts have no types. Add it, or name the folder META.")
    languages, sources = wanted_languages(options.languages), [source.upper() for source in options.sources]
    types = _Links((row[0], row[1]) for row in _rows(tables["MRSTY"], "MRSTY"))
    parents = _Links(_parents(_rows(tables["MRREL"], "MRREL"), sources))
    retired = _Links((row[5], row[0]) for row in _rows(tables["MRCUI"], "MRCUI") if row[2] == "SY" and row[5])
    rank = {language: place for place, language in enumerate(languages or ["ENG"])}

    def preference(atom: list[str]) -> tuple[int, bool, bool, bool]:
        return rank.get(atom[_LAT], len(rank)), atom[_TS] != "P", atom[_STT] != "PF", atom[_ISPREF] != "Y"

    for cui, group in groupby(_atoms(tables["MRCONSO"], languages, sources, where), itemgetter(0)):
        atoms = sorted(group, key=preference)
        if names := distinct(atom[_STR] for atom in atoms):
            # A heading's MeSH id lets the aliases that a model has learned for MeSH apply here too.
            mesh = {f"MESH:{a[_CODE]}" for a in atoms if a[_SAB] == "MSH" and a[_TTY] in ("MH", "NM")}
            yield Concept(
                id=f"UMLS:{cui}",
                name=names[0],
                synonyms=names[1:],
                types=with_implied_types(tuple(f"T{number:03}" for number in types[cui])),
                parents=tuple(f"UMLS:C{number:07}" for number in parents[cui]),
                sources=tuple(sorted({atom[_SAB] for atom in atoms})),
                alt_ids=(*(f"UMLS:C{number:07}" for number in retired[cui]), *sorted(mesh)),
            )


def _table_of(source: Source) -> str | None:
    head = source.head_text.lstrip()
    return next((name for name, (start, _) in _TABLES.items() if start.match(head)), None)


def _rows(files: Iterable[InputFile], table: str) -> Iterator[list[str]]:
    start, width = _TABLES[table]
    for file in files:
        with file.open() as source:
            for number, line in enumerate(source.lines(), 1):
                row = line.split("|", width + 1)
                if len(row) == width + 1 and start.match(line):
                    yield row
                elif line.strip():
                    raise InputError(
                        f"{file.name}, line {number}: not a row of {table}, which has a CUI first and "
                        f"a bar after each of {width} fields. Mend the line, or copy the file again."
                    )


def _parents(relations: Iterable[list[str]], sources: list[str]) -> Iterator[tuple[str, str]]:
    """REL says what the second CUI is to the first. Of "broader", only is-a and MeSH's mappings count."""
    for row in relations:
        if row[3] not in ("PAR", "RB") or row[14] in _SUPPRESSED or row[0] == row[4]:
            continue
        is_a = row[3] == "PAR" or row[7] == "inverse_isa" or (row[10], row[7]) == ("MSH", "mapped_from")
        if is_a and (not sources or row[10].upper() in sources):
            yield row[0], row[4]


def _atoms(
    files: list[InputFile], languages: list[str], sources: list[str], where: str
) -> Iterator[list[str]]:
    seen: set[tuple[str, str]] = set()
    for row in _rows(files, "MRCONSO"):
        if row[_SUPPRESS] not in _SUPPRESSED:
            language, source = row[_LAT], row[_SAB].upper()
            seen.add((language, source))
            if (not languages or language in languages) and (not sources or source in sources):
                yield row
    report_absent(where, "source", sources, {source for _, source in seen})
    report_absent(where, "language", languages, {lat for lat, sab in seen if not sources or sab in sources})
