"""Where a command's results go."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sublink_kb.errors import SublinkError, UsageError


def refuse_overwriting(path: Path | None, inputs: Sequence[Path]) -> None:
    if path and path.is_file() and any(file.exists() and file.samefile(path) for file in inputs):
        raise UsageError(f"{path} is an input too, and would be lost. Choose another name with -o.")


def _is_stdout(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path == Path("-") or os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    from xopen import xopen

    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        with xopen(draft, "wb", threads=0) as stream:  # compressed if its suffix says so
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    try:
        draft.replace(path)
    except OSError as error:  # on Windows, while another program has the file open
        raise SublinkError(f"cannot replace {path}: {error.strerror}. The results are in {draft}.") from None


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file, which replaces an older one only once it is whole."""
    try:
        if path is None or _is_stdout(path):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            special = path.exists() and not path.is_file()  # a pipe or a device must not be replaced
            with path.open("wb") if special else _replacing(path.resolve()) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SublinkError(
            f"cannot write {path or 'the output'}: {error.strerror}. Check its folder and the free space."
        ) from None
