"""Whole-file JSON, one record at a time: BioC collections, arrays of records, and indented objects."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Literal

import msgspec

from sublink.document import Document
from sublink.formats import bioc
from sublink.formats.fields import Columns
from sublink.formats.json_records import json_document
from sublink.formats.limits import MAX_DEPTH
from sublink.formats.lines import utf8_chunks
from sublink.result import Result
from sublink_kb.errors import InputError
from sublink_kb.files import MAX_RECORD, Source

_STRING_REST = re.compile(rb'(?:[^"\\\n]++|\\.)*+(["\n])?', re.DOTALL)  # a line end closes a stray quote
_MARK = re.compile(rb'["{}[\]]')
_NOT_BETWEEN_RECORDS = re.compile(rb"[^\s,\xef\xbb\xbf]")
_LIST_OF_DOCUMENTS = re.compile(rb'"(?:documents|PubTator3)"\s*:\s*\[\Z')
_COLLECTION = re.compile(r'"(?:documents|PubTator3)"\s*:\s*\[\s*(?:\]\s*\}\s*\Z|\{.*"passages")', re.DOTALL)
_OPENING = re.compile(r"\s*+(?:\[\s*(?:\{|\]\s*\Z)|\{[^\S\r\n]*[\r\n]\s*\")")
_LONGEST_HEADER = 1 << 16


def detect(source: Source, columns: Columns) -> bool:
    head = source.head_text
    if _OPENING.match(head):
        return True
    before_text = head.partition('"text"')[0]
    return bool(re.match(r'\s*\{\s*"', head) and _COLLECTION.search(before_text))


def _opens_collection(start: bytearray) -> bool:
    """Whether the start of an object, up to a bracket, shows that it only wraps the documents."""
    return bool(_LIST_OF_DOCUMENTS.search(start[-100:])) and b'"text"' not in start


def _objects(source: Source) -> Iterator[tuple[int, str]]:
    """The first line and text of each object that is outermost, or in an outermost array or a collection."""
    stack: list[Literal["list", "record", "collection", "other"]] = []  # a "list" holds records
    buffer, line = bytearray(), 1  # `line` is the line of buffer[0], where an open record starts
    scanned, in_string = 0, False

    def drop(length: int) -> None:
        nonlocal line, scanned
        line, scanned = line + buffer.count(b"\n", 0, length), scanned - length
        del buffer[:length]

    for chunk in utf8_chunks(source, source.encoding):
        buffer += chunk
        while found := (_STRING_REST if in_string else _MARK).search(buffer, scanned):
            scanned = found.end()
            if in_string:
                if in_string := found[1] is None:
                    break
                continue
            mark, inside = bytes(found[0]), stack[-1] if stack else "list"
            if inside == "list":
                if _NOT_BETWEEN_RECORDS.search(buffer, 0, scanned - 1) or mark == b'"':
                    raise _broken(source, line)
                drop(scanned - 1)
            if in_string := mark == b'"':
                continue
            if mark == b"{":
                stack.append("record" if inside == "list" else "other")
            elif mark == b"[":
                if inside == "record" and scanned < _LONGEST_HEADER and _opens_collection(buffer[:scanned]):
                    stack[-1], inside = "collection", "list"
                stack.append("list" if inside == "list" else "other")
            elif not stack:
                raise _broken(source, line)
            elif stack.pop() == "record":
                yield line, buffer[:scanned].decode(errors="windows-1252")
            if not stack or stack[-1] == "list":
                drop(scanned)
            if len(stack) > 2 * MAX_DEPTH:
                raise InputError(
                    f"{source.name}, line {line}: it is over {MAX_DEPTH} levels deep. Flatten it."
                )
        else:
            scanned = len(buffer)
        if len(buffer) > MAX_RECORD:
            raise source.too_large(line)
    if stack or _NOT_BETWEEN_RECORDS.search(buffer):
        raise _broken(source, line)


def _broken(source: Source, line: int) -> InputError:
    return InputError(
        f"{source.name}, line {line}: from here on, the JSON is broken or cut short. "
        "Pair up its brackets, or download the file again."
    )


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    for number, (line, written) in enumerate(_objects(source), 1):
        place = f"{source.name}, record {number}, line {line}"
        yield json_document(written, columns, f"{source.name}:{number}", place)


def write_bioc(results: Iterable[Result], out: IO[bytes]) -> None:
    out.write(msgspec.json.encode({**bioc.HEADER, "infons": {}, "documents": []}).removesuffix(b"]}"))
    for number, result in enumerate(results):
        out.write((b",\n" if number else b"\n") + msgspec.json.encode(bioc.from_result(result)))
    out.write(b"\n]}\n")
