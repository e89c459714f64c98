"""The accuracy table: default settings on each corpus and subset, in int8 and in fp32.

python -m benchmarks.accuracy DATA
"""

from pathlib import Path

import typer

from sublink import Linker, read
from sublink.backends.onnx import OnnxBackend
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge, Report, links_of, score

BC5CDR = "bc5cdr/CDR_{}Set.PubTator.txt"


def evaluate(linker: Linker, data: Path, corpus: str, subset: str | None) -> Report:
    documents = list(read(data / corpus))
    selected = linker._plan({"subset": subset}).mode.subset
    judge = Judge(linker._kb, selected, read_id_map(data / "mesh/retired_ids.tsv"))
    gold = (judge.gold(document.annotations) for document in documents)
    return score(zip(gold, map(links_of, linker.link_many(documents, subset=subset)), strict=True))


class InFp32(Linker):
    def _open_backend(self, threads: int | None) -> OnnxBackend:
        return OnnxBackend(self._bundle, precision="fp32", threads=threads)


def reliability(linker: Linker, data: Path, corpus: str) -> None:
    """How often links of each score are right."""
    documents = list(read(data / corpus))
    judge = Judge(linker._kb, None, read_id_map(data / "mesh/retired_ids.tsv"))
    bands: list[list[bool]] = [[] for _ in range(5)]
    for document, result in zip(documents, linker.link_many(documents, threshold="none"), strict=True):
        gold = judge.gold(document.annotations)
        for span, mention in {(m.start, m.end): m for m in reversed(result.mentions)}.items():
            bands[min(int(5 * mention.score), 4)].append(gold.get(span) == mention.concept)
    print("\n| Score | Links | Right |\n|---|--:|--:|")
    for band, right in enumerate(bands):
        print(f"| {band / 5:.1f} to {(band + 1) / 5:.1f} | {len(right):,} | {sum(right) / len(right):.0%} |")


def main(data: Path, models: Path | None = None, dev: bool = False) -> None:
    """--dev reads BC5CDR's dev split in place of its test split, and leaves out fp32."""
    medic, split = f'@"{data / "subsets/medic.txt"}"', "Development" if dev else "Test"
    name = f"BC5CDR {'dev' if dev else 'test'}"
    rows = [
        (name, BC5CDR.format(split), "MeSH", None),
        (name, BC5CDR.format(split), "MEDIC", medic),
        (name, BC5CDR.format(split), "complement", f"not {medic}"),
        ("NCBI Disease dev", "ncbi_disease/NCBIdevelopset_corpus.txt", "MEDIC", medic),
        ("BioRED dev", "biored/dev.pubtator", "MeSH", None),
    ]
    int8, fp32 = Linker(models=models, device="cpu"), None if dev else InFp32(models=models, device="cpu")
    print("| Corpus | KB | Gold | Precision | Recall | F1 | Mention F1 | Accuracy | F1 in fp32 |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for title, corpus, kb, subset in rows:
        r = evaluate(int8, data, corpus, subset)
        figures = [r.linking.precision, r.linking.recall, r.linking.f1, r.mention.f1, r.accuracy]
        figures += [evaluate(fp32, data, corpus, subset).linking.f1] if fp32 else []
        print(f"| {title} | {kb} | {r.gold:,} | {' | '.join(f'{x:.2f}' for x in figures)} |", flush=True)
    reliability(int8, data, BC5CDR.format(split))


if __name__ == "__main__":
    typer.run(main)
