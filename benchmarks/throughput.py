"""Abstracts a second, beside the baselines on the same cores. Needs the `export` extra.

python -m benchmarks.throughput DATA
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

from benchmarks.baseline import Baseline, NameSearch, train_tagger
from sublink import Linker, read
from sublink.formats import write

TAGGERS = {"MiniLM": "sentence-transformers/all-MiniLM-L6-v2", "BERT-base": "google-bert/bert-base-uncased"}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(data: Path, work: Path = Path("build/baselines"), every: int = 1) -> None:
    """A tagger that --work lacks is trained into it. With --every N, baselines link every Nth abstract."""
    corpus, abstracts = data / "bc5cdr/CDR_TrainingSet.PubTator.txt", data / "pubmed/test.jsonl.gz"
    taggers = {name: train_tagger(base, corpus, work / name) for name, base in TAGGERS.items()}
    texts = [document.text for document in read(abstracts)]

    linker = Linker()  # fresh: it has remembered no name yet
    with Path(os.devnull).open("wb") as out:
        rate = len(texts) / seconds(lambda: write(linker.link_many(read(abstracts)), out, "jsonl"))
    print("| System | Abstracts | Abstracts/s | sublink is faster by |\n|---|--:|--:|--:|")
    print(f"| sublink, from gzipped file to JSON Lines | {len(texts):,} | {rate:.1f} | |", flush=True)

    search, sample = NameSearch(linker), texts[::every]
    for name, tagger in taggers.items():
        baseline = Baseline(tagger, search)
        baseline.link(texts[:2], 1)
        trial = {size: seconds(partial(list, baseline.tag(texts[:16], size))) for size in (1, 2, 4, 16)}
        size = min(trial, key=trial.__getitem__)
        theirs = len(sample) / seconds(partial(baseline.link, sample, size))
        alone = f"its tagger alone: {16 / trial[size]:.1f}/s"
        title = f"{name} baseline (batch {size}; {alone})"
        print(f"| {title} | {len(sample):,} | {theirs:.1f} | {rate / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
