"""Opening a KB: a compiled folder as it is, or a vocabulary's file, which is compiled into the cache once."""

import hashlib
from pathlib import Path

from sublink_kb.cache import cache_folder, make_once, recover
from sublink_kb.errors import InputError
from sublink_kb.indexing import Track, untracked
from sublink_kb.store import FORMAT, KB


def _digest(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise InputError(f"the KB {path} is a stream, which can be read once. Compile it: sublink kb build")
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"cannot read the KB {path}: {error.strerror}. Check the path.") from None


def open_kb(path: Path, track: Track = untracked) -> KB:
    """The cache knows a file by its content, whatever its name or date."""
    recover(path)
    if path.is_dir():
        return KB(path)
    digest = _digest(path)

    def make(folder: Path) -> None:
        from sublink_kb.compile import write_kb
        from sublink_kb.readers import read_concepts

        write_kb(track(read_concepts([path]), None, f"Compiling {path.name}"), folder, path.name)
        if _digest(path) != digest:
            raise InputError(f"{path} changed while it was read. Run the command again.")

    return KB(make_once(cache_folder() / "kb" / f"{digest}-{FORMAT}", make))
