"""Nearest names by FAISS, in a whole KB or inside a subset."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublink_kb.bounded import BoundedCache
from sublink_kb.cache import make_once
from sublink_kb.columns import Rows, load
from sublink_kb.compressed import FILE, CompressedSearch, read_index, write_index
from sublink_kb.errors import InputError
from sublink_kb.indexing import EXACT_NAMES
from sublink_kb.row_reader import RowReader
from sublink_kb.subset import Subset
from sublink_kb.vectors import Codes, Floats, cosines, to_codes

_CACHE_BYTES = 192 << 20
Found = NDArray[np.int64]


class ExactSearch:
    """The `codes` of some `rows`, in a flat index: it cannot miss one, nor return any other."""

    def __init__(self, codes: Codes, rows: Found) -> None:
        import faiss

        # Newer FAISS multiplies matrices only from 1,000 queries on. For 50, that is six times faster too.
        faiss.cvar.distance_compute_blas_threshold = min(faiss.cvar.distance_compute_blas_threshold, 512)
        self._rows, self._index = np.append(rows, -1), faiss.IndexFlatIP(codes.shape[1])
        self._index.add(codes.astype(np.float32))
        self.bytes = len(rows) * (4 * codes.shape[1] + 8)

    def search(self, queries: Floats, k: int) -> Found:
        found: Found = self._index.search(queries, k)[1]
        return self._rows[found]  # FAISS pads with -1, which picks the -1 at the end


class DenseIndex:
    """The vectors in `folder`. `concepts` gives each name's row in the KB, or -1 where the KB lacks it."""

    def __init__(self, folder: Path, concepts: Rows) -> None:
        self._folder, self.concepts = folder, concepts
        self._searches = BoundedCache[ExactSearch | CompressedSearch](
            _CACHE_BYTES, lambda search: search.bytes
        )
        try:
            self.codes: Codes = load(folder / "names", "codes")
            self._rows = RowReader(folder / "names.codes.npy", self.codes)
            self.scale = float(load(folder / "names", "scale")[0])
        except (OSError, ValueError, EOFError):
            raise self._damaged() from None

    def _damaged(self) -> InputError:
        return InputError(
            f"the vectors in {self._folder} are damaged. Delete that folder to have them made again."
        )

    @cached_property
    def _compressed(self) -> Any:
        path = make_once(self._folder / FILE, lambda draft: write_index(self.codes, draft))
        try:
            return read_index(path)
        except (OSError, RuntimeError):
            raise self._damaged() from None

    def _prepare(self, subset: Subset | None) -> ExactSearch | CompressedSearch:
        names = self.concepts >= 0
        if subset is not None:
            names &= subset.mask[self.concepts]
        if np.count_nonzero(names) <= EXACT_NAMES:
            return ExactSearch(self._rows[np.flatnonzero(names)], np.flatnonzero(names))
        return CompressedSearch(self._compressed, self._rows, names)

    def search(
        self, vectors: Floats, k: int, subset: Subset | None = None
    ) -> tuple[Found, NDArray[np.float64]]:
        """The rows of each vector's k nearest names, padded with -1, and their cosines."""
        import faiss

        faiss.omp_set_num_threads(1)  # for this thread alone: callers spread their batches over the cores
        queries = to_codes(vectors, self.scale)
        search = self._searches.get(None if subset is None else subset.id, lambda: self._prepare(subset))
        rows = search.search(queries.astype(np.float32), k)
        return rows, cosines(queries, self._rows[rows])
