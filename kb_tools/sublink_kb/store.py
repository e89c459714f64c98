"""A compiled KB: a versioned folder of memory-mapped columns. A concept is known by its row."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from sublink_kb.columns import Labels, Lists, Lookup, Mask, Rows, Strings, load
from sublink_kb.concept import Concept
from sublink_kb.errors import InputError
from sublink_kb.keys import name_key

FORMAT = 1
MANIFEST = "kb.json"


class Origin(msgspec.Struct, frozen=True):
    """Where a subset that stands alone was cut from."""

    id: str  # of the whole KB
    path: str | None  # None for the starter's
    subset: str
    spotted: bool  # whether the subset asked for concepts that the tagger has no type for


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class KBManifest(_Versioned, frozen=True):
    id: Annotated[str, msgspec.Meta(pattern=r"\A\w+\Z")]  # a digest of the concepts, which names folders
    name: str
    thresholds: dict[str, dict[str, float]] = {}  # by paradigm, then by mode
    origin: Origin | None = None


class KB:
    """Opening one reads almost nothing, and processes that open the same one share its memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / MANIFEST).is_file():
            raise InputError(
                f"{path} is not a compiled KB: it has no {MANIFEST}. Make one with: sublink kb build"
            )
        try:
            content = (path / MANIFEST).read_bytes()
            if (version := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise InputError(f"{path} has KB format {version}, from a newer sublink. Upgrade.")
            self.manifest = msgspec.json.decode(content, type=KBManifest)
            self.ids, self.names = Strings(path / "ids"), Strings(path / "names")
            self.first_name: Rows = load(path / "names", "first")  # its names run up to the next concept's
            self.concept_of_name: Rows = load(path / "names", "concept")
            self.by_id, self.by_name = Lookup(path / "by-id"), Lookup(path / "by-name")
            self.parents = Lists(path / "parents")
            self.types, self.sources = Labels(path / "types"), Labels(path / "sources")
            self.tree_numbers, self.actions = Labels(path / "tree_numbers"), Labels(path / "actions")
            self.alt_ids = Labels(path / "alt_ids")
        except (OSError, ValueError, EOFError, RuntimeError, msgspec.DecodeError) as error:
            raise InputError(
                f"the KB in {path} is damaged ({error}). Delete it, and build it again."
            ) from None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Concept]:
        return map(self.concept, range(len(self)))

    def name(self, row: int) -> str:
        """A concept's preferred name."""
        return self.names[self.first_name[row]]

    def concept(self, row: int) -> Concept:
        name, *synonyms = (self.names[n] for n in range(self.first_name[row], self.first_name[row + 1]))
        return Concept(
            self.ids[row],
            name,
            tuple(synonyms),
            self.types[row],
            tuple(self.ids[parent] for parent in self.parents[row]),
            self.tree_numbers[row],
            self.sources[row],
            self.actions[row],
            self.alt_ids[row],
        )

    def find_id(self, identifier: str) -> int | None:
        """The concept with this id: a CURIE, or its bare part if only one concept has that."""
        rows = self.by_id[identifier] or self.by_id[identifier.upper()]
        return rows[0] if len(rows) == 1 else None

    def find_names(self, text: str) -> list[int]:
        """The rows of `names` that are this text, but for case, punctuation, plurals and spelling."""
        key = name_key(text)
        return self.by_name[key] if key else []

    def descendants(self, rows: list[int]) -> Mask:
        """A mask of these concepts and of all below them. Cycles do no harm."""
        mask = np.zeros(len(self), bool)
        mask[rows] = True
        children, parents = self.parents.owners(), self.parents.values
        while (reached := mask[parents]).any():
            mask[children[reached]] = True
            children, parents = children[~reached], parents[~reached]
        return mask
