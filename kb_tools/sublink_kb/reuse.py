"""Taking names' vectors from KBs that have them already."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sublink_kb.columns import Mask, Strings, load
from sublink_kb.vectors import Codes, to_codes

_CHUNK = 1 << 16


def _hashes(names: Strings | Sequence[str]) -> NDArray[np.int64]:
    """Eight bytes a name, where a dictionary of UMLS's would take a gigabyte."""
    return np.fromiter(map(hash, names), np.int64, len(names))


class Donor:
    """A KB's names, and the folder of their vectors."""

    def __init__(self, names: Strings, folder: Path) -> None:
        self._names = names
        self._codes: Codes = load(folder / "names", "codes")
        self.scale, self.dimension = float(load(folder / "names", "scale")[0]), self._codes.shape[1]

    def give(self, names: Strings | Sequence[str], codes: Codes, scale: float, missing: Mask) -> None:
        """Fill in the codes of the `missing` names that it has, and unmark them."""
        own, wanted = _hashes(self._names), _hashes(names)
        order = np.argsort(own, kind="stable")
        source = order[np.minimum(np.searchsorted(own[order], wanted), len(own) - 1)]
        rows = np.flatnonzero(missing & (own[source] == wanted))
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            given = self._codes[source[chunk]]
            codes[chunk] = (
                given if scale == self.scale else to_codes(given.astype(np.float32), scale / self.scale)
            )
        missing[rows] = False
