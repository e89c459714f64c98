"""How large any input may be, well above real data. docs/limits.md lists these for users."""

from sublink_kb.errors import InputError

MAX_RECORD = 64_000_000  # characters of one line or record, its markup included
MAX_RECORD_LINES = 1_000_000  # of one record, and of blank lines in a row
MAX_PARTS = 4_000_000  # of one JSON or XML record: parsed, a part of 2 bytes takes some 100
MAX_DEPTH = 100  # of nested JSON; libxml2 stops XML at 256
MAX_RATIO = 500  # of unpacked to packed size, once past MAX_RECORD
MAX_COLUMNS, MAX_SHEET_ROWS = 16_384, 1_048_576  # as in Excel
MAX_WORKBOOK = 1_000_000_000  # bytes, unpacked: its strings are held in memory
MAX_CELL, MAX_NAME = 1_000_000, 100_000  # characters, in a vocabulary
MAX_LIST_LINES = 5_000_000  # of a list of concepts, which all of UMLS fits

TOO_MANY_PARTS = f"the record has over {MAX_PARTS:,} parts, such as tags, attributes or values. Split it"


def has_too_many_values(json: str) -> bool:
    return len(json) > MAX_PARTS and sum(map(json.count, ",[{")) > MAX_PARTS


def xml_parts(xml: bytes) -> int:
    return xml.count(b"<") + xml.count(b"=") + xml.count(b"&")


def too_large(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: a record has over {MAX_RECORD:,} characters or {MAX_RECORD_LINES:,} "
        "lines, so reading stops here. Split or remove it."
    )


def refuse_bomb(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(MAX_RECORD, MAX_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_RATIO} times its size, which real data does not. "
            "If you trust it, save it without compression."
        )
