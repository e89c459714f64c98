"""PubTator: `ID|t|title` and `ID|a|abstract` lines, then a tab-separated line for each annotation."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO

from sublink.document import Annotation, Document, titled
from sublink.formats.options import Columns
from sublink.result import Result
from sublink_kb.concept import curie
from sublink_kb.errors import InputError
from sublink_kb.files import Source

_TEXT_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_NO_CONCEPT = ("-1", "-", "")
_BREAKS = str.maketrans(dict.fromkeys("\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029", " "))
_Line = tuple[int, str]


def detect(source: Source) -> bool:
    return bool(re.match(r"\s*[^|\t\r\n]+\|t\|", source.head_text))


def _records(source: Source) -> Iterator[list[_Line]]:
    record: list[_Line] = []
    for number, line in enumerate(source.text(), 1):
        line = line.rstrip("\r\n")
        if record and (match := _TEXT_LINE.match(line)) and match[2] == "t":
            yield record
            record = []
        if line.strip():
            record.append((number, line))
    if record:
        yield record


def _annotation(fields: list[str], length: int) -> Annotation:
    _, start, end, text, kind, ids, parts = (*fields, "", "")[:7]
    if not 0 <= int(start) < int(end) <= length:
        raise ValueError(f"the offsets {start} to {end} are not inside the text. Correct them")
    listed = (identifier.strip() for identifier in re.split(r"[|+,]", ids))
    concepts = tuple(None if identifier in _NO_CONCEPT else curie(identifier) for identifier in listed)
    return Annotation(
        int(start), int(end), text, kind.strip(), concepts, tuple(filter(None, parts.split("|")))
    )


def _document(record: list[_Line], name: str) -> Document | InputError:
    identifier, texts, annotations = None, {"t": "", "a": ""}, []
    for number, line in record:
        fields = line.split("\t")
        match = _TEXT_LINE.match(line)
        try:
            owner = (match[1] if match else fields[0]).strip()
            identifier = identifier or owner
            if not match and len(fields) < 4:
                raise ValueError(
                    "expected ID|t|title, ID|a|abstract or an annotation. Mend or remove the line"
                )
            if owner != identifier or (match and texts[match[2]]):
                raise ValueError(f"this line is not part of document {identifier}. Start its own with ID|t|")
            if match:
                texts[match[2]] = match[3]
            elif fields[1].isdecimal():  # a relation has its name here
                if len(fields) < 5 or not fields[2].isdecimal():
                    raise ValueError(
                        "an annotation needs id, start, end, text and type. Separate them by tabs"
                    )
                annotations.append(_annotation(fields, len(texts["t"]) + 1 + len(texts["a"])))
        except ValueError as error:
            return InputError(f"{name}, line {number}: {error}.")
    if not texts["t"]:  # PubTator counts a space after the title even where there is none
        annotations = [
            Annotation(a.start - 1, a.end - 1, a.text, a.type, a.concepts, a.parts) for a in annotations
        ]
    return Document(str(identifier), *titled(texts["t"], texts["a"]), annotations=tuple(annotations))


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    return (_document(record, source.name) for record in _records(source))


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    """Line breaks and tabs become spaces, one for one, which keeps every offset."""
    for result in results:
        identifier, text = (
            result.id.translate(_BREAKS).replace("|", "_") or "_",
            result.text.translate(_BREAKS),
        )
        # Without a title the whole text goes on the title line, where its offsets start at 0.
        first = result.passages[0] if result.passages else None
        has_title = (
            first and first.section == "title" and first.end and text[first.end : first.end + 1] == " "
        )
        cut = first.end if first and has_title else len(text)
        lines = [f"{identifier}|t|{text[:cut]}", f"{identifier}|a|{text[cut + 1 :]}"]
        for (start, end, kind), group in groupby(result.mentions, lambda m: (m.start, m.end, m.type)):
            ids = "|".join(mention.concept or "-1" for mention in group)
            fields = (identifier, str(start), str(end), text[start:end], kind, ids)
            lines.append("\t".join(field.translate(_BREAKS) for field in fields))
        out.write("\n".join([*lines, "", ""]).encode())
