"""What a text-to-text model learns from: prompts with their answers, and batches of them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sublink.backends.prompts import Task
from sublink.decoding.answers import occurrences
from sublink.decoding.pieces import name_tokens
from sublink.decoding.wording import QUOTE, Wording
from sublink.document import Annotation, Document
from sublink.evaluation.linking import Judge
from sublink.paradigms.generative.glossary import Glossary
from sublink.paradigms.generative.spelling import nearest_name
from sublink.paradigms.generative.windows import topic_windows
from sublink.sentences import split_sentences
from sublink_export.training.loop import Arrays
from sublink_export.training.marked_text import UNUSED, padded
from sublink_kb.store import KB

_NEIGHBOURS = 0.04  # a batch comes from this share of the text, sorted by length
_GROUPS = 2  # of such neighbours in a step. More would make its matrix products small and slow.


class Lesson(NamedTuple):
    source: list[int]
    answer: list[int]


def _listings(wording: Wording, task: Task, text: str, spans: Iterable[tuple[int, int]]) -> Iterator[Lesson]:
    """Each string is listed once, in the text's own tokens where it can be: copying is easy to learn."""
    whole = [
        (s, e) for s, e in sorted(spans) if QUOTE not in text[s:e] and (s, e) in occurrences(text[s:e], text)
    ]
    for piece, source in wording.finding(task, text):
        firsts, lasts = ({at: gap for gap, at in edges.items()} for edges in (piece.starts, piece.ends))
        strings: dict[str, list[int]] = {}
        for start, end in whole:
            if start in firsts and end in lasts:
                strings.setdefault(text[start:end], piece.tokens[firsts[start] : lasts[end]])
            elif firsts and lasts and min(firsts) <= start and end <= max(lasts):
                strings.setdefault(text[start:end], name_tokens(wording.packer, [text[start:end]])[0])
        cue = [wording.cues[task]] if wording.cues else []
        yield Lesson(source + cue, wording.listing(strings.values()))


def entity_lessons(wording: Wording, document: Document, mentions: Sequence[Annotation]) -> Iterator[Lesson]:
    for at, until in split_sentences(document):
        spans = [(m.start - at, m.end - at) for m in mentions if at <= m.start and m.end <= until]
        yield from _listings(wording, "entities", document.text[at:until], spans)


def name_lessons(
    wording: Wording, document: Document, mentions: Sequence[Annotation], judge: Judge
) -> Iterator[Lesson]:
    """One for each linked string, where it first stands, with its abbreviations written out."""
    if not (gold := judge.gold(mentions)):
        return
    text, sentences = document.text, split_sentences(document)
    glossary, first = Glossary(text, sentences), {text[s:e]: (s, e) for s, e in sorted(gold, reverse=True)}
    for written, (start, end) in first.items():
        for at, until in sentences:
            if at <= start and end <= until:
                long = glossary.expand(written)
                sentence = text[at:start] + long + text[end:until]
                name = nearest_name(judge.kb, judge.kb.by_id[gold[start, end]][0], long)
                source = wording.normalizing(sentence, start - at, start - at + len(long))
                yield Lesson(source, [*name_tokens(wording.packer, [name])[0], wording.end])


def topic_lessons(wording: Wording, document: Document, topics: Sequence[int], kb: KB) -> Iterator[Lesson]:
    """The answer is the topics' names that a window holds, in any case, singular or plural."""
    rows = (row for concept in topics for row in range(kb.first_name[concept], kb.first_name[concept + 1]))
    names = {kb.names[row].lower() for row in rows}
    forms = {form for name in names for form in (name, name.removesuffix("s"), f"{name}s")}
    for window in topic_windows(document):
        lower = window.replace("İ", "i").lower()  # the one letter that grows
        spans = {span for form in forms for span in occurrences(form, lower)}
        outer = [a for a in spans if not any(b != a and b[0] <= a[0] and a[1] <= b[1] for b in spans)]
        yield from _listings(wording, "topics", window, outer)


class Lessons:
    """Draws batches, of short lessons and of long ones, so that little is padded and the tasks still mix."""

    def __init__(self, corpora: Sequence[tuple[Sequence[Lesson], float]], batch_tokens: int) -> None:
        listed = [lesson for corpus, _ in corpora for lesson in corpus]
        weights = np.repeat([weight for _, weight in corpora], [len(corpus) for corpus, _ in corpora])
        lengths = np.array([len(lesson.source) + len(lesson.answer) for lesson in listed])
        order = np.argsort(lengths, kind="stable")
        self._lessons, self._lengths = [listed[n] for n in order.tolist()], lengths[order]
        self._edges, self._batch_tokens = np.cumsum(weights[order] * self._lengths), batch_tokens

    def steps(self, epochs: float) -> int:
        return max(1, round(epochs * float(self._edges[-1]) / self._batch_tokens))

    def _group(self, centre: float, rng: np.random.Generator) -> list[Lesson]:
        low, high = centre - (reach := min(_NEIGHBOURS, centre, 1 - centre)), centre + reach
        length = self._lengths[np.searchsorted(self._edges, centre * self._edges[-1])]
        places = rng.uniform(low, high, max(1, self._batch_tokens // _GROUPS // length)) * self._edges[-1]
        return [self._lessons[n] for n in np.searchsorted(self._edges, places).tolist()]

    def __call__(self, rng: np.random.Generator) -> Arrays:
        """`sources` and `targets` hold the groups one after another, and `sizes` their numbers of rows."""
        groups = [self._group((number + rng.random()) / _GROUPS, rng) for number in range(_GROUPS)]
        sources, targets = zip(*(lesson for group in groups for lesson in group), strict=True)
        sizes = np.array([len(group) for group in groups])
        return {"sources": padded(sources, UNUSED), "targets": padded(targets, UNUSED), "sizes": sizes}
