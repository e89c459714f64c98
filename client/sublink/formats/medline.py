"""MEDLINE text, which PubMed saves as .txt or .nbib: `TI  - ...` fields, continued on indented lines."""

import re
from collections.abc import Iterator

from sublink.document import Document, join_passages
from sublink.formats.fields import Columns
from sublink.formats.lines import Line, line_records
from sublink.formats.markup import year_in
from sublink_kb.errors import InputError
from sublink_kb.files import Source

_FIELD = re.compile(r"(?=[A-Z\s]{4}[-–])([A-Z]{2,4})\s*[-–](.*)", re.DOTALL)
# PubMed opens a record with PMID, and PMC with PMC. A repeat of one of these marks the next record.
_ONCE = ("PMID", "PMC", "TI")
_OPENING = r"(?:PMID-\s*\d+|PMC\s-\s*PMC\d+)\s*[\r\n]"


def detect(source: Source, columns: Columns) -> bool:
    """A few lines may stand before the first record: they are reported, and the records are still read."""
    head = source.head_text
    first = re.match(rf"\s*{_OPENING}", head)
    return bool(first or re.search(rf"[\r\n]{_OPENING}[A-Z][A-Z\s]{{3}}[-–]", head[:1000]))


def _other_abstract(values: list[tuple[str, str]]) -> str:
    """The first in English, as in PubMed's XML. Each is followed by its language, unless the file is old."""
    texts = [value for tag, value in values if tag == "OAB"]
    languages = [value for tag, value in values if tag == "OABL"] or ["eng"]
    return next((text for text, language in zip(texts, languages, strict=False) if language == "eng"), "")


def _document(record: list[Line], file: str) -> Document | InputError:
    fields: list[tuple[str, list[str]]] = []
    for number, line in record:
        if field := _FIELD.match(line):
            fields.append((field[1], [field[2]]))
        elif fields and line[0].isspace():
            fields[-1][1].append(line)
        else:
            return InputError(
                f'{file}, line {number}: expected a field such as "AB  - ...". Indent a continued line.'
            )
    values = [(tag, " ".join(map(str.strip, lines)).strip()) for tag, lines in fields]
    first = dict(reversed(values))
    dois = (value.removesuffix("[doi]").strip() for _, value in values if value.endswith("[doi]"))
    title = first.get("TI") or first.get("TT") or first.get("BTI", "")
    abstract = " ".join(value for tag, value in values if tag == "AB" and value) or _other_abstract(values)
    return Document(
        first.get("PMID") or first.get("PMC") or f"{file}:{record[0][0]}",
        *join_passages([("title", title), ("abstract", abstract)]),
        {"year": year_in(first.get("DP")), "doi": next(dois, None)},
    )


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    seen: set[str] = set()

    def starts_record(line: str) -> bool:
        tag = field[1] if (field := _FIELD.match(line)) else ""
        if starts := tag in seen or (tag in ("PMID", "PMC") and not seen):
            seen.clear()
        if tag in _ONCE:
            seen.add(tag)
        return starts

    return (_document(record, source.name) for record in line_records(source, starts_record))
