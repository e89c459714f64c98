"""What the generator learns from: sentences, with their mentions and names, and batches of them."""

import random
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sublink.backends.rows import Packer
from sublink.decoding.markup import Markers
from sublink.decoding.pieces import MAX_NAME, cut, name_tokens, with_context
from sublink.document import Document
from sublink.evaluation.linking import Judge
from sublink.paradigms.generative.glossary import Glossary
from sublink.paradigms.generative.spelling import nearest_name
from sublink.sentences import split_sentences
from sublink_export.training.loop import Arrays
from sublink_export.training.variants import vary
from sublink_kb.keys import fold

UNUSED = -100  # torch's cross-entropy skips this target
_SWAP_CONCEPTS, _SWAP_LETTERS, _VARIED_SHARE = 40_000, 50, 0.2
_NEIGHBOURS = 0.04  # a batch comes from this share of the text, sorted by length


class Named(NamedTuple):
    first: int
    last: int
    name: list[int]
    types: tuple[str, ...]


class Example(NamedTuple):
    tokens: list[int]
    context: list[int]
    mentions: list[Named]


Swaps = dict[tuple[str, ...], list[list[list[int]]]]  # by types: a mention's tokens, and its name's


def examples(documents: Iterable[Document], judge: Judge, packer: Packer) -> Iterator[Example]:
    """A mention stays unmarked if its concept is outside the judge's subset, or if it splits a word."""
    kb = judge.kb

    @cache
    def target(curie: str, mention: str) -> tuple[list[int], tuple[str, ...]]:
        concept = kb.by_id[curie][0]
        return name_tokens(packer, [nearest_name(kb, concept, mention)])[0], kb.types[concept]

    for document in documents:
        text, sentences = document.text, split_sentences(document)
        glossary, gold = Glossary(text, sentences), sorted(judge.gold(document.annotations).items())
        by_sentence: list[list[tuple[int, int, str]]] = [[] for _ in sentences]
        for (start, end), curie in gold if sentences else ():
            by_sentence[bisect_right(sentences, (start, len(text))) - 1].append((start, end, curie))
        for (at, until), links in zip(sentences, by_sentence, strict=True):
            for piece in cut(packer, text[at:until], glossary.context(text[at:until])):
                firsts, lasts = (
                    {at + o: g for g, o in edges.items()} for edges in (piece.starts, piece.ends)
                )
                mentions: list[Named] = []
                for start, end, curie in links:
                    first, last = firsts.get(start, -1), lasts.get(end, -1)
                    if (mentions[-1].last if mentions else 0) <= first < last <= first + MAX_NAME:
                        mentions.append(Named(first, last, *target(curie, glossary.expand(text[start:end]))))
                yield Example(piece.tokens, piece.context, mentions)


def swaps(judge: Judge, wanted: set[tuple[str, ...]], packer: Packer, seed: int) -> Swaps:
    """Names of the KB to put in the place of mentions, some of them spelled a little differently."""
    kb, rng = judge.kb, random.Random(seed)
    found: Swaps = {types: [] for types in wanted}
    inside = np.ones(len(kb), bool) if judge.subset is None else judge.subset.mask
    for types, pairs in found.items():
        concepts = np.flatnonzero(inside & kb.types.holding([t in types for t in kb.types.vocabulary()]))
        for concept in rng.sample(concepts.tolist(), min(len(concepts), _SWAP_CONCEPTS)):
            name = kb.names[rng.randrange(kb.first_name[concept], kb.first_name[concept + 1])]
            if len(name) <= _SWAP_LETTERS and ", " not in name and (folded := fold(name)):
                mention = vary(folded, types, rng) if rng.random() < _VARIED_SHARE else name
                name = name if mention == name else nearest_name(kb, concept, mention)
                pairs += filter(all, [name_tokens(packer, [mention, name])])
    return found


def padded(rows: Sequence[Sequence[int]], filler: int) -> np.ndarray:
    array = np.full((len(rows), max(map(len, rows))), filler, np.int64)
    for line, row in zip(array, rows, strict=True):
        line[: len(row)] = row
    return array


class MarkedText:
    """Draws batches. `aims` holds the place in the source that is due at each target token."""

    def __init__(
        self,
        corpora: Sequence[tuple[Sequence[Example], float]],
        names: Swaps,
        *,
        swap: float,
        batch_tokens: int,
        packer: Packer,
        markers: Markers,
    ) -> None:
        self._names, self._swap, self._batch_tokens = names, swap, batch_tokens
        self._packer, self._markers = packer, markers
        listed = [example for corpus, _ in corpora for example in corpus]
        weights = np.repeat([weight for _, weight in corpora], [len(corpus) for corpus, _ in corpora])
        lengths = np.array([len(e.tokens) + 2 + sum(len(m.name) + 4 for m in e.mentions) for e in listed])
        order = np.argsort(lengths, kind="stable")
        self._examples, self._lengths = [listed[n] for n in order.tolist()], lengths[order]
        self._edges = np.cumsum(weights[order] * self._lengths)

    def steps(self, epochs: float) -> int:
        return max(1, round(epochs * float(self._edges[-1]) / self._batch_tokens))

    def _written(self, example: Example, coin: Callable[[], float]) -> tuple[list[int], list[int], list[int]]:
        packer, markers = self._packer, self._markers
        source, target, aims = [*packer.prefix], [*packer.prefix], [*range(len(packer.prefix))]

        def copy(tokens: list[int], then: int) -> None:
            aims.extend(range(len(source), len(source) + len(tokens) + 1))
            source.extend(tokens)
            target.extend([*tokens, then])

        at, spare = 0, packer.room - len(with_context(packer, example.tokens, example.context))
        for first, last, name, types in example.mentions:
            mention, others = example.tokens[first:last], self._names.get(types)
            if others and not example.context and coin() < self._swap:  # a definition must stay true
                other = others[int(coin() * len(others))]
                if (longer := len(other[0]) - len(mention)) <= spare:
                    (mention, name), spare = other, spare - longer
            copy(example.tokens[at:first], markers.open)
            copy(mention, markers.close)
            target += [markers.name, *name, markers.end]
            aims += [len(source)] + [UNUSED] * (len(name) + 1)
            at = last
        copy(example.tokens[at:], packer.suffix[-1])
        return with_context(packer, source, example.context) + packer.suffix, target, aims

    def __call__(self, rng: np.random.Generator) -> Arrays:
        centre = rng.random()
        low, high = centre - (reach := min(_NEIGHBOURS, centre, 1 - centre)), centre + reach
        longest = self._lengths[np.searchsorted(self._edges, high * self._edges[-1] * (1 - 1e-12))]
        places = rng.uniform(low, high, max(1, self._batch_tokens // longest)) * self._edges[-1]
        coin = random.Random(int(rng.integers(1 << 62))).random
        drawn = (
            self._written(self._examples[n], coin) for n in np.searchsorted(self._edges, places).tolist()
        )
        sources, targets, aims = zip(*drawn, strict=True)
        table = padded(targets, UNUSED)
        return {
            "sources": padded(sources, UNUSED),
            "targets": table,
            "aims": padded(aims, UNUSED),
            "slots": np.flatnonzero(table != UNUSED),
        }
