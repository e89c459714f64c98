"""The files behind a path, each of which can be opened more than once."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from sublink_kb.errors import InputError
from sublink_kb.files import Source, open_source
from sublink_kb.limits import refuse_bomb
from sublink_kb.workbooks import is_workbook

# What zipfile raises for a password, an unknown compression, or a damaged name or offset.
_UNREADABLE = (RuntimeError, OSError, ValueError, zipfile.BadZipFile)


@dataclass(frozen=True, slots=True)
class InputFile:
    name: str
    place: Path | zipfile.Path

    @contextmanager
    def open(self) -> Iterator[Source]:
        with ExitStack() as stack:
            try:
                file = (
                    self.place if isinstance(self.place, Path) else stack.enter_context(self.place.open("rb"))
                )
            except _UNREADABLE as error:
                raise InputError(f"{self.name} cannot be unpacked ({error}). Unpack it yourself.") from None
            yield stack.enter_context(open_source(file, self.name))


def find_files(path: Path, stack: ExitStack) -> InputFile | list[InputFile]:
    """A file, or the files of a folder or zip archive. They stay readable until `stack` closes."""
    name = str(path)
    if path.is_dir():
        inside = (file for file in sorted(path.rglob("*")) if _is_visible(file.relative_to(path)))
        return [InputFile(str(file), file) for file in inside if file.is_file()]
    if path.is_fifo():
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "piped"
        with path.open("rb") as pipe, copy.open("wb") as out:
            shutil.copyfileobj(pipe, out)
        path = copy
    with open_source(path, name) as source:
        if not (source.path and source.head.startswith(b"PK\x03\x04")) or is_workbook(source):
            return InputFile(name, path)
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{name} cannot be unpacked ({error}). Unpack it yourself.") from None
    refuse_bomb(name, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
    members = sorted(m for m in archive.namelist() if not m.endswith("/") and _is_visible(PurePath(m)))
    return [InputFile(f"{name}/{member}", zipfile.Path(archive, member)) for member in members]


def _is_visible(path: PurePath) -> bool:
    """Not a hidden file, Excel's lock file, or what macOS adds to an archive."""
    return not any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
