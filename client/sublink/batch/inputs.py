"""The files that a batch's arguments stand for."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from stat import S_ISREG

from sublink.batch.locations import Location, locate
from sublink.formats.folders import files_in, is_hidden
from sublink_kb.errors import InputError


@dataclass(frozen=True, slots=True)
class Input:
    location: Location
    size: int
    modified: int  # in nanoseconds

    def checksum(self) -> str:
        digest = hashlib.sha256()
        with self.location.open() as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()


def _on_disk(top: Location) -> Iterator[Input | InputError]:
    Path(top.path).stat()
    for path in files_in(Path(top.path)):
        if isinstance(path, InputError):
            yield path
            continue
        try:
            status = path.stat()
        except OSError as error:
            yield InputError(f"{path} cannot be read ({error.strerror}). Check where it leads.")
            continue
        if S_ISREG(status.st_mode):
            yield Input(Location(path.as_posix(), top.filesystem), status.st_size, status.st_mtime_ns)
        else:
            yield InputError(
                f"{path} is a pipe or a device, which a rerun could not read. Save it to a file."
            )


def _on_s3(top: Location) -> Iterator[Input]:
    """No shell expands a pattern on S3, so the last part of a key may be one."""
    folder, _, pattern = top.path.rpartition("/")
    if (info := top.filesystem.get_file_info(top.path)).is_file:
        found = [info]
    elif folder and set(pattern) & set("*?["):
        found = [i for i in Location(folder, top.filesystem).listing() if fnmatchcase(i.base_name, pattern)]
    else:
        found = [
            i
            for i in top.listing(recursive=True)
            if not any(is_hidden(Path(part)) for part in PurePosixPath(i.path).relative_to(top.path).parts)
        ]
    return (Input(Location(i.path, top.filesystem), i.size, i.mtime_ns) for i in found)


def find_inputs(
    arguments: Iterable[str], is_output: Callable[[Location], bool], on_error: Callable[[str], None]
) -> list[Input]:
    """Each file once, in file-name order. A mistyped argument fails now, before hours of work."""
    inputs: dict[Location, Input] = {}
    for argument in arguments:
        top = locate(argument)
        try:
            found = list(_on_disk(top) if top.is_local else _on_s3(top))
        except FileNotFoundError:
            raise InputError(f"{argument}: no such file. Check the path.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"cannot list {argument} ({error}). Check the path and your access.") from None
        found = [item for item in found if isinstance(item, InputError) or not is_output(item.location)]
        if not found:
            raise InputError(f"{argument} holds no files to link. Check the path.")
        for item in found:
            if isinstance(item, InputError):
                on_error(str(item))
            else:
                inputs[item.location] = item
    return sorted(inputs.values(), key=lambda item: (item.location.name, str(item.location)))
