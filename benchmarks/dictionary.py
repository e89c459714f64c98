"""sublink beside Gilda, a dictionary matcher, for speed and for F1. Needs `pip install gilda==1.6.1`.

python -m benchmarks.dictionary DATA
"""

import multiprocessing
import os
import time
from pathlib import Path
from typing import Any

import gilda
import typer
from gilda.process import normalize

from benchmarks.accuracy import BC5CDR, evaluate
from sublink import Linker, read
from sublink.backends.onnx import default_threads
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge, Links, score
from sublink_kb.store import KB

_grounder: Any = None  # forked workers inherit it


def make_grounder(kb: KB) -> Any:
    """Of MeSH's chemicals and diseases. With all of MeSH, Gilda would be slower, and link "rats"."""
    terms = [
        gilda.Term(key, name, "MESH", concept.id, concept.name, "synonym" if place else "name", "mesh")
        for concept in kb
        if {"Chemical", "Disease"}.intersection(concept.types)
        for place, name in enumerate(concept.names)
        if (key := normalize(name)).strip()
    ]
    grounder = gilda.make_grounder(terms)
    grounder.gilda_disambiguators = {}  # or it downloads models
    return grounder


def annotate(text: str) -> Links:
    from gilda.ner import annotate

    return {
        (found.start, found.end): found.matches[0].term.id for found in annotate(text, grounder=_grounder)
    }


def speed(pool: Any, linker: Linker, texts: list[str], rounds: int) -> tuple[float, float]:
    """Each one's abstracts a second. They take turns, so that both meet the machine in the same state."""
    ours = theirs = 0.0
    for part in (texts[first::rounds] for first in range(rounds)):
        start = time.perf_counter()
        list(linker.link_many(part))
        middle = time.perf_counter()
        pool.map(annotate, part, chunksize=8)
        ours, theirs = ours + middle - start, theirs + time.perf_counter() - middle
    return len(texts) / ours, len(texts) / theirs


def accuracy(pool: Any, linker: Linker, data: Path) -> None:
    corpus, medic = BC5CDR.format("Test"), f'@"{data / "subsets/medic.txt"}"'
    documents, retired = list(read(data / corpus)), read_id_map(data / "mesh/retired_ids.tsv")
    found = pool.map(annotate, [document.text for document in documents])
    print("\n| F1 on BC5CDR test | sublink | Gilda |\n|---|--:|--:|")
    for name, expression in (("MeSH", None), ("MEDIC", medic), ("MeSH less MEDIC", f"not {medic}")):
        kb, subset = linker._kb, linker._plan({"subset": expression}).mode.subset
        judge = Judge(kb, subset, retired)
        pruned = (
            {span: curie for span, curie in links.items() if subset is None or kb.by_id[curie][0] in subset}
            for links in found
        )
        theirs = score(zip((judge.gold(d.annotations) for d in documents), pruned, strict=True))
        ours = evaluate(linker, data, corpus, expression)
        print(f"| {name} | {ours.linking.f1:.2f} | {theirs.linking.f1:.2f} |")


def main(data: Path, models: Path | None = None, every: int = 1, f1: bool = True) -> None:
    """With --every N, both link every Nth abstract."""
    global _grounder
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # it warns after a fork
    linker, cores = Linker(models=models, device="cpu"), default_threads()
    texts = [document.text for document in read(data / "pubmed/test.jsonl.gz")][::every]
    _grounder = make_grounder(linker._kb)
    annotate("Loading is not timed.")
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        ours, theirs = speed(pool, linker, texts, rounds=3)
        print(f"| {len(texts):,} abstracts, {cores} cores | Abstracts/s | Against Gilda |\n|---|--:|--:|")
        print(f"| sublink | {ours:.1f} | {ours / theirs:.2f} |\n| Gilda | {theirs:.1f} | |", flush=True)
        if f1:
            accuracy(pool, linker, data)


if __name__ == "__main__":
    typer.run(main)
