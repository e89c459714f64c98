"""Every score that a corpus's labels and a system's answers allow."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sublink.document import Annotation, Document
from sublink.evaluation.biocreative import (
    NO_CONCEPT,
    Chemicals,
    Scores,
    chemicals_of,
    score_ids,
    score_mentions,
)
from sublink.evaluation.bridges import Parents
from sublink.evaluation.gold import is_bioc, topics_of
from sublink.evaluation.linking import Judge, Report, score
from sublink.evaluation.predictions import Answer
from sublink.formats import read
from sublink.result import Result
from sublink_kb.errors import InputError, warn


class Evaluation(NamedTuple):
    documents: int
    links: Report | None  # the partial-KB paper's scores
    track: dict[str, Scores]  # BioCreative's: spans, identifiers, indexing


def annotations_of(result: Result) -> list[Annotation]:
    return [Annotation(m.start, m.end, m.text, m.type, (m.concept,)) for m in result.mentions]


class Corpus:
    def __init__(self, path: Path) -> None:
        self.path, self.documents = path, list(read(path))
        self.topics = [topics_of(document) for document in self.documents]
        self.has_mentions = any(document.annotations for document in self.documents)
        self.has_topics = any(self.topics)
        if not self.has_mentions and not self.has_topics:
            raise InputError(
                f"{path} has no annotation and no indexing. Give PubTator, BioC, or records with `chemicals`."
            )
        if self.has_topics and is_bioc(path):  # which has no way to write an empty list
            self.topics = [topics or [] for topics in self.topics]

    def labelled(self) -> list[Document]:
        """A record that was never indexed has unknown topics, not none."""
        pairs = zip(self.documents, self.topics, strict=True)
        return [document for document, topics in pairs if self.has_mentions or topics is not None]

    def evaluate(self, answers: Sequence[Answer], judge: Judge, parents: Parents) -> Evaluation:
        """`answers` holds one for each document."""
        links, track = None, dict[str, Scores]()
        indexed = any(answer.topics is not None for answer in answers)
        if self.has_mentions and (not indexed or any(answer.annotations for answer in answers)):
            links, track = self._mentions(answers, judge, parents)
        if self.has_topics and (indexed or not self.has_mentions):
            if not indexed:
                warn("the predictions have no topics, so every linked chemical counts as one.")
                answers = [Answer(topics=[*chemicals_of(a.annotations).ids - {NO_CONCEPT}]) for a in answers]
            pairs = [
                (_ids(right, judge) - _outside(right, judge), _ids(answer.topics or (), judge))
                for right, answer in zip(self.topics, answers, strict=True)
                if right is not None
            ]
            if any(right for right, _ in pairs):
                track["indexing"] = score_ids(pairs, parents)
        if indexed and not self.has_topics and not any(answer.annotations for answer in answers):
            raise InputError(f"the predictions are topics, and {self.path} has no indexing. Give mentions.")
        if links is None and not track:
            raise InputError(
                f"{self.path} has no label with a concept of this KB and subset. Check its format and ids."
            )
        return Evaluation(len(self.labelled()), links, track)

    def _mentions(
        self, answers: Sequence[Answer], judge: Judge, parents: Parents
    ) -> tuple[Report | None, dict[str, Scores]]:
        both = [(d.annotations, a.annotations) for d, a in zip(self.documents, answers, strict=True)]
        links = score((judge.gold(right), judge.predicted(given)) for right, given in both)
        pairs = []
        for right, given in ((chemicals_of(right), chemicals_of(given)) for right, given in both):
            # As `--unlinked` leaves a mention whose concept is outside the subset.
            outside = _outside(right.ids, judge)
            ids = _ids(right.ids, judge) - outside | ({NO_CONCEPT} if outside else set())
            pairs.append((Chemicals(right.spans, ids), Chemicals(given.spans, _ids(given.ids, judge))))
        track = score_mentions(pairs, parents) if any(right.spans for right, _ in pairs) else {}
        if not any(right.ids - {NO_CONCEPT} for right, _ in pairs):  # a corpus of spans, or another subset
            track = {"spans": track["spans"]} if track and judge.subset is None else {}
        return links if links.gold else None, track


def _ids(concepts: Iterable[str], judge: Judge) -> set[str]:
    return set(map(judge.current, concepts))


def _outside(concepts: Iterable[str], judge: Judge) -> set[str]:
    """Those that the KB has and the subset lacks. An id that the KB lacks still counts, as in the track."""
    rows = () if judge.subset is None else map(judge.kb.find_id, _ids(concepts, judge))
    return {judge.kb.ids[row] for row in rows if row is not None and row not in (judge.subset or ())}
