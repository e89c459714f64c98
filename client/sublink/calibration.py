"""Choosing a subset's threshold: from labels, or from what the whole KB makes of the same text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sublink.document import Document
from sublink.evaluation.linking import Judge, Links, Score, links_of
from sublink.evaluation.sweep import Scored, best_threshold, sweep
from sublink.linker import Linker
from sublink.options import Options
from sublink.progress import track
from sublink.result import Result
from sublink_kb.errors import InputError, warn

_ENOUGH = 200  # labels; with fewer, the best threshold is mostly chance


@dataclass(frozen=True, slots=True)
class Calibration:
    threshold: float
    curve: dict[float, Score]
    labels: int  # how many links the scores were measured against


def is_labelled(documents: Iterable[Document]) -> bool:
    return any(any(a.concepts) for document in documents for a in document.annotations)


def _enough(labels: list[Links]) -> list[Links]:
    if not (count := sum(map(len, labels))):
        raise InputError("these documents mention no concept of the subset. Give texts on its subject.")
    if count < _ENOUGH:
        warn(f"only {count} mentions lie in the subset, so the threshold is rough. Give more text.")
    return labels


def corpus_labels(
    documents: Sequence[Document], linker: Linker, options: Options, id_map: Mapping[str, str]
) -> list[Links]:
    """The corpus's links to the concepts that the linker can give."""
    judge = Judge(linker._kb, linker._plan(options).mode.subset, id_map)
    return _enough([judge.gold(document.annotations) for document in documents])


def whole_kb_labels(
    documents: Sequence[Document], whole: Linker, linker: Linker, options: Options
) -> list[Links]:
    """The whole KB's links, pruned to the concepts that the linker can give."""
    kb, subset = linker._kb, linker._plan(options).mode.subset

    def inside(concept: str) -> bool:
        row = kb.find_id(concept)
        return row is not None and (subset is None or row in subset)

    results = whole.link_many(documents, mode="prune", spot=False, paradigm=options.get("paradigm"))
    links = map(links_of, track(results, len(documents), "Linking to the whole KB"))
    return _enough([{span: concept for span, concept in found.items() if inside(concept)} for found in links])


def _scored(result: Result, labels: Links) -> Iterator[Scored]:
    """The first concept on a span is its answer."""
    for mention in {(m.start, m.end): m for m in reversed(result.mentions) if m.concept}.values():
        yield Scored(mention.score, labels.get((mention.start, mention.end)) == mention.concept)


def calibrate(
    documents: Sequence[Document], labels: Sequence[Links], linker: Linker, options: Options
) -> Calibration:
    """Link once with no threshold, and take the one that gives the best F1 against the labels."""
    count = sum(map(len, labels))
    results = linker.link_many(documents, **(options | {"threshold": "none"}))
    pairs = zip(track(results, len(documents), "Linking to the subset"), labels, strict=True)
    links = [link for result, right in pairs for link in _scored(result, right)]
    if not any(link.correct for link in links):
        raise InputError("the model found none of the labelled links. Check the KB's ids and names.")
    return Calibration(best_threshold(links, count)[0], sweep(links, count), count)
