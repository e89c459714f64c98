"""Whole-file JSON, one record at a time: BioC collections, arrays of records, and indented objects."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import msgspec

from sublink.document import Document
from sublink.formats import bioc
from sublink.formats.fields import Columns
from sublink.formats.json_records import json_document
from sublink.formats.limits import MAX_DEPTH, MAX_RECORD
from sublink.formats.lines import too_large
from sublink.result import Result
from sublink_kb.errors import InputError
from sublink_kb.files import HEAD_BYTES, Source

_STRING_BODY = re.compile(r'(?:[^"\\\n]++|\\.)*+', re.DOTALL)
_MARK = re.compile(r'["{}[\]]')
_COLLECTIONS = ("documents", "PubTator3")  # the keys under which BioC lists its documents
_COLLECTION = re.compile(r'"(?:documents|PubTator3)"\s*:\s*\[\s*(?:\]\s*\}\s*\Z|\{.*"passages")', re.DOTALL)
_OPENING = re.compile(r"\s*+(?:\[\s*(?:\{|\]\s*\Z)|\{[^\S\r\n]*[\r\n]\s*\")")


def detect(source: Source, columns: Columns) -> bool:
    head = source.head_text
    if _OPENING.match(head):
        return True
    before_text = head.partition('"text"')[0]
    return bool(re.match(r'\s*\{\s*"', head) and _COLLECTION.search(before_text))


def _objects(source: Source) -> Iterator[tuple[int, str]]:
    """The first line and text of each object that is outermost, or in an outermost array or a collection."""
    errors = "windows-1252" if source.encoding == "utf-8-sig" else "replace"
    chunks = codecs.iterdecode(iter(partial(source.stream.read1, HEAD_BYTES), b""), source.encoding, errors)
    stack: list[str] = []  # "list" holds records, "record" is one, and "other" is the rest
    buffer, line, scanned = "", 1, 0
    kept = 0  # where the open record, or the gap after the last one, starts; `line` is its line
    quote, key = -1, ""  # where the open string starts, and the last whole one
    for chunk in chunks:
        buffer, scanned, quote, kept = buffer[kept:] + chunk, scanned - kept, max(quote - kept, -1), 0
        while True:
            if quote >= 0:
                body = _STRING_BODY.match(buffer, scanned)
                scanned = body.end() if body else scanned
                if buffer[scanned : scanned + 1] in ("", "\\"):
                    break
                key, quote, scanned = buffer[quote + 1 : min(scanned, quote + 20)], -1, scanned + 1
            if not (mark := _MARK.search(buffer, scanned)):
                scanned = len(buffer)
                break
            scanned, inside = mark.end(), stack[-1] if stack else "list"
            if inside == "list":  # only commas and space belong between records
                gap = buffer[kept : mark.start()]
                if stray := re.search(r"[^\s,\ufeff]", gap):
                    raise _broken(source, line + gap.count("\n", 0, stray.start()))
                line, kept = line + gap.count("\n"), mark.start()
            if mark[0] == '"':
                quote = mark.start()
            elif mark[0] == "{":
                stack.append("record" if inside == "list" else "other")
            elif mark[0] == "[":
                if (
                    inside == "record"
                    and key in _COLLECTIONS
                    and len(stack) <= 2
                    and '"text"' not in buffer[kept:scanned]
                ):
                    stack[-1], inside = "collection", "list"
                stack.append("list" if inside == "list" else "other")
            elif not stack:
                raise _broken(source, line)
            elif (inside := stack.pop()) == "record":
                yield line, buffer[kept:scanned]
            if mark[0] != '"' and inside != "other" and (not stack or stack[-1] in ("list", "collection")):
                line, kept = line + buffer.count("\n", kept, scanned), scanned
            if len(stack) > 2 * MAX_DEPTH:
                raise InputError(
                    f"{source.name}, line {line}: nested over {MAX_DEPTH} levels deep. Flatten it."
                )
        if len(buffer) - kept > MAX_RECORD:
            raise too_large(source, line)
    if stack or buffer[kept:].strip():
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
