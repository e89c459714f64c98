"""Lines, and records made of lines, in bounded memory."""

from collections.abc import Callable, Iterator

from sublink_kb.files import Source
from sublink_kb.limits import MAX_RECORD, MAX_RECORD_LINES, too_large

Line = tuple[int, str]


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
                raise too_large(source.name, record[0][0])
    except Exception:
        if record and closed:  # the file broke off after this record, not in it
            yield record
        raise
    if record:
        yield record
