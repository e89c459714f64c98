"""JSON Lines: `text`, with optional `id` and `title`, in; whole results out."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

import msgspec

from sublink.document import Document
from sublink.formats.fields import Columns
from sublink.formats.json_records import json_document
from sublink.formats.lines import numbered_lines
from sublink.result import Result
from sublink_kb.errors import InputError
from sublink_kb.files import Source


def detect(source: Source, columns: Columns) -> bool:
    """The second line counts too, or a broken first one would turn the whole file into one plain text."""
    if re.search(r"\.(jsonl|ndjson)(\.\w{2,3})?$", source.name, re.IGNORECASE):
        return True
    return bool(re.match(r"""\s*+(?:\{\s*["'}]|[^\r\n]*+\s*\{ *"[^"]*" *:)""", source.head_text))


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    for number, line in numbered_lines(source):
        if line := line.strip():
            yield json_document(line, columns, f"{source.name}:{number}", f"{source.name}, line {number}")


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    encoder = msgspec.json.Encoder()
    for result in results:
        out.write(encoder.encode(result) + b"\n")
