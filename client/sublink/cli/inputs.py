"""A command's input files, read past any record that cannot be."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from sublink.document import Document
from sublink.formats import READERS, read
from sublink.options import one_of
from sublink.progress import note
from sublink_kb.errors import InputError

STDIN = Path("-")


class Inputs:
    def __init__(self, files: Sequence[Path], reading: dict[str, Any]) -> None:
        """Fails at once for a mistyped name, before minutes of work on the files ahead of it."""
        for file in files:
            if file != STDIN and not os.path.exists(file):  # noqa: PTH110 (Path's fails on a long name)
                raise InputError(
                    f"{str(file)[:200]}: no such file. Check the path, or pass a text with --text."
                )
        if reading.get("format"):
            one_of("input format", reading["format"], READERS)
        self._files, self._reading = files, reading
        self.read = self.unreadable = 0

    def _report(self, error: InputError) -> None:
        self.unreadable += 1
        note(f"error: {error}")

    def __iter__(self) -> Iterator[Document]:
        for file in self._files:
            for document in read(
                sys.stdin.buffer if file == STDIN else file, on_error=self._report, **self._reading
            ):
                self.read += 1
                yield document

    def finish(self) -> None:
        """Exit with 3 if some records were unreadable, and with 1 if all were."""
        if self.unreadable:
            raise typer.Exit(3 if self.read else 1)
