"""The indexer: a linker, and a method that ranks what it found."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Unpack

from sublink.batching import batches
from sublink.bundle import digest
from sublink.document import Document
from sublink.linker import Linker
from sublink.options import Options, one_of
from sublink.paradigms.link import Link
from sublink.planning import Plan
from sublink.result import Mention, Result
from sublink.topics.generated import Generated, writes_topics
from sublink.topics.method import Candidate, Method
from sublink.topics.ranker import Ranker
from sublink.topics.result import Topic, Topics
from sublink_kb.errors import UsageError
from sublink_kb.hierarchy import nearest_ancestors
from sublink_kb.parallel import ordered_map

METHODS: dict[str, Callable[[Linker], Method]] = {
    "ranker": lambda linker: Ranker.of(linker._bundle, linker._kb),
    "generative": Generated,
}


class Indexed(NamedTuple):
    result: Result
    topics: Topics


class Indexer:
    """Finds the chemical topics of articles. Threads may share it.

    A topic scores at least `min_score`, by default what training chose. `top` keeps that many at most.
    """

    def __init__(
        self,
        linker: Linker | None = None,
        *,
        method: str | None = None,
        top: int | None = None,
        min_score: float | None = None,
    ) -> None:
        if top is not None and top < 1:
            raise UsageError(f"top is {top}. Give 1 or more, or leave it out.")
        if min_score is not None and not 0 <= min_score <= 1:
            raise UsageError(f"the least score is {min_score}. Give one from 0 to 1, such as 0.5.")
        name = one_of(
            "method", method or ("generative" if linker and writes_topics(linker) else "ranker"), METHODS
        )
        self._linker = Linker() if linker is None else linker
        self._method, self._top = METHODS[name](self._linker), top
        self._min_score = self._method.threshold if min_score is None else min_score
        self._settings = repr((name, top, self._min_score))

    def index(self, text: str | Document, **options: Unpack[Options]) -> Topics:
        """The topics of one text. The options are the linker's."""
        return self._work(options)(next(batches([text], 0)))[0].topics

    def index_many(
        self, texts: Iterable[str | Document | float | None], **options: Unpack[Options]
    ) -> Iterator[Topics]:
        """The topics of each text of a stream, in order. It works in batches and on every core."""
        if isinstance(texts, str | Document | Mapping) or hasattr(texts, "columns"):
            raise TypeError(
                "index_many takes several texts: a list, or one column of a table. Or call index."
            )
        return (indexed.topics for indexed in self._with_links(texts, **options))

    def _with_links(self, texts: Iterable[object], **options: Unpack[Options]) -> Iterator[Indexed]:
        backend = self._linker._backend
        found = ordered_map(self._work(options), batches(texts, backend.batch_characters), backend.workers)
        return chain.from_iterable(found)

    def _work(self, options: Options) -> Callable[[list[Document]], list[Indexed]]:
        spot = options.get("spot")
        spot = self._linker._planner._defaults.get("spot") if spot is None else spot
        return partial(self._index_batch, self._linker._plan(options), spot is not False)

    def _index_batch(self, plan: Plan, spot: bool, documents: list[Document]) -> list[Indexed]:
        """As `prune` does with links, it ranks against the whole KB before it looks at the subset."""
        pruned = plan.mode.name == "prune" and plan.mode.subset is not None
        whole = replace(plan, mode=replace(plan.mode, subset=None)) if pruned else plan
        results = self._linker._link_batch(whole, documents)
        ranked = self._method.rank(results, spot=spot, overrides=plan.corrections.overrides)
        linker = digest(plan.digest.encode(), f"{self._settings}{spot}".encode())[:8]
        return [
            Indexed(
                self._pruned(plan, document, result) if pruned else result,
                Topics(result.id, self._chosen(plan, candidates), result.meta, linker),
            )
            for document, result, candidates in zip(documents, results, ranked, strict=True)
        ]

    def _pruned(self, plan: Plan, document: Document, result: Result) -> Result:
        """What linking alone would have given."""
        find = self._linker._kb.find_id
        links = [
            Link(m.start, m.end, m.type, m.sentence, find(m.concept) if m.concept else None, m.score, m.via)
            for m in result.mentions
        ]
        return self._linker._result(replace(plan, mode=replace(plan.mode, threshold=None)), document, links)

    def _chosen(self, plan: Plan, candidates: list[Candidate]) -> list[Topic]:
        kb, subset = self._linker._kb, plan.mode.subset
        kept: dict[int, tuple[float, dict[Mention, None]]] = {}
        for concept, score, mentions in sorted(candidates, key=lambda c: (-round(c.score, 4), c.concept)):
            if round(score, 4) < self._min_score:
                break
            if subset is None or concept in subset:
                rows = [concept]
            else:
                rows = nearest_ancestors(kb, concept, subset) if plan.mode.broader else []
            for row in rows:
                kept.setdefault(row, (round(score, 4), {}))[1].update(dict.fromkeys(mentions))
        return [
            Topic(
                kb.ids[row],
                kb.name(row),
                score,
                any(mention.concept == kb.ids[row] for mention in behind),
                sorted(behind, key=lambda mention: (mention.start, mention.end)),
            )
            for row, (score, behind) in list(kept.items())[: self._top]
        ]
