"""The rows of Excel workbooks, as the text that was typed into them."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from sublink_kb.delimited import TITLE_ROWS, Rows
from sublink_kb.errors import InputError, first_few, warn
from sublink_kb.files import Source
from sublink_kb.limits import MAX_SHEET_ROWS, MAX_WORKBOOK, refuse_bomb

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
# What openpyxl lets through from a damaged file; XML parsers raise kinds of SyntaxError.
_DAMAGE = (zipfile.BadZipFile, ArithmeticError, LookupError, RuntimeError, SyntaxError, TypeError, ValueError)


def is_workbook(source: Source) -> bool:
    named_so = source.name.lower().endswith((".xlsx", ".xlsm", ".xls"))
    if source.head.startswith(_ZIP):
        return named_so or b"xl/" in source.head
    return named_so and source.head.startswith(_OLD_OFFICE)


def rows_from_header(source: Source, is_header: Callable[[list[str]], bool]) -> tuple[list[str], Rows] | None:
    """The header and the numbered rows below it, from the first sheet that has one. Hidden sheets go last."""
    found = []
    for sheet in sorted(_sheets(source), key=lambda sheet: sheet.sheet_state != "visible"):
        rows = _rows(source.name, sheet)
        if header := next((cells for _, cells in islice(rows, TITLE_ROWS) if is_header(cells)), None):
            found.append((sheet.title, header, rows))
    if not found:
        return None
    (title, header, rows), *others = found
    if others:
        warn(
            f'{source.name}: only the sheet "{title}" is read, not {first_few(o[0] for o in others)}. '
            "To read another sheet, save it as a file of its own."
        )
    return header, ((number, cells[: len(header)]) for number, cells in rows)


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is not a whole Excel workbook ({error}). Save it again as .xlsx or CSV.")


def _packed(source: Source) -> io.BytesIO:
    """The file, once its parts are known to be of a size that may be unpacked."""
    with source.seekable() as file, zipfile.ZipFile(file) as parts:
        packed, unpacked = file.seek(0, io.SEEK_END), sum(part.file_size for part in parts.infolist())
        refuse_bomb(source.name, packed, unpacked)
        if max(packed, unpacked) > MAX_WORKBOOK:
            raise InputError(f"{source.name} unpacks to over {MAX_WORKBOOK:,} bytes. Save it as CSV.")
        file.seek(0)
        return io.BytesIO(file.read())


def _sheets(source: Source) -> list[Any]:
    import openpyxl

    if source.head.startswith(_OLD_OFFICE):
        raise InputError(
            f"{source.name} is in the old .xls format, or has a password. Save it as plain .xlsx or CSV."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            packed = _packed(source)
            return list(openpyxl.load_workbook(packed, read_only=True, data_only=True).worksheets)
    except _DAMAGE as error:
        raise _damaged(source.name, error) from None


def _rows(name: str, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the sheet short
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > MAX_SHEET_ROWS:  # openpyxl fills in every row up to the number that the next claims
                raise ValueError(f"a sheet has over {MAX_SHEET_ROWS:,} rows")
            yield number, [_text(cell) for cell in row]
    except _DAMAGE as error:
        raise _damaged(name, error) from None


def _text(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case str(text):
            return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), text)
        case bool(truth):
            return str(truth).upper()
        case int(number) | float(number):
            if re.fullmatch(r"0+(\.0+)?", shown := cell.number_format or ""):  # codes such as 007 or 250.00
                padded = f"{number:0{len(shown)}.{len(shown.partition('.')[2])}f}"
                if float(padded) == number:
                    return padded
            return str(number).removesuffix(".0")
        case datetime.datetime() as moment:
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        case other:
            return str(other)
