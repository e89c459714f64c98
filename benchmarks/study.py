"""The study of Yuan, Lu and Yuan (BioNLP 2023): every paradigm, subset and mode, beside the paper's figures.

python -m benchmarks.study DATA [--in-kb MEDIC=BUNDLE --in-kb "not MEDIC=BUNDLE"]
python -m benchmarks.study DATA --medmentions ST21PV_FOLDER --kb UMLS --models BUNDLE
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from benchmarks.study_report import markdown, plot, read_paper
from benchmarks.study_runs import Corpus, Split, run_in_kb, run_paradigm
from sublink import Linker
from sublink.paradigms import PARADIGMS

PAPER = Path(__file__).with_name("paper_figures.csv")
_TREES = ("C04", "C14", "C10", "D03", "D02", "C", "D")


def _with_complements(whole: str, subsets: dict[str, str]) -> dict[str, str | None]:
    pairs = (((name, subset), (f"not {name}", f"not {subset}")) for name, subset in subsets.items())
    return {whole: None, **{name: subset for pair in pairs for name, subset in pair}}


def bc5cdr(data: Path, kb: Path | None, *, dev: bool) -> Corpus:
    train, test = (
        Split(data / f"bc5cdr/CDR_{name}Set.PubTator.txt")
        for name in ("Training", "Development" if dev else "Test")
    )
    subsets = _with_complements("MeSH", {"MEDIC": f'@"{data / "subsets/medic.txt"}"'})
    subtrees = {f"tree:{tree}": f"tree:{tree}" for tree in _TREES}
    return Corpus("BC5CDR", train, test, kb, data / "mesh/retired_ids.tsv", subsets, subtrees)


def st21pv(data: Path, folder: Path, kb: Path, *, dev: bool) -> Corpus:
    """`folder` holds the corpus and its lists of PMIDs, under the names that they are published with."""
    texts = next(folder.glob("corpus_pubtator.txt*"), folder / "corpus_pubtator.txt.gz")
    train, test = (
        Split(texts, folder / f"corpus_pubtator_pmids_{name}.txt")
        for name in ("trng", "dev" if dev else "test")
    )
    listed = {t: f'@"{data / f"medmentions/paper_partial_kb_{t}_cuis.txt.gz"}"' for t in ("T038", "T058")}
    subsets = _with_complements("UMLS", {"SNOMED": "source:SNOMEDCT_US", **listed})
    parts = {name: subset for name, subset in subsets.items() if subset}  # UMLS has no one tree
    return Corpus("MedMentions", train, test, kb, None, subsets, parts)


def main(
    data: Path,
    out: Annotated[Path, typer.Option(help="Gets study.md, study.json and study.png.")] = Path("build/study"),
    models: Path | None = None,
    kb: Annotated[Path | None, typer.Option(help="[default: MeSH]")] = None,
    medmentions: Annotated[Path | None, typer.Option(help="ST21pv's folder, in place of BC5CDR.")] = None,
    in_kb: Annotated[
        list[str] | None, typer.Option(help="KB=BUNDLE, for ned-ner trained in that KB.")
    ] = None,
    paradigm: Annotated[list[str] | None, typer.Option(help="[default: all]")] = None,
    dev: Annotated[bool, typer.Option(help="Score the dev split in place of the test split.")] = False,
    subtrees: Annotated[bool, typer.Option(help="Also link inside each subtree, for the plot.")] = True,
    limit: Annotated[int | None, typer.Option(min=1, help="Score only the first documents.")] = None,
) -> None:
    if medmentions and not kb:
        raise typer.BadParameter("MedMentions links to UMLS. Give your copy with --kb.")
    corpus = st21pv(data, medmentions, kb, dev=dev) if medmentions and kb else bc5cdr(data, kb, dev=dev)
    corpus = corpus if subtrees else replace(corpus, subtrees={})
    trained = {name: Path(bundle) for name, _, bundle in (text.partition("=") for text in in_kb or ())}
    if unknown := trained.keys() - corpus.subsets.keys():
        raise typer.BadParameter(
            f'--in-kb: there is no KB "{min(unknown)}". Use: {", ".join(corpus.subsets)}.'
        )
    rows, speeds = [], []
    # A fresh process for each task, so that a paradigm's peak memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(_compile, corpus.kb, models).result()
        for name in paradigm or PARADIGMS:
            speed, found = pool.submit(run_paradigm, corpus, name, models, limit).result()
            speeds.append(speed)
            rows += found
        for name, bundle in trained.items():
            rows += pool.submit(run_in_kb, corpus, name, bundle, limit).result()
    out.mkdir(parents=True, exist_ok=True)
    (out / "study.json").write_bytes(msgspec.json.encode({"rows": rows, "speeds": speeds}))
    (out / "study.md").write_text(
        tables := markdown(corpus, rows, speeds, read_paper(PAPER, corpus.name)), "utf-8"
    )
    print(tables)
    if subtrees:
        plot(corpus, rows, out / "study.png")


def _compile(kb: Path | None, models: Path | None) -> None:
    Linker(kb=kb, models=models)


if __name__ == "__main__":
    typer.run(main)
