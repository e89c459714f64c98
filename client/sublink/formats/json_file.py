"""Whole-file JSON, one record at a time: BioC collections, arrays of records, and indented objects."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

import msgspec

from sublink.document import Document
from sublink.formats import bioc
from sublink.formats.fields import Columns
from sublink.formats.json_records import json_document
from sublink.result import Result
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.json_objects import json_objects

_LIST_OF_DOCUMENTS = re.compile(rb'"(?:documents|PubTator3)"\s*:\s*\[\Z')
_COLLECTION = re.compile(r'"(?:documents|PubTator3)"\s*:\s*\[\s*(?:\]\s*\}\s*\Z|\{.*"passages")', re.DOTALL)
_OPENING = re.compile(r"\s*+(?:\[\s*(?:\{|\]\s*\Z)|\{[^\S\r\n]*[\r\n]\s*\")")


def detect(source: Source, columns: Columns) -> bool:
    head = source.head_text
    if _OPENING.match(head):
        return True
    before_text = head.partition('"text"')[0]
    return bool(re.match(r'\s*\{\s*"', head) and _COLLECTION.search(before_text))


def _opens_collection(start: bytearray) -> bool:
    """Whether the start of an object, up to a bracket, shows that it only wraps the documents."""
    return bool(_LIST_OF_DOCUMENTS.search(start[-100:])) and b'"text"' not in start


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    for number, (line, written) in enumerate(json_objects(source, _opens_collection), 1):
        place = f"{source.name}, record {number}, line {line}"
        yield json_document(written, columns, f"{source.name}:{number}", place)


def write_bioc(results: Iterable[Result], out: IO[bytes]) -> None:
    write_records(map(bioc.from_result, results), out)


def write_records(records: Iterable[bioc.Record], out: IO[bytes]) -> None:
    out.write(msgspec.json.encode({**bioc.HEADER, "infons": {}, "documents": []}).removesuffix(b"]}"))
    for number, record in enumerate(records):
        out.write((b",\n" if number else b"\n") + msgspec.json.encode(record))
    out.write(b"\n]}\n")
