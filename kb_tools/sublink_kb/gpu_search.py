"""Nearest names on a GPU, by faiss-gpu.

Its indexes ignore id selectors without a word. So none is used: a subset's vectors are gathered into a flat
index of their own, which has nothing else to return. A GPU searches even a whole KB so, exactly.
"""

import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublink_kb.bounded import BoundedCache
from sublink_kb.columns import Rows
from sublink_kb.dense import DenseIndex, Found
from sublink_kb.errors import SublinkError
from sublink_kb.subset import Subset
from sublink_kb.vectors import Codes, Floats, cosines, to_codes

MAX_K = 2048  # faiss-gpu's limit
_SPARE = 20  # more neighbours than were asked for, so that ties at the cut are broken here
_CHUNK = 1 << 18
_CACHE_BYTES = 2 << 30
_SCRATCH_BYTES = 512 << 20
_LOCK = threading.RLock()  # FAISS's GPU resources are not thread-safe, even to search or to free an index


def has_gpu() -> bool:
    import faiss

    return hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus() > 0


@cache
def _resources() -> Any:
    import faiss

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(_SCRATCH_BYTES)
    return resources


def gpu_flat_index(dimension: int) -> Any:
    import faiss

    config = faiss.GpuIndexFlatConfig()
    config.useFloat16 = True  # it holds int8 codes exactly, and FAISS sums the products in fp32
    with _LOCK:
        return faiss.GpuIndexFlatIP(_resources(), dimension, config)


class GatheredSearch:
    """Some rows' vectors in `index`, an empty flat one. Of names that are as near, the first row wins."""

    def __init__(self, codes: Codes, rows: Found, index: Any) -> None:
        self._rows, self._index = np.append(rows, -1), index
        self.bytes = 2 * len(rows) * codes.shape[1]
        with _LOCK:
            for start in range(0, len(rows), _CHUNK):
                index.add(codes[rows[start : start + _CHUNK]].astype(np.float32))

    def __len__(self) -> int:
        return len(self._rows) - 1

    def __del__(self) -> None:
        with _LOCK:
            self._index = None

    def search(self, queries: Floats, k: int) -> Found:
        if not (len(queries) and self.bytes):
            return np.full((len(queries), k), -1)
        with _LOCK:
            products, found = self._index.search(queries, min(k + _SPARE, MAX_K))
        order = np.lexsort((found, -products))[:, :k]
        rows: Found = self._rows[np.take_along_axis(found, order, 1)]  # a padding -1 picks the -1 at the end
        return rows


def _failure(error: RuntimeError, names: int) -> SublinkError:
    cause, instead = " ".join(str(error).split()), "or install faiss-cpu in place of faiss-gpu."
    if "out of memory" in cause:
        return SublinkError(f"the GPU cannot hold {names:,} names ({cause}). Free its memory, {instead}")
    return SublinkError(f"FAISS cannot use the GPU ({cause}). Check the driver with nvidia-smi, {instead}")


class GpuIndex(DenseIndex):
    def __init__(self, folder: Path, concepts: Rows) -> None:
        super().__init__(folder, concepts)
        self._gathered = BoundedCache[GatheredSearch](_CACHE_BYTES, lambda search: search.bytes)

    def _gather(self, subset: Subset | None) -> GatheredSearch:
        names = self.concepts >= 0
        if subset is not None:
            names &= subset.mask[self.concepts]
        try:
            return GatheredSearch(self.codes, np.flatnonzero(names), gpu_flat_index(self.codes.shape[1]))
        except RuntimeError as error:
            raise _failure(error, int(np.count_nonzero(names))) from None

    def search(
        self, vectors: Floats, k: int, subset: Subset | None = None
    ) -> tuple[Found, NDArray[np.float64]]:
        if k > MAX_K:
            return super().search(vectors, k, subset)
        queries = to_codes(vectors, self.scale)
        search = self._gathered.get(None if subset is None else subset.id, lambda: self._gather(subset))
        try:
            rows = search.search(queries.astype(np.float32), k)
        except RuntimeError as error:
            raise _failure(error, len(search)) from None
        return rows, cosines(queries, self.codes[rows])
