"""An ensemble against its members on BC5CDR: accuracy, and CPU time on one thread.

python -m benchmarks.ensemble DATA MEMBER... ENSEMBLE [--test]

Each is a bundle, or `starter`. For a fair table, export every one with the same --dev.
"""

import time
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from benchmarks.accuracy import BC5CDR
from sublink import Linker, read
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge, Links, links_of, score
from sublink_export.conversion.ensembling import Source

_TURN = 20  # documents. The bundles take turns, so that a change in the machine's load meets them all.


def _gain(gold: list[Links], best: list[Links], ensemble: list[Links]) -> str:
    """The difference in linking F1, with a 95% interval from a paired bootstrap over the documents."""
    draws = np.random.default_rng(0).integers(len(gold), size=(2000, len(gold)))
    draws[0] = range(len(gold))
    f1 = []
    for found in (best, ensemble):
        counts = [(2 * len(g.items() & f.items()), len(g) + len(f)) for g, f in zip(gold, found, strict=True)]
        right, all_ = np.array(counts)[draws].sum(axis=1).T
        f1.append(100 * right / all_)
    low, high = np.percentile(gains := f1[1] - f1[0], [2.5, 97.5])
    return f"{gains[0]:+.2f} F1 (95% interval: {low:+.2f} to {high:+.2f})"


def main(data: Path, bundles: list[str], test: bool = False, limit: int | None = None) -> None:
    """The last bundle is the ensemble. --test reads the test split in place of dev."""
    if len(bundles) < 2:
        raise typer.BadParameter("name the members' bundles, and then the ensemble's.")
    documents = list(islice(read(data / BC5CDR.format("Test" if test else "Development")), limit))
    linkers = [Linker(models=Source.parse(name).path, device="cpu", threads=1) for name in bundles]
    judge = Judge(linkers[0]._kb, None, read_id_map(data / "mesh/retired_ids.tsv"))
    gold = [judge.gold(document.annotations) for document in documents]
    found, seconds = [list[Links]() for _ in linkers], [0.0] * len(linkers)
    for linker in linkers:
        linker.link("Lithium caused a coarse tremulousness.")  # no exact name, so that the index loads too
    for first in range(0, len(documents), _TURN):
        for place, linker in enumerate(linkers):
            start = time.process_time()
            found[place] += map(links_of, linker.link_many(documents[first : first + _TURN]))
            seconds[place] += time.process_time() - start
    reports = [score(zip(gold, links, strict=True)) for links in found]
    best = max(range(len(bundles) - 1), key=lambda place: reports[place].linking.f1)
    print("| Bundle | Precision | Recall | F1 | Mention F1 | CPU ms an abstract | Against the best member |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, r, spent in zip(bundles, reports, seconds, strict=True):
        figures = " | ".join(
            f"{x:.2f}" for x in (r.linking.precision, r.linking.recall, r.linking.f1, r.mention.f1)
        )
        print(f"| {name} | {figures} | {1000 * spent / len(documents):.0f} | {spent / seconds[best]:.2f}× |")
    print(f"\n{bundles[-1]} against {bundles[best]}: {_gain(gold, found[best], found[-1])}")


if __name__ == "__main__":
    typer.run(main)
