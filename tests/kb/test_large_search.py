import numpy as np
import pytest

from sublink_kb import compressed, dense, indexing, row_reader
from sublink_kb.subset import Subset
from sublink_kb.vectors import Encoder, to_codes

COUNT, EXACT = 20_000, 1_000


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    """Names in clusters of near-duplicates, under the limits that make a KB count as large."""
    random = np.random.default_rng(0)
    vectors = unit(random.normal(size=(500, 32)).repeat(40, 0) + 0.5 * random.normal(size=(COUNT, 32)))
    folder = tmp_path_factory.mktemp("large") / "vectors"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexing, "EXACT_NAMES", EXACT)
        patch.setattr(dense, "EXACT_NAMES", EXACT)
        patch.setattr(compressed, "_FEWEST", 0)
        patch.setattr(row_reader, "MAPPED_BYTES", 0)
        encoder = Encoder("test", lambda names: vectors[list(map(int, names))])
        indexing.write_vectors(list(map(str, range(COUNT))), encoder, folder)
        queries = unit(vectors[::67] + 0.1 * random.normal(size=vectors[::67].shape))
        yield dense.DenseIndex(folder, np.arange(COUNT, dtype=np.int32)), queries


@pytest.mark.parametrize(("share", "recall"), [(1, 0.97), (0.5, 0.97), (0.1, 0.97), (0.01, 1)])
def test_search_agrees_with_exact_search_however_narrow_the_subset(clustered, share, recall):
    index, queries = clustered
    mask = (np.random.default_rng(1).random(500) < share).repeat(40)
    rows, cosines = index.search(queries, 5, Subset(mask, str(share)))
    asked, codes = to_codes(queries, index.scale).astype(float), index.codes.astype(float)
    products = np.where(mask, asked @ codes.T, -np.inf)
    assert mask[rows].all()
    assert np.mean(products[np.arange(len(rows)), rows[:, 0]] == products.max(axis=1)) >= recall
    assert cosines[:, 0] == pytest.approx((unit(asked) * unit(codes[rows[:, 0]])).sum(axis=1), abs=1e-5)


def test_exact_search_breaks_ties_the_same_way_in_any_batch():
    codes = np.random.default_rng(0).integers(-1, 2, (5000, 128), np.int8)[np.arange(5000) % 100]
    search, queries = dense.ExactSearch(codes, np.arange(5000)), codes[:40].astype(np.float32)
    assert search.search(queries, 12).tolist() == [search.search(q[None], 12)[0].tolist() for q in queries]


def test_a_search_does_not_depend_on_its_batch(clustered):
    index, queries = clustered
    alone = [index.search(query[None], 12)[0][0].tolist() for query in queries[:50]]
    assert index.search(queries, 12)[0][:50].tolist() == alone


def test_a_long_scan_stops_early_only_for_a_name_that_is_close(clustered, monkeypatch):
    index, near = clustered
    far = unit(np.random.default_rng(2).normal(size=(40, 32)))
    queries, everything = to_codes(np.concatenate([near, far]), index.scale).astype("f"), np.ones(COUNT, bool)
    whole = compressed.CompressedSearch(index._compressed, index._rows, everything).search(queries, 5)
    monkeypatch.setattr(compressed, "_LONG_SCAN", 0)
    search = compressed.CompressedSearch(index._compressed, index._rows, everything)
    rows = search.search(queries, 5)
    assert rows[len(near) :].tolist() == whole[len(near) :].tolist()
    assert np.mean(rows[:, 0] == whole[:, 0]) >= 0.97
    assert rows[-60:].tolist() == [search.search(query[None], 5)[0].tolist() for query in queries[-60:]]
