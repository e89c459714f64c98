"""The NLM-Chem table: default settings on the 50 test articles, by the rules of BioCreative VII track 2.

python -m benchmarks.full_text DATA
"""

from pathlib import Path

import typer

from sublink import Linker
from sublink.evaluation.bridges import read_parents
from sublink.evaluation.corpus import Corpus, annotations_of
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge
from sublink.evaluation.predictions import Answer


def main(data: Path, models: Path | None = None, gold: Path | None = None) -> None:
    """--gold reads another corpus in place of NLM-Chem's test split."""
    corpus = Corpus(gold or data / "nlmchem/NLMchem_Test.PubTator.gz")
    linker = Linker(models=models, device="cpu")
    answers = [Answer(annotations_of(r)) for r in linker.link_many(corpus.documents, unlinked=True)]
    parents = read_parents(data / "nlmchem/bc7_eval_parents.json.gz")
    as_published, translated = (
        corpus.evaluate(answers, Judge(linker._kb, None, id_map), parents).track
        for id_map in ({}, read_id_map(data / "mesh/retired_ids.tsv"))
    )
    rows = dict(as_published)
    if "identifiers" in translated:
        rows["identifiers, retired ids translated"] = translated["identifiers"]
    print(f"{len(corpus.documents):,} articles\n")
    print("| | Gold | Predicted | Strict P | R | F1 | Approximate P | R | F1 |\n|---|" + "--:|" * 8)
    for name, s in rows.items():
        figures = (
            x for score in (s.strict, s.approximate) for x in (score.precision, score.recall, score.f1)
        )
        print(f"| {name} | {s.gold:,} | {s.predicted:,} | {' | '.join(f'{x:.2f}' for x in figures)} |")


if __name__ == "__main__":
    typer.run(main)
