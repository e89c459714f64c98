"""The topics table: the ranker beside two baselines, on the indexed records of the PubMed test file.

python -m benchmarks.topics DATA
"""

import time
from pathlib import Path

import typer

from sublink import Indexer, Linker, read
from sublink.evaluation.biocreative import NO_CONCEPT, chemicals_of, score_ids
from sublink.evaluation.bridges import parents_in
from sublink.evaluation.gold import read_id_map, topics_of
from sublink.evaluation.linking import Judge
from sublink.topics.evidence import Gatherer

_RECENT = 10_000_000  # PMIDs from here on were given after 1998


def main(data: Path, models: Path | None = None, gold: Path | None = None) -> None:
    """--gold reads other records with `chemicals` in place of the test file."""
    documents = [d for d in read(gold or data / "pubmed/test.jsonl.gz") if topics_of(d) is not None]
    linker = Linker(models=models, device="cpu")
    kb, indexer, gather = linker._kb, Indexer(linker), Gatherer(linker._kb)
    judge = Judge(kb, None, read_id_map(data / "mesh/retired_ids.tsv"))
    right = [set(map(judge.current, topics_of(document) or ())) for document in documents]
    start = time.process_time()
    results, ranked = zip(*indexer._with_links(documents), strict=True)
    whole = time.process_time() - start
    method, start = Indexer(linker)._method, time.process_time()
    method.rank(results, spot=True, overrides=None)
    ranking = time.process_time() - start

    linked = [chemicals_of(result.mentions).ids - {NO_CONCEPT} for result in results]
    named = [{kb.ids[row] for row in gather(result).mentions} for result in results]
    chosen = [{topic.concept for topic in found.topics} for found in ranked]
    everything = range(len(documents))
    recent = [at for at, d in enumerate(documents) if d.id.isdecimal() and int(d.id) >= _RECENT]
    print("| | Records | Strict P | R | F1 | Approximate P | R | F1 |\n|---|" + "--:|" * 7)
    for name, given, places in (
        ("Every linked chemical", linked, everything),
        ("Every linked or spotted chemical", named, everything),
        ("The ranker", chosen, everything),
        ("Every linked chemical, recent records", linked, recent),
        ("The ranker, recent records", chosen, recent),
    ):
        s = score_ids([(right[at], given[at]) for at in places], parents_in(kb))
        figures = (x for part in (s.strict, s.approximate) for x in (part.precision, part.recall, part.f1))
        print(f"| {name} | {len(places):,} | {' | '.join(f'{x:.2f}' for x in figures)} |")
    unnamed = [topics - found for topics, found in zip(right, named, strict=True)]
    total, missing = sum(map(len, right)), sum(map(len, unnamed))
    guessed = sum(len(topics & found) for topics, found in zip(unnamed, chosen, strict=True))
    print(f"\n{total:,} topics. {sum(not topics for topics in right):,} records have none.")
    print(f"Never named, by a link or by a name of the KB: {missing:,} ({missing / total:.1%}).")
    print(f"The ranker finds {guessed / max(missing, 1):.1%} of those.")
    print(f"Ranking: {1000 * ranking / len(documents):.1f} ms of CPU a record, {ranking / whole:.0%}.")


if __name__ == "__main__":
    typer.run(main)
