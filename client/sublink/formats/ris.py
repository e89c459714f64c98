"""RIS, as reference managers and Embase export it: records from `TY  - ` to `ER  -`."""

import re
from collections.abc import Iterator

from sublink.document import Document, join_passages
from sublink.formats.fields import Columns
from sublink.formats.lines import Line, line_records
from sublink.formats.markup import year_in
from sublink_kb.errors import InputError
from sublink_kb.files import Source

_FIELD = re.compile(r"([A-Z][A-Z0-9])(?:\s\s[-–]|\s-(?=\s|$))(.*)", re.DOTALL)


def detect(source: Source, columns: Columns) -> bool:
    """Some databases write a few lines about themselves before the first record."""
    return bool(re.search(r"(?:^|[\r\n])TY\s\s?[-–]\s[\w ]+[\r\n]", source.head_text[:1000]))


def _document(record: list[Line], file: str, position: int) -> Document | InputError:
    fields: list[tuple[str, list[str]]] = []
    for _, line in record:
        if field := _FIELD.match(line):
            fields.append((field[1], [field[2]]))
        elif fields:
            fields[-1][1].append(line)
    if fields[-1][0] != "ER":
        return InputError(
            f'{file}, line {record[0][0]}: the record does not end in "ER  -", so it may be cut short. '
            "Add that line, or export the file again."
        )
    values = [(tag, " ".join(map(str.strip, lines)).strip()) for tag, lines in fields]

    def first(*tags: str) -> str:
        return next((value for wanted in tags for tag, value in values if tag == wanted and value), "")

    def joined(wanted: str) -> str:
        return " ".join(value for tag, value in values if tag == wanted and value)

    return Document(
        first("AN", "ID", "DO") or f"{file}:{position}",
        *join_passages(
            [("title", first("TI", "T1", "TT", "CT", "BT")), ("abstract", joined("AB") or joined("N2"))]
        ),
        {"year": year_in(first("PY", "Y1", "DA")), "doi": first("DO") or None},
    )


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    last_tag = "ER"

    def starts_record(line: str) -> bool:
        nonlocal last_tag
        if not (field := _FIELD.match(line)):
            return False
        ended, last_tag = last_tag == "ER", field[1]
        return ended or last_tag == "TY"

    records = line_records(source, starts_record)
    position = 0
    for position, record in enumerate((record for record in records if _FIELD.match(record[0][1])), 1):
        yield _document(record, source.name, position)
    if not position and source.head_text.strip():
        raise InputError(f'{source.name} has no RIS record, which starts with "TY  - ". Leave out --from.')
