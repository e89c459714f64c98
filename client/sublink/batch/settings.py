"""The linker's flags, in a form that means the same in another folder or on another machine."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sublink.bundle import digest
from sublink.options import Options
from sublink_kb.cache import cache_folder, make_once
from sublink_kb.expression import parse

_MAX_CARRIED_BYTES = 64 << 20
_SECRET = ("tls_key",)  # never copied to another machine
_DESCRIBED = {"kb", "models", "overrides", *Options.__optional_keys__}  # and not headers, which hold tokens


@dataclass(frozen=True, slots=True)
class _Carried:
    """A file with its content."""

    path: Path
    content: bytes

    def local(self) -> Path:
        """The file itself where it can be seen, so that messages name it, and else a copy in the cache."""
        if _content(self.path) == self.content:
            return self.path
        copy = cache_folder() / "carried" / digest(self.content) / self.path.name
        return make_once(copy, lambda draft: draft.write_bytes(self.content))


def _content(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_CARRIED_BYTES + 1)
    except OSError:
        return None  # a folder, or a mistake that the linker will explain
    return content if len(content) <= _MAX_CARRIED_BYTES else None


def _packed(name: str, value: object) -> object:
    if name == "subset" and isinstance(value, str):
        return parse(value)  # holds the lines of its files
    if isinstance(value, Path):
        content = None if name in _SECRET else _content(value)
        return value.absolute() if content is None else _Carried(value.absolute(), content)
    return value


def pack(flags: dict[str, Any]) -> dict[str, Any]:
    """Read the files that the flags name, once, so that editing one does not upset a run of days."""
    return {name: _packed(name, value) for name, value in flags.items()}


def unpack(packed: dict[str, Any]) -> dict[str, Any]:
    """The flags as `pack` got them."""
    return {name: value.local() if isinstance(value, _Carried) else value for name, value in packed.items()}


def describe(flags: dict[str, Any]) -> str:
    shown = {name: value for name, value in flags.items() if value and name in _DESCRIBED}
    if "topics" in flags:
        shown |= {"topics": True} | {name.replace("_", "-"): value for name, value in flags["topics"].items()}
    given = (
        f"--{name}" if value is True else f"--{name} {shlex.quote(str(value))}"
        for name, value in shown.items()
        if value is not None
    )
    return " ".join(given) or "no flags"
