"""The table of output formats."""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import PurePath
from typing import IO

from sublink.result import Result
from sublink_kb.errors import UsageError, did_you_mean

Writer = Callable[[Iterable[Result], IO[bytes]], None]


def _late(module: str, function: str = "write") -> Writer:
    """A writer whose module, and the libraries behind it, load when it is first used."""
    return lambda results, out: getattr(import_module(f"sublink.formats.{module}"), function)(results, out)


WRITERS: dict[str, Writer] = {
    "jsonl": _late("jsonl"),
    "tsv": _late("delimited", "write_tsv"),
    "csv": _late("delimited", "write_csv"),
    "pubtator": _late("pubtator"),
    "bioc-xml": _late("bioc_xml"),
    "bioc-json": _late("json_file", "write_bioc"),
    "parquet": _late("parquet"),
    "html": _late("report"),
    "terminal": _late("terminal"),
}
_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tsv": "tsv",
    ".csv": "csv",
    ".pubtator": "pubtator",
    ".pubtator.txt": "pubtator",
    ".xml": "bioc-xml",
    ".bioc.json": "bioc-json",
    ".parquet": "parquet",
    ".html": "html",
    ".htm": "html",
}


def format_of(path: str | os.PathLike[str]) -> str | None:
    """The output format that a file's name asks for, also under a suffix of compression such as `.gz`."""
    file = PurePath(os.fspath(path).lower())
    name = file.stem if file.suffix in (".gz", ".bz2", ".xz", ".zst") else file.name
    if name.endswith((".xlsx", ".xls")):  # else it would get the default format, which Excel cannot open
        raise UsageError(f"cannot write {os.fspath(path)} as a workbook. Name it .csv, which Excel opens.")
    return next((format for suffix, format in _SUFFIXES.items() if name.endswith(suffix)), None)


def write(results: Iterable[Result], out: IO[bytes], format: str = "jsonl") -> None:
    """Stream results to a binary file, which stays open."""
    if format not in WRITERS:
        raise UsageError(
            f'cannot write "{format}".{did_you_mean(format, WRITERS)} Use: {", ".join(WRITERS)}.'
        )
    WRITERS[format](results, out)
