"""A place on a local disk or on S3, in a form that can be sent to a worker."""

import io
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO

from pyarrow import fs

from sublink_kb.errors import InputError, UsageError

_S3 = "s3://"
_S3_READ_BYTES = 4 << 20  # each read is a request


@dataclass(frozen=True, slots=True)
class Location:
    path: str  # absolute, with forward slashes; on S3, the bucket and the key
    filesystem: fs.FileSystem = field(compare=False)

    def __str__(self) -> str:
        printable = os.fsencode(self.path).decode(errors="backslashreplace")
        return printable if self.is_local else _S3 + printable

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.path.rstrip('/')}/{name}", self.filesystem)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    def open(self) -> IO[bytes]:
        if self.is_local:
            return Path(self.path).open("rb")
        return io.BufferedReader(self.filesystem.open_input_file(self.path), _S3_READ_BYTES)

    def read(self) -> bytes | None:
        try:
            with self.open() as file:
                return file.read()
        except FileNotFoundError:
            return None

    def write(self, content: bytes) -> None:
        with self.filesystem.open_output_stream(self.path, compression=None) as out:
            out.write(content)

    def listing(self, *, recursive: bool = False) -> list[fs.FileInfo]:
        found = self.filesystem.get_file_info(
            fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        )
        return [info for info in found if info.is_file]

    def move_to(self, target: "Location") -> None:
        """`target` changes in one step: a rename on a disk, a copy inside the bucket on S3."""
        if self.is_local:
            with Path(self.path).open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave the new name on half a file
        self.filesystem.move(self.path, target.path)

    def remove(self) -> None:
        kind = self.filesystem.get_file_info(self.path).type
        if kind == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path)
        elif kind == fs.FileType.File:
            self.filesystem.delete_file(self.path)


@cache
def _s3(bucket: str) -> fs.S3FileSystem:
    """The endpoint and region travel to the workers with it. Keys do not: each machine finds its own."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    try:
        region = region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot find {_S3}{bucket} ({error}). Check its name, or set AWS_REGION.") from None
    return fs.S3FileSystem(region=region, endpoint_override=endpoint, connect_timeout=10, request_timeout=60)


def locate(address: str) -> Location:
    if address.startswith(_S3) and (path := address.removeprefix(_S3).strip("/")):
        return Location(path, _s3(path.partition("/")[0]))
    if "://" in address or address in ("", "-"):
        raise UsageError(f'a batch cannot use "{address}". Give a path, or s3://BUCKET/KEY.')
    # The folder is resolved but not the name, which a link may give to a file that is called otherwise.
    local = Path(address).absolute()
    local = local.resolve() if os.path.isdir(local) else local.parent.resolve() / local.name  # noqa: PTH112
    return Location(local.as_posix(), fs.LocalFileSystem())
