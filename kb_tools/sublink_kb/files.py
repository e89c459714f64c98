"""Opening users' files, however they were compressed or encoded."""

import codecs
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from sublink_kb.errors import InputError

HEAD_BYTES = 1 << 16
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 nearly always come from Windows, sometimes pasted into a UTF-8 file."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


class _Replayed(io.RawIOBase):
    """A stream with the bytes already taken from it put back, so that pipes can be sniffed too."""

    def __init__(self, taken: bytes, rest: io.BufferedIOBase) -> None:
        self._taken, self._rest = taken, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._taken[: len(buffer)] or self._rest.read1(len(buffer))
        self._taken = self._taken[len(data) :]
        buffer[: len(data)] = data
        return len(data)


class Source:
    """An open input: its `name` for messages, its first bytes for detection, and the whole `stream`."""

    def __init__(
        self, name: str, stream: io.BufferedIOBase, path: Path | None = None, *, packed: bool = False
    ) -> None:
        self.name = name
        self.path = path  # set for an uncompressed regular file, which a reader may open again to seek in it
        self.head = stream.read(HEAD_BYTES) if path or packed else _head(stream)
        self.stream = io.BufferedReader(_Replayed(self.head, stream), HEAD_BYTES)
        self.encoding = _encoding(self.head)

    @property
    def head_text(self) -> str:
        return self.head.decode(self.encoding, "replace")

    def text(self) -> io.TextIOWrapper:
        """The stream as text, with its line ends untouched."""
        errors = "windows-1252" if self.encoding == "utf-8-sig" else "replace"
        return io.TextIOWrapper(self.stream, self.encoding, errors, newline="")


def _head(stream: io.BufferedIOBase) -> bytes:
    """Up to HEAD_BYTES, but no more than a pipe has to offer once two lines have come."""
    head = b""
    while len(head) < HEAD_BYTES and head.count(b"\n") < 2 and (more := stream.read1(HEAD_BYTES - len(head))):
        head += more
    return head


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:512:2], head[1:512:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return "utf-8-sig"


@contextmanager
def open_source(file: str | os.PathLike[str] | IO[bytes], name: str | None = None) -> Iterator[Source]:
    """Open a path or a binary stream, decompressing by content. Failures to read it become `InputError`."""
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    name = name or (str(path) if path else str(getattr(file, "name", "input")))
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb")) if path else file
            source = Source(name, cast(io.BufferedIOBase, stream), path if path and path.is_file() else None)
            if source.head.startswith(_COMPRESSED):
                inflated = stack.enter_context(xopen(source.stream, "rb", threads=0))
                source = Source(name, cast(io.BufferedIOBase, inflated), packed=True)
            yield source
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except PermissionError:
        raise InputError(f"{name}: you may not read this file. Check its permissions.") from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or copy it again.") from None
