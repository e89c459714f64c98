"""A subset that stands alone, with its threshold from unlabelled abstracts and from labels, beside pruning.

python -m benchmarks.calibration DATA
"""

import tempfile
from itertools import islice
from pathlib import Path

import typer

from sublink import Linker, calibration, read
from sublink.cutting import cut
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge, links_of, score
from sublink.options import Options
from sublink_kb.expression import parse

BC5CDR = "bc5cdr/CDR_{}Set.PubTator.txt"


def main(data: Path, models: Path | None = None, abstracts: int = 1000, dev: bool = False) -> None:
    """--dev scores on BC5CDR's dev split in place of its test split."""
    retired, medic = read_id_map(data / "mesh/retired_ids.tsv"), f'@"{data / "subsets/medic.txt"}"'
    unlabelled = list(islice(read(data / "pubmed/train.jsonl.gz"), 0, 10 * abstracts, 10))
    labelled = list(read(data / BC5CDR.format("Development")))
    scored = labelled if dev else list(read(data / BC5CDR.format("Test")))
    whole, options = Linker(models=models), Options(mode="threshold")
    print(f"| Subset | Threshold from | θ | Precision | Recall | F1 on BC5CDR {'dev' if dev else 'test'} |")
    print("|---|---|--:|--:|--:|--:|")
    for name, subset in (("MEDIC", medic), ("complement", f"not {medic}")):
        with tempfile.TemporaryDirectory() as folder:
            kb = cut(whole, None, parse(subset), Path(folder) / "kb", lenient=False)
            alone = Linker(kb=kb.path, models=models)
            guessed = calibration.whole_kb_labels(unlabelled, whole, alone, options)
            known = calibration.corpus_labels(labelled, alone, options, retired)
            runs = {
                f"{len(unlabelled):,} unlabelled abstracts": calibration.calibrate(
                    unlabelled, guessed, alone, options
                ),
                "BC5CDR dev's labels": calibration.calibrate(labelled, known, alone, options),
            }
            judge = Judge(whole._kb, whole._plan({"subset": subset}).mode.subset, retired)
            gold = [judge.gold(document.annotations) for document in scored]
            rows = [
                (source, run.threshold, alone.link_many(scored, mode="threshold", threshold=run.threshold))
                for source, run in runs.items()
            ]
            pruning = whole._plan({}).mode.threshold or 0
            rows.append(("none: pruning with all of MeSH", pruning, whole.link_many(scored, subset=subset)))
            for source, theta, results in rows:
                s = score(zip(gold, map(links_of, results), strict=True)).linking
                print(f"| {name} | {source} | {theta} | {s.precision} | {s.recall} | {s.f1} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
