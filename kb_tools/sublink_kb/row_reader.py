"""Scattered rows of a large array on disk."""

import os
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sublink_kb.vectors import Codes

MAPPED_BYTES = 256 << 20


class RowReader:
    """A touched row of a map brings some 500 others into memory. So a large file's are read one by one."""

    def __init__(self, path: Path, mapped: Codes) -> None:
        self._mapped, self._file = mapped, None
        if mapped.nbytes > MAPPED_BYTES and hasattr(os, "pread"):
            self._file = os.open(path, os.O_RDONLY)
            self._header = os.fstat(self._file).st_size - mapped.nbytes
            weakref.finalize(self, os.close, self._file)

    def __getitem__(self, rows: NDArray[np.int64]) -> Codes:
        if self._file is None:
            return self._mapped[rows]
        count, width = self._mapped.shape
        offsets = self._header + rows.ravel() % count * width
        data = b"".join([os.pread(self._file, width, offset) for offset in offsets.tolist()])
        return np.frombuffer(data, np.int8).reshape(*rows.shape, width)
