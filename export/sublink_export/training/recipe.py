"""What a run was made from, in a form that can be stored and compared."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from sublink_export.training.settings import Weighted
from sublink_kb.errors import InputError


def model_source(name: str) -> Path | str:
    """A local model is known by its content, and one on the hub by its name."""
    return Path(name) if Path(name).is_dir() else name


def fields_of(recipe: Any) -> dict[str, object]:
    """Those of a dataclass that has a `base` model, or None in its place."""
    given = {item.name: getattr(recipe, item.name) for item in fields(recipe)}
    return given | {"base": recipe.base and model_source(recipe.base)}


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        if not path.is_dir() and path.exists() and not path.is_file():
            raise InputError(f"{path} is a stream, and training reads its input twice. Save it to a file.")
        for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return digest.hexdigest()[:16]


def fingerprint(value: object) -> object:
    """Plain JSON data, in which a file or folder stands as the digest of its content."""
    match value:
        case Path():
            return _digest(value)
        case Weighted(path, weight):
            return [_digest(path), weight]
        case Mapping():
            return {key: fingerprint(item) for key, item in value.items()}
        case list() | tuple():
            return [fingerprint(item) for item in value]
    return value
