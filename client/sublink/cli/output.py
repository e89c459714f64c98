"""Where a command's results go."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sublink_kb.errors import SublinkError, UsageError


def refuse_overwriting(path: Path | None, inputs: Sequence[Path]) -> None:
    if path and path.is_file() and any(file.exists() and file.samefile(path) for file in inputs):
        raise UsageError(f"{path} is an input too, and would be lost. Choose another name with -o.")


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file, which replaces an older one only once it is whole."""
    from xopen import xopen

    try:
        if path is None or path == Path("-"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            with path.open("wb") as stream:
                yield stream
        else:
            draft = path.resolve().with_name(f".{os.getpid()}.{path.name}")
            try:
                with xopen(draft, "wb", threads=0) as stream:  # compressed if its suffix says so
                    yield stream
                draft.replace(path.resolve())
            finally:
                draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SublinkError(
            f"cannot write {path or 'the output'}: {error.strerror}. Check its folder and the free space."
        ) from None
