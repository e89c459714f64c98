"""Whole-file JSON, cut into its records before they are parsed, so that it streams."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.limits import MAX_DEPTH, MAX_RECORD, too_large

_STRING_REST = re.compile(rb'(?:[^"\\\n]++|\\.)*+(["\n])?', re.DOTALL)  # a line end closes a stray quote
_MARK = re.compile(rb'["{}[\]]')
_NOT_BETWEEN_RECORDS = re.compile(rb"[^\s,\xef\xbb\xbf]")
_LONGEST_HEADER = 1 << 16


def json_objects(
    source: Source, is_collection: Callable[[bytearray], bool] = lambda _: False
) -> Iterator[tuple[int, str]]:
    """The first line and text of each object that is outermost, or in an outermost array or a collection.

    `is_collection` gets the start of an object, up to a bracket, and says whether it only wraps the records.
    """
    stack: list[Literal["list", "record", "collection", "other"]] = []  # a "list" holds records
    buffer, line = bytearray(), 1  # `line` is the line of buffer[0], where an open record starts
    scanned, in_string = 0, False

    def drop(length: int) -> None:
        nonlocal line, scanned
        line, scanned = line + buffer.count(b"\n", 0, length), scanned - length
        del buffer[:length]

    for chunk in source.utf8_chunks(source.encoding):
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
                if inside == "record" and scanned < _LONGEST_HEADER and is_collection(buffer[:scanned]):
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
            raise too_large(source.name, line)
    if stack or _NOT_BETWEEN_RECORDS.search(buffer):
        raise _broken(source, line)


def _broken(source: Source, line: int) -> InputError:
    return InputError(
        f"{source.name}, line {line}: from here on, the JSON is broken or cut short. "
        "Pair up its brackets, or download the file again."
    )
