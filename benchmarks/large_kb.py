"""A KB of UMLS's size: building, opening, linking, and how often its search agrees with exact search.

python -m benchmarks.large_kb DATA        (for Linux; needs 3 GB of disk under --work)
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import typer
from numpy.typing import NDArray

from benchmarks.near_duplicates import write_vocabulary
from sublink import Linker, read
from sublink_kb.compressed import CompressedSearch
from sublink_kb.indexing import EXACT_NAMES
from sublink_kb.keys import fold
from sublink_kb.vectors import Codes, Floats, to_codes

TEXT = "Indomethacin induced a sudden renal toxic reaction."  # needs the dense search too
CORPORA = ("bc5cdr/CDR_DevelopmentSet.PubTator.txt", "biored/dev.pubtator")
SUBSETS = (None, "type:Organism", "type:Disease", "tree:C14")
_NEIGHBOURS, _CHUNK = 12, 8192


def run(title: str, *arguments: str | Path) -> float:
    """A `sublink` command in a process of its own. Peak memory counts the mapped files that it touched."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "sublink", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{title} failed.")
    seconds = time.perf_counter() - start
    print(f"| {title} | {seconds:.2f} | {usage.ru_maxrss * 1024 / 1e9:.2f} |", flush=True)
    return seconds


def time_linking(kb: Path, abstracts: Path, count: int) -> None:
    subprocess.run([sys.executable, "-m", "sublink", "link", "--text", TEXT, "-o", os.devnull], check=True)
    rates = []
    for name, chosen in (("MeSH", ()), ("the large KB", ("--kb", str(kb)))):
        link = ("link", *chosen, "-o", os.devnull)
        start = run(f"Start, open {name}, link a sentence", *link, "--text", TEXT)
        rates.append(count / (run(f"Link {count:,} abstracts to {name}", *link, abstracts) - start))
    print(f"\nAbstracts a second: {rates[0]:.1f} with MeSH, {rates[1]:.1f} with the large KB", end="")
    print(f" ({rates[1] / rates[0]:.0%}).", flush=True)


def best_products(queries: Floats, codes: Codes, rows: NDArray[np.int64]) -> Floats:
    """Exact search, by brute force: the inner product of each query with its nearest of these rows."""
    best = np.full(len(queries), -np.inf, np.float32)
    for start in range(0, len(rows), _CHUNK):
        products = queries @ codes[rows[start : start + _CHUNK]].astype(np.float32).T
        best = np.maximum(best, products.max(axis=1))
    return best


def batched(vectors: Floats) -> list[Floats]:
    """About as many as a batch of abstracts brings."""
    return np.array_split(vectors, len(vectors) // 50 + 1)


def agreement(linker: Linker, data: Path, count: int) -> None:
    """A search agrees if it finds the nearest name, or one that ties with it."""
    kb, index = linker._kb, linker._view.names
    texts = (a.text for corpus in CORPORA for document in read(data / corpus) for a in document.annotations)
    mentions = [text for text in dict.fromkeys(map(fold, texts)) if text and not kb.find_names(text)]
    vectors = linker._backend.embed(mentions[:: -(-len(mentions) // count)])
    queries = to_codes(vectors, index.scale).astype(np.float32)

    def report(title: str, found: NDArray[np.int64], best: Floats, start: float) -> None:
        milliseconds = 1000 * (time.perf_counter() - start) / len(queries)
        products = np.einsum("nd,nd->n", queries, index.codes[found[:, 0]].astype(np.float32))
        print(f"| {title} | {np.mean(products >= best):.1%} | {milliseconds:.2f} |", flush=True)

    print(f"\n| {len(queries):,} mentions with no exact match | Agrees | ms a mention |\n|---|--:|--:|")
    for expression in SUBSETS:
        subset = linker._plan({"subset": expression}).mode.subset
        rows = np.arange(len(kb.names)) if subset is None else np.flatnonzero(subset.mask[kb.concept_of_name])
        best = best_products(queries, index.codes, rows)
        index.search(vectors[:1], _NEIGHBOURS, subset)
        start, how = time.perf_counter(), "exact" if len(rows) <= EXACT_NAMES else "compressed"
        found = np.concatenate([index.search(batch, _NEIGHBOURS, subset)[0] for batch in batched(vectors)])
        report(f"{expression or 'whole KB'}: {len(rows):,} names, {how}", found, best, start)
        if subset is None and how == "compressed":
            for share in (0.15, 0.2, 0.3, 0.4):
                search = CompressedSearch(index._compressed, index._rows, np.ones(len(rows), bool), share)
                start = time.perf_counter()
                found = np.concatenate([search.search(batch, _NEIGHBOURS) for batch in batched(queries)])
                report(f"- if it scanned {share:.0%}", found, best, start)


def main(
    data: Path,
    work: Path = Path("build/large_kb"),
    fraction: int = 1,
    abstracts: int = 3000,
    mentions: int = 2000,
) -> None:
    """--fraction N makes a KB of one Nth the size. A KB that --work holds already is not built again."""
    work.mkdir(parents=True, exist_ok=True)
    kb, vocabulary, texts = work / f"kb-{fraction}", work / "vocabulary.jsonl", work / "abstracts.jsonl"
    print("| Run | Seconds | Peak GB |\n|---|--:|--:|", flush=True)
    if not kb.exists():
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(write_vocabulary, vocabulary, fraction).result()
        run("Build", "kb", "build", vocabulary, "-o", kb)
        vocabulary.unlink()
    documents = [{"text": d.text} for d in islice(read(data / "pubmed/test.jsonl.gz"), abstracts)]
    texts.write_bytes(msgspec.json.Encoder().encode_lines(documents))
    time_linking(kb, texts, len(documents))
    start = time.perf_counter()
    linker = Linker(kb=kb, device="cpu")
    seconds, size = time.perf_counter() - start, sum(file.stat().st_size for file in kb.rglob("*"))
    print(
        f"{len(linker._kb):,} concepts and {len(linker._kb.names):,} names take {size / 1e9:.2f} GB on disk."
    )
    print(f"Linker(kb=...) opens them and the models in {seconds:.2f} seconds.", flush=True)
    agreement(linker, data, mentions)


if __name__ == "__main__":
    typer.run(main)
