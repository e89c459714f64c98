"""Chunks, lines, and records made of lines, in bounded memory."""

import codecs
from collections.abc import Callable, Iterator
from functools import partial

from sublink_kb.files import HEAD_BYTES, MAX_RECORD, MAX_RECORD_LINES, Source

Line = tuple[int, str]


def utf8_chunks(source: Source, encoding: str) -> Iterator[bytes]:
    """Bytes in which ASCII marks can be searched for. UTF-8 passes through unchecked."""
    chunks = iter(partial(source.stream.read1, HEAD_BYTES), b"")
    if encoding == "utf-8-sig":
        return chunks
    return (text.encode(errors="replace") for text in codecs.iterdecode(chunks, encoding, "replace"))


def numbered_lines(source: Source) -> Iterator[Line]:
    """Each line without its end, and without the byte-order mark that joining files leaves at its start."""
    for number, line in enumerate(source.lines(), 1):
        yield number, line.rstrip("\r\n").removeprefix("\ufeff")


def line_records(source: Source, starts_record: Callable[[str], bool]) -> Iterator[list[Line]]:
    """The lines that are not blank, grouped. `starts_record` is shown each of them once, in order."""
    record: list[Line] = []
    size, closed = 0, False
    try:
        for number, line in numbered_lines(source):
            if closed := not line.strip():
                continue
            if starts_record(line) and record:
                yield record
                record, size = [], 0
            record.append((number, line))
            size += len(line)
            if size > MAX_RECORD or len(record) > MAX_RECORD_LINES:
                raise source.too_large(record[0][0])
    except Exception:
        if record and closed:  # the file broke off after this record, not in it
            yield record
        raise
    if record:
        yield record
