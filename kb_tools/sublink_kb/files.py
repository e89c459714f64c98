"""Opening users' files, however they were compressed or encoded."""

import codecs
import gzip
import io
import math
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from sublink_kb.errors import InputError
from sublink_kb.limits import MAX_RECORD, MAX_RECORD_LINES, refuse_bomb, too_large

HEAD_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
_COMPRESSED = (_GZIP, b"BZh", b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd")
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


def _read_some(stream: io.BufferedIOBase, size: int) -> bytes:
    """What has arrived, without waiting for more. Unbuffered and remote files have only `read`."""
    return stream.read1(size) if hasattr(stream, "read1") else stream.read(size)


class _Replayed(io.RawIOBase):
    """A stream with the bytes already taken from it put back, so that pipes can be sniffed too."""

    def __init__(self, taken: bytes, rest: io.BufferedIOBase) -> None:
        self._taken, self._rest = taken, rest
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._taken[: len(buffer)] or _read_some(self._rest, len(buffer))
        self._taken = self._taken[len(data) :]
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


class _Unpacked(io.BufferedIOBase):
    """A decompressed stream, which refuses a bomb, and once broken keeps raising the same OSError."""

    def __init__(self, packed: "Source") -> None:
        self._packed, self._count = packed, 0
        self._failure: OSError | None = None
        # xopen's faster gzip libraries lose the last block before a cut.
        unpack = gzip.open if packed.head.startswith(_GZIP) else partial(xopen, threads=0)
        self._stream = cast(io.BufferedIOBase, unpack(packed.stream, "rb"))

    def read1(self, size: int = -1, /) -> bytes:
        if self._failure:
            raise self._failure
        try:
            data = self._stream.read1(size)
        except Exception as error:  # each library has exceptions of its own
            self._failure = OSError(str(error))
            raise self._failure from error
        self._count += len(data)
        refuse_bomb(self._packed.name, self._packed.stream.raw.count, self._count)
        return data


class Source:
    """An open input: its `name` for messages, its first bytes for detection, and the whole `stream`."""

    def __init__(self, name: str, stream: io.BufferedIOBase, path: Path | None = None) -> None:
        self.name = name
        self.path = path  # set for an uncompressed regular file, which a reader may open again to seek in it
        self.head = _head(stream, may_block=not path and not isinstance(stream, _Unpacked))
        self.stream = io.BufferedReader(_Replayed(self.head, stream), HEAD_BYTES)
        self.encoding = _encoding(self.head)

    @property
    def head_text(self) -> str:
        return self.head.decode(self.encoding, "replace")

    def text(self) -> io.TextIOWrapper:
        """The stream as text, with its line ends untouched."""
        errors = "windows-1252" if self.encoding == "utf-8-sig" else "replace"
        return io.TextIOWrapper(self.stream, self.encoding, errors, newline="")

    def lines(self, most: float = math.inf) -> Iterator[str]:
        """The lines of `text()`, in bounded memory. A caller that keeps them all says how many at `most`."""
        blank = 0
        for number, line in enumerate(iter(partial(self.text().readline, MAX_RECORD + 1), ""), 1):
            blank = blank + 1 if line.isspace() else 0
            if len(line) > MAX_RECORD or blank > MAX_RECORD_LINES:
                raise too_large(self.name, number)
            if number > most:
                raise InputError(f"{self.name} has over {most:,} lines. Check that it is the right file.")
            yield line

    def utf8_chunks(self, encoding: str) -> Iterator[bytes]:
        """Bytes in which ASCII marks can be searched for. UTF-8 passes through unchecked."""
        chunks = iter(partial(self.stream.read1, HEAD_BYTES), b"")
        if encoding == "utf-8-sig":
            return chunks
        return (text.encode(errors="replace") for text in codecs.iterdecode(chunks, encoding, "replace"))

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The content as a file, for a format that is read from its end."""
        with self.path.open("rb") if self.path else tempfile.TemporaryFile() as file:
            if not self.path:
                shutil.copyfileobj(self.stream, file)
            yield file


def _head(stream: io.BufferedIOBase, *, may_block: bool) -> bytes:
    """Up to HEAD_BYTES, but no more than a pipe has to offer once two lines have come, except of XML."""
    head = b""
    try:
        while len(head) < HEAD_BYTES and (more := _read_some(stream, HEAD_BYTES - len(head))):
            head += more
            if may_block and b"<" not in head[:8] and head.lstrip().count(b"\n") > 1:
                break
    except OSError:
        if not head or not isinstance(stream, _Unpacked):  # that one fails again, after what was whole
            raise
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
    name = name.encode(errors="surrogateescape").decode(errors="replace")  # it goes into ids, as UTF-8
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb")) if path else file
            source = Source(name, cast(io.BufferedIOBase, stream), path if path and path.is_file() else None)
            if source.head.startswith(_COMPRESSED):
                source = Source(name, _Unpacked(source))
            yield source
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except PermissionError:
        raise InputError(f"{name}: you may not read this file. Check its permissions.") from None
    except (EOFError, OSError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or copy it again.") from None
