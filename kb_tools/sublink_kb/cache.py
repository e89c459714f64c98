"""The user's cache, and writing files and folders so that they appear whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from sublink_kb.errors import SublinkError


def cache_folder() -> Path:
    return Path(os.environ.get("SUBLINK_CACHE") or user_cache_path("sublink", appauthor=False))


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(draft: Path) -> None:
    """Or a power cut could keep the rename and lose the content."""
    for file in draft.rglob("*") if draft.is_dir() else [draft]:
        with suppress(OSError), file.open("rb+") as stream:
            os.fsync(stream.fileno())


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(target, "lock")):
            yield
    except OSError as error:
        fix = "set SUBLINK_CACHE to" if target.is_relative_to(cache_folder().absolute()) else "choose"
        raise SublinkError(
            f"cannot write {target}: {error.strerror or error}. "
            f"Make room, or {fix} a folder that you may write to."
        ) from error


def _restore(target: Path) -> None:
    if _beside(target, "old").exists() and not target.exists():
        _beside(target, "old").rename(target)


def recover(target: Path) -> None:
    """Bring back a folder that a process had moved aside, to replace it, at the moment it was killed."""
    target = target.resolve()
    if not target.exists() and _beside(target, "old").exists():
        with _locked(target):
            _restore(target)


def _publish(target: Path, make: Callable[[Path], object]) -> None:
    draft, old = _beside(target, "draft"), _beside(target, "old")
    _restore(target)
    for leftover in (draft, old):  # under the lock, these can only be a dead process's
        _remove(leftover)
    try:
        make(draft)
        _flush(draft)
        if target.is_dir():
            target.rename(old)
        draft.replace(target)
    finally:
        _restore(target)
        _remove(draft)
    _remove(old)


def publish(target: Path, make: Callable[[Path], object]) -> None:
    """Have `make` write a file or folder under another name, then put it in the place of `target`."""
    target = Path(os.path.abspath(target))  # noqa: PTH100 (resolve() would follow a link)
    with _locked(target):
        _publish(target, make)


def make_once(target: Path, make: Callable[[Path], object]) -> Path:
    """Publish `target` unless it exists. Of several processes, one makes it while the others wait."""
    if not target.exists():
        with _locked(target.absolute()):
            if not target.exists():
                _publish(target, make)
    return target
