"""A text-to-text bundle's scores, by the rules of BioCreative VII track 2.

python -m benchmarks.text_to_text DATA BUNDLE [--articles N] [--abstracts N]
"""

import time
from pathlib import Path

import typer

from sublink import Linker
from sublink.evaluation.biocreative import Scores
from sublink.evaluation.bridges import read_parents
from sublink.evaluation.corpus import Corpus, annotations_of
from sublink.evaluation.gold import topics_of
from sublink.evaluation.linking import Judge
from sublink.evaluation.predictions import Answer
from sublink.progress import track
from sublink.topics.indexer import Indexer


def _first(path: Path, count: int) -> Corpus:
    corpus = Corpus(path)
    corpus.documents = corpus.labelled()[:count]
    corpus.topics = list(map(topics_of, corpus.documents))
    return corpus


def _report(rows: dict[str, Scores], documents: int, since: float) -> None:
    for name, s in rows.items():
        figures = (s.strict.precision, s.strict.recall, s.strict.f1, s.approximate.f1)
        seconds = (time.process_time() - since) / documents
        cells = name, documents, s.gold, s.predicted, *(f"{x:.2f}" for x in (*figures, seconds))
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(data: Path, models: Path, articles: int = 50, abstracts: int = 3000) -> None:
    """Takes the first articles of NLM-Chem's test split, and the first indexed abstracts of PubMed's."""
    linker, parents = (
        Linker(models=models, device="cpu"),
        read_parents(data / "nlmchem/bc7_eval_parents.json.gz"),
    )
    judge = Judge(linker._kb, None, {})
    print("| | Documents | Gold | Predicted | Strict P | R | F1 | Approximate F1 | CPU seconds each |")
    print("|---|" + "--:|" * 8)
    if articles:
        corpus, since = _first(data / "nlmchem/NLMchem_Test.PubTator.gz", articles), time.process_time()
        results = linker.link_many(corpus.documents, paradigm="generative", unlinked=True)
        answers = [Answer(annotations_of(r)) for r in track(results, len(corpus.documents), "Linking")]
        _report(corpus.evaluate(answers, judge, parents).track, len(answers), since)
    if abstracts:
        corpus, since = _first(data / "pubmed/test.jsonl.gz", abstracts), time.process_time()
        indexed = Indexer(linker, method="generative").index_many(corpus.documents)
        answers = [Answer(topics=[topic.concept for topic in found.topics]) for found in indexed]
        _report(corpus.evaluate(answers, judge, parents).track, len(answers), since)


if __name__ == "__main__":
    typer.run(main)
