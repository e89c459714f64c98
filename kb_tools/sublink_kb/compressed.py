"""The index of a large KB: two dimensions in four bits, in inverted lists that FAISS scans with SIMD.

A misspelled or reworded mention is not close to any cluster of names, so an index that looks at a hundredth
of them misses a fifth of the nearest. This one is cheap enough to look at a third, and what it finds is then
ranked by the full vectors. Its centroids are whole numbers, so its answers too are the same in any batch.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublink_kb.columns import Mask
from sublink_kb.row_reader import RowReader
from sublink_kb.vectors import Codes, Floats, cosines

FILE = "names.pq.faiss"
_SHARE, _FEWEST, _MOST = 1 / 3, 250_000, 2_100_000  # a search scans this share of the names, within these
# Where that is over a million, a tenth of the scan comes first. A name as close as this is seldom beaten.
_LONG_SCAN, _CLOSE = 1_000_000, 0.8
_SHORTLIST = 64
_SAMPLE_PER_LIST = 40  # FAISS warns of fewer
_CHUNK = 1 << 15
_GROUPED_BY_LIST = 12  # left to itself, FAISS picks its way of scanning by the batch


def _trained(codes: Codes) -> Any:
    import faiss

    count, dimension = codes.shape
    lists = int(2 * count**0.5)
    sample = codes[:: max(1, count // (lists * _SAMPLE_PER_LIST))].astype(np.float32)
    clustering = faiss.Kmeans(dimension, lists, niter=6, spherical=True)
    clustering.train(sample)
    centres = faiss.IndexFlatIP(dimension)
    centres.add(np.rint(1024 * clustering.centroids))
    parts = dimension if dimension % 2 else dimension // 2
    index = faiss.IndexIVFPQFastScan(centres, dimension, lists, parts, 4, faiss.METRIC_INNER_PRODUCT)
    index.train(sample)
    faiss.copy_array_to_vector(np.rint(faiss.vector_to_array(index.pq.centroids)), index.pq.centroids)
    index.implem = _GROUPED_BY_LIST
    return index


def write_index(codes: Codes, path: Path, track: Callable[[range], Iterable[int]] = iter) -> None:
    import faiss

    index = _trained(codes)
    for start in track(range(0, len(codes), _CHUNK)):
        index.add(codes[start : start + _CHUNK].astype(np.float32))
    with path.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


def read_index(path: Path) -> Any:
    import faiss

    with path.open("rb") as file:
        return faiss.read_index(faiss.PyCallbackIOReader(file.read))


class CompressedSearch:
    """Among the marked `names`. The more of the index a subset hides, the more of it is scanned."""

    def __init__(self, index: Any, codes: RowReader, names: Mask, share: float | None = None) -> None:
        import faiss

        self._index, self._codes, self._bitmap = index, codes, np.packbits(names, bitorder="little")
        self._selector = None if names.all() else faiss.IDSelectorBitmap(self._bitmap)
        share = share or min(max(_SHARE * len(names), _FEWEST), _MOST) / int(np.count_nonzero(names))
        self._probes = min(index.nlist, int(share * index.nlist) + 1)
        self._in_two = self._probes / index.nlist * len(names) > _LONG_SCAN
        self.bytes = self._bitmap.nbytes

    def search(self, queries: Floats, k: int) -> NDArray[np.int64]:
        if not self._in_two:
            return self._scan(queries, k, self._probes)
        rows = self._scan(queries, k, self._probes // 10 + 1)
        far = (rows[:, -1] < 0) | (cosines(queries.astype(np.int8), self._codes[rows[:, :1]])[:, 0] < _CLOSE)
        if far.any():
            rows[far] = self._scan(queries[far], k, self._probes)
        return rows

    def _scan(self, queries: Floats, k: int, probes: int) -> NDArray[np.int64]:
        import faiss

        parameters = faiss.SearchParametersIVF(nprobe=probes, sel=self._selector)
        rows = self._index.search(queries, max(_SHORTLIST, 3 * k), params=parameters)[1]
        products = np.einsum("nd,nkd->nk", queries, self._codes[rows].astype(np.float32))
        order = np.lexsort((rows, np.where(rows < 0, np.inf, -products)))
        return np.take_along_axis(rows, order[:, :k], 1)
