"""The memory-mapped columns that a compiled KB is made of. Each is a few `.npy` files with one stem."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import marisa_trie
import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]
Mask = NDArray[np.bool_]


def load(stem: Path, part: str) -> NDArray[Any]:
    # A plain view of the map: indexing a np.memmap is several times slower.
    return np.asarray(np.load(f"{stem}.{part}.npy", mmap_mode="r"))


def save(stem: Path, **parts: NDArray[Any]) -> None:
    for part, values in parts.items():
        np.save(f"{stem}.{part}.npy", values)


def _offsets(owners: NDArray[Any], count: int) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))]).astype(np.int64)


class Strings:
    """A list of strings."""

    def __init__(self, stem: Path) -> None:
        self._bytes, self._offsets = load(stem, "bytes").data, load(stem, "offsets")

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> str:
        return str(self._bytes[self._offsets[row] : self._offsets[row + 1]], "utf-8")

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), 4096):
            for start, end in pairwise(self._offsets[first : first + 4097].tolist()):
                yield str(self._bytes[start:end], "utf-8")

    @staticmethod
    def write(stem: Path, strings: Iterable[str]) -> None:
        blob, offsets = bytearray(), array("q", [0])
        for string in strings:
            blob += string.encode()
            offsets.append(len(blob))
        save(stem, bytes=np.frombuffer(blob, np.uint8), offsets=np.asarray(offsets))


class Lists:
    """A list of integers for each row."""

    def __init__(self, stem: Path) -> None:
        self.values: Rows = load(stem, "values")
        self.offsets: NDArray[np.int64] = load(stem, "offsets")

    def __getitem__(self, row: int) -> list[int]:
        return self.values[self.offsets[row] : self.offsets[row + 1]].tolist()  # type: ignore[no-any-return]

    def owners(self) -> Rows:
        """The row that each of `values` belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    def holding(self, wanted: Mask) -> Mask:
        """The rows that hold a value which `wanted` marks."""
        found = np.zeros(len(self.offsets) - 1, bool)
        found[self.owners()[wanted[self.values]]] = True
        return found

    @staticmethod
    def write(stem: Path, lists: Iterable[Iterable[int]]) -> None:
        values, offsets = array("i"), array("q", [0])
        for items in lists:
            values.extend(items)
            offsets.append(len(values))
        save(stem, values=np.asarray(values), offsets=np.asarray(offsets))


class Lookup:
    """A map from a string to the integers filed under it."""

    def __init__(self, stem: Path) -> None:
        self._buffer = load(stem, "trie")
        self.trie = marisa_trie.Trie().map(self._buffer)
        self._lists = Lists(stem)

    def __getitem__(self, key: str) -> list[int]:
        slot = self.trie.get(key)
        return [] if slot is None else self._lists[slot]

    @staticmethod
    def write(stem: Path, keys: Sequence[str], values: Rows) -> None:
        trie = marisa_trie.Trie(keys, num_tries=1)  # one level is larger, but twice as fast to build and ask
        slots = np.fromiter(map(trie.key_id, keys), np.int32, len(keys))
        save(
            stem,
            trie=np.frombuffer(trie.tobytes(), np.uint8),
            values=values[np.argsort(slots, kind="stable")],
            offsets=_offsets(slots, len(trie)),
        )


class Labels:
    """A few strings for each row, from a vocabulary that is small beside the KB."""

    def __init__(self, stem: Path) -> None:
        self._vocabulary, self._lists = Strings(stem.with_name(f"{stem.name}-vocabulary")), Lists(stem)
        self.offsets = self._lists.offsets

    def __getitem__(self, row: int) -> tuple[str, ...]:
        return tuple(self._vocabulary[label] for label in self._lists[row])

    def vocabulary(self) -> list[str]:
        return list(self._vocabulary)

    def counts(self) -> dict[str, int]:
        """How many rows have each label."""
        counts = np.bincount(self._lists.values, minlength=len(self._vocabulary))
        return dict(zip(self.vocabulary(), counts.tolist(), strict=True))

    def holding(self, wanted: Sequence[bool]) -> Mask:
        """The rows with a label that `wanted` marks, in the order of `vocabulary()`."""
        return self._lists.holding(np.array(wanted, bool))

    @staticmethod
    def write(stem: Path, labels: Iterable[Iterable[str]]) -> None:
        numbers: dict[str, int] = {}
        Lists.write(
            stem,
            ([numbers.setdefault(label, len(numbers)) for label in row] if row else () for row in labels),
        )
        Strings.write(stem.with_name(f"{stem.name}-vocabulary"), numbers)
