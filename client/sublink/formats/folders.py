"""The files that a folder stands for."""

from collections.abc import Iterator
from pathlib import Path

from sublink_kb.errors import InputError


def is_hidden(path: Path) -> bool:
    """Dot files, what Office and Windows leave behind, and the checksums beside PubMed's files."""
    name = path.name.lower()
    return (
        name.startswith((".", "~$"))
        or name.endswith(".md5")
        or name in ("thumbs.db", "desktop.ini", "__macosx")
    )


def files_in(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path | InputError]:
    """A file itself, or all files under a folder in name order. One that cannot be listed is an error."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:  # a link may lead back up
        try:
            children = sorted(path.iterdir(), key=lambda child: child.name)
        except OSError as error:
            yield InputError(
                f"{path}: this folder cannot be listed ({error.strerror}). Check its permissions."
            )
            return
        for child in children:
            if not is_hidden(child):
                yield from files_in(child, above | {real})
