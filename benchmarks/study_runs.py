"""One paradigm's part of the study: link once for each view of the KB, and apply the modes afterwards."""

import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sublink import Linker, read
from sublink.batching import batches
from sublink.document import Document
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge, Report, links_of, score
from sublink.options import Options
from sublink.paradigms.link import Link
from sublink.paradigms.ned_ner import NedNer
from sublink.planning import Plan
from sublink.progress import track
from sublink_kb.parallel import ordered_map

K = 100
MODES: dict[str, Options] = {
    "direct": {"mode": "direct"},
    "threshold": {"mode": "threshold"},
    "prune": {"mode": "prune"},
    "prune, no θ": {"mode": "prune", "threshold": "none"},  # the paper's
}


@dataclass(frozen=True, slots=True)
class Split:
    path: Path
    ids: Path | None = None  # lists the file's documents that belong to the split

    def documents(self) -> list[Document]:
        listed = set(self.ids.read_text(encoding="utf-8").split()) if self.ids else None
        return [document for document in read(self.path) if listed is None or document.id in listed]


@dataclass(frozen=True, slots=True)
class Corpus:
    name: str
    train: Split
    test: Split
    kb: Path | None
    id_map: Path | None
    subsets: dict[str, str | None]  # by the paper's name for each; the whole KB first
    subtrees: dict[str, str]


class Recall(msgspec.Struct):
    """The share of each passage's gold concepts that are among its candidates."""

    dense: float  # the retriever's top K
    joined: float  # with the lexical candidates
    read: float  # the shortlist that the reader gets


class Row(msgspec.Struct):
    kb: str
    paradigm: str
    mode: str
    report: Report
    share: float  # of the training annotations, that this KB keeps
    recall: Recall | None = None


class Speed(msgspec.Struct):
    """On the whole KB."""

    paradigm: str
    default_mode: str
    documents_per_second: float
    documents_per_cpu_second: float
    threads: int
    peak_megabytes: int


class Run:
    def __init__(self, corpus: Corpus, paradigm: str, models: Path | None, limit: int | None) -> None:
        self._paradigm, self._id_map = paradigm, read_id_map(corpus.id_map)
        self._linker = Linker(kb=corpus.kb, models=models, paradigm=paradigm, lenient=True)
        self._train, self._documents = corpus.train.documents(), corpus.test.documents()[:limit]
        self._linked: dict[str | None, list[list[Link]]] = {}

    def _links(self, plan: Plan) -> list[list[Link]]:
        view, backend = plan.mode.view(self._linker._view), self._linker._backend
        if (key := view.subset.id if view.subset else None) not in self._linked:
            work = list(batches(self._documents, backend.batch_characters))
            found = ordered_map(lambda batch: plan.paradigm.link(batch, view), work, backend.workers)
            self._linked[key] = [links for some in track(found, len(work), self._paradigm) for links in some]
        return self._linked[key]

    def speed(self) -> Speed:
        """Call it first, or the links are already there."""
        plan = self._linker._plan({})
        self._linker.link("Lithiumm caused a coarse tremor.")
        wall, cpu = time.perf_counter(), time.process_time()
        count = len(self._links(plan))
        rates = (
            round(count / seconds, 1) for seconds in (time.perf_counter() - wall, time.process_time() - cpu)
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        return Speed(
            self._paradigm, plan.mode.name, next(rates), next(rates), self._linker._backend.workers, peak
        )

    def _recall(self, plan: Plan, judge: Judge) -> Recall | None:
        if not isinstance(paradigm := plan.paradigm, NedNer):
            return None
        view = plan.mode.view(self._linker._view)

        def hits(document: Document) -> list[tuple[bool, ...]]:
            gold = judge.gold(document.annotations)
            return [
                tuple(concept in candidates for candidates in lists)
                for passage, *lists in paradigm.retrieve(document, view, K)
                for concept in {judge.kb.find_id(c) for (start, _), c in gold.items() if start in passage.own}
            ]

        found = ordered_map(hits, self._documents, self._linker._backend.workers)
        pairs = [pair for some in track(found, len(self._documents), f"recall@{K}") for pair in some]
        return (
            Recall(*(round(100 * sum(c) / len(pairs), 2) for c in zip(*pairs, strict=True)))
            if pairs
            else None
        )

    def rows(self, kb: str, subset: str | None, modes: dict[str, Options], *, recall: bool) -> Iterator[Row]:
        linker = self._linker
        judge = Judge(linker._kb, linker._plan({"subset": subset}).mode.subset, self._id_map)
        kept, every = (
            sum(len(its.gold(document.annotations)) for document in self._train)
            for its in (judge, Judge(linker._kb, None, self._id_map))
        )
        gold = [judge.gold(document.annotations) for document in self._documents]
        for mode, options in modes.items():
            plan = linker._plan(options | {"subset": subset})
            results = (
                linker._result(plan, document, plan.corrections.apply(document, links, plan.mode.threshold))
                for document, links in zip(self._documents, self._links(plan), strict=True)
            )
            report = score(zip(gold, map(links_of, results), strict=True))
            retrieved = self._recall(plan, judge) if recall and mode == "direct" else None
            yield Row(kb, self._paradigm, mode, report, round(100 * kept / max(every, 1), 1), retrieved)


def run_paradigm(
    corpus: Corpus, paradigm: str, models: Path | None, limit: int | None
) -> tuple[Speed, list[Row]]:
    run = Run(corpus, paradigm, models, limit)
    speed, every = run.speed(), corpus.subsets | corpus.subtrees
    return speed, [
        row
        for kb, subset in every.items()
        for row in run.rows(kb, subset, MODES, recall=kb in corpus.subsets)
    ]


def run_in_kb(corpus: Corpus, kb: str, models: Path, limit: int | None) -> list[Row]:
    """`models` holds a retriever and a reader that were trained on this subset's annotations alone."""
    run = Run(corpus, "ned-ner", models, limit)
    return list(run.rows(kb, corpus.subsets[kb], {"in-kb": MODES["threshold"]}, recall=False))
