"""FAISS's flat index has one interface on a CPU and a GPU, so all but the kernels is tested anywhere."""

from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest

from sublink_kb import gpu_search
from sublink_kb.columns import save
from sublink_kb.errors import SublinkError
from sublink_kb.gpu_search import GpuIndex
from sublink_kb.subset import Subset

NAMES, CONCEPTS, SCALE = 5000, 1000, 100.0
CODES = np.random.default_rng(0).integers(-127, 128, (NAMES, 32), np.int8)
CODES[4000:4016] = CODES[7]  # one name that many concepts share
CONCEPT_OF = np.where(np.arange(NAMES) % 50 == 49, -1, np.arange(NAMES) % CONCEPTS).astype(np.int32)
QUERIES = CODES[:60].astype(np.float32) / SCALE


@pytest.fixture
def index(device, tmp_path, monkeypatch):
    if device == "cpu":
        monkeypatch.setattr(gpu_search, "gpu_flat_index", faiss.IndexFlatIP)
    elif not gpu_search.has_gpu():
        pytest.skip("needs faiss-gpu")
    save(tmp_path / "names", codes=CODES, scale=np.array([SCALE]))
    return GpuIndex(tmp_path, CONCEPT_OF)


def subset_of(concepts):
    return Subset(np.isin(np.arange(CONCEPTS), concepts), str(concepts))


def nearest(concepts, k):
    rows = np.flatnonzero(np.isin(CONCEPT_OF, concepts))
    products = CODES[:60].astype(int) @ CODES[rows].astype(int).T
    return rows[np.argsort(-products, kind="stable")[:, :k]]


@pytest.mark.parametrize("concepts", [range(CONCEPTS), range(0, CONCEPTS, 2), range(500, 510)])
def test_the_nearest_names_of_the_subset_come_and_ties_go_to_the_first(index, concepts):
    assert index.search(QUERIES, 12, subset_of(concepts))[0].tolist() == nearest(concepts, 12).tolist()


def test_a_subset_of_too_few_names_is_padded_and_never_filled_from_outside(index):
    rows, _ = index.search(QUERIES, 12, subset_of([3]))
    assert rows[:, :5].tolist() == nearest([3], 5).tolist()
    assert (rows[:, 5:] == -1).all()


def test_a_subset_without_names_finds_nothing(index):
    assert (index.search(QUERIES, 4, subset_of([49]))[0] == -1).all()


def test_more_neighbours_than_a_gpu_gives(index):
    rows, cosines = index.search(QUERIES[:1], 3000)
    assert len(set(rows[0].tolist()) - {-1}) == 3000
    assert cosines[0, 0] == pytest.approx(1)


def test_threads_search_their_own_subsets_while_others_are_evicted(index):
    index._gathered._max_bytes = 1
    subsets = [range(start, start + 40) for start in range(0, 960, 40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda s: index.search(QUERIES, 5, subset_of(s))[0].tolist(), subsets))
    assert found == [nearest(subset, 5).tolist() for subset in subsets]


@pytest.mark.parametrize(
    ("cause", "advice"),
    [("cudaMalloc error out of memory [2]", "Free its memory"), ("no kernel image is available", "driver")],
)
def test_only_a_lack_of_memory_is_reported_as_one(index, monkeypatch, cause, advice):
    def fail(_):
        raise RuntimeError(cause)

    monkeypatch.setattr(gpu_search, "gpu_flat_index", fail)
    with pytest.raises(SublinkError, match=advice) as caught:
        index.search(QUERIES, 4)
    assert cause in str(caught.value)
