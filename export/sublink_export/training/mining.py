"""Passages with their gold links and hard negatives: what the retriever and the reader both learn from.

The negatives are the names nearest to each mention. Finding them needs no trained retriever, so the two
models can be trained at the same time.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sublink.backends import Backend
from sublink.document import Document
from sublink.evaluation.gold import split_composites
from sublink.paradigms.ned_ner.lexicon import Candidate, Lexicon
from sublink.paradigms.ned_ner.passages import split_passages
from sublink.paradigms.ned_ner.retrieval import Neighbour, of_types, search
from sublink.progress import track
from sublink.view import View
from sublink_kb.columns import Mask
from sublink_kb.errors import InputError, UsageError
from sublink_kb.keys import fold, name_key
from sublink_kb.parallel import ordered_map
from sublink_kb.store import KB
from sublink_kb.vectors import Floats

_NAMES = 10
_CHUNK = 512
_SAME = 0.9  # the least cosine between two spellings of a name
_DECOY_SHARE = 0.3
_LONG_WORD = re.compile(r"\b[^\W\d_]{7,}\b")
_TYPED_SHARE = 0.99


class Site(NamedTuple):
    """A mention, or words that a retriever might take for one."""

    start: int
    end: int
    query: str  # its folded text
    concept: int | None


class Example(NamedTuple):
    text: str
    corpus: int
    sites: list[Site]
    lexical: list[Candidate]


@dataclass(frozen=True, slots=True)
class Mined:
    examples: list[Example]
    weights: list[float]  # of each corpus
    types: list[tuple[str, ...]]  # the KB's types that each corpus labels
    wanted: list[Mask]  # and their concepts
    near: dict[str, list[Neighbour]]  # by query
    right: dict[tuple[str, int], Neighbour]  # the name of a mention's concept that is nearest to it

    def all_types(self) -> list[str]:
        return sorted({kind for types in self.types for kind in types})

    def within(self, subset: Mask) -> "Mined":
        """For in-KB training: as if neither the KB nor the corpora knew of any other concept."""
        examples = [
            Example(
                text,
                corpus,
                [site for site in sites if site.concept is None or subset[site.concept]],
                [candidate for candidate in lexical if subset[candidate.concepts[0]]],
            )
            for text, corpus, sites, lexical in self.examples
        ]
        right = {key: name for key, name in self.right.items() if subset[name.concept]}
        if not right:
            raise UsageError("no annotation links to a concept of --subset. Widen it, or give other corpora.")
        near = {query: [n for n in found if subset[n.concept]] for query, found in self.near.items()}
        wanted = [mask & subset for mask in self.wanted]
        return replace(self, examples=examples, wanted=wanted, near=near, right=right)


class _Link(NamedTuple):
    start: int
    end: int
    text: str
    concept: int | None  # None where the KB lacks the id


def _links(documents: Sequence[Document], kb: KB, id_map: Mapping[str, str]) -> list[list[_Link]]:
    """A type that never links to this KB, such as genes to MeSH, is left out as if it were not labelled."""
    found = [
        [
            (a, kb.find_id(a.concepts[0] or ""))
            for a in split_composites(d.annotations, id_map)
            if any(a.concepts[:1])
        ]
        for d in documents
    ]
    linking = {a.type for pairs in found for a, row in pairs if row is not None}
    return [[_Link(a.start, a.end, a.text, row) for a, row in pairs if a.type in linking] for pairs in found]


def _types(concepts: Counter[int], kb: KB) -> tuple[str, ...]:
    """The fewest types that hold nearly all of a corpus's links. Any other is unknown there, not absent."""
    left, types = Counter[tuple[str, ...]](), []
    for concept, count in concepts.items():
        left[kb.types[concept]] += count
    del left[()]
    while left.total() > (1 - _TYPED_SHARE) * concepts.total():
        kinds = sorted({kind for its in left for kind in its})
        types.append(max(kinds, key=lambda kind: sum(n for its, n in left.items() if kind in its)))
        left = Counter({its: n for its, n in left.items() if types[-1] not in its})
    return tuple(types)


def _examples(
    document: Document, links: list[_Link], corpus: int, lexicon: Lexicon, coin: random.Random
) -> Iterator[Example]:
    taught = frozenset(name_key(link.text) for link in links)
    for passage in split_passages(document, lexicon.is_name):
        text = passage.text
        here = [
            (span, link.concept) for link in links if (span := passage.from_document(link.start, link.end))
        ]
        if any(concept is None for _, concept in here):
            continue  # the right answer is not known
        spans = {span: concept for span, concept in here if fold(text[slice(*span)])}
        if coin.random() < _DECOY_SHARE and (words := list(_LONG_WORD.finditer(text))):
            start, end = coin.choice(words).span()
            if not any(start < after and before < end for before, after in spans):
                spans[start, end] = None
        sites = [Site(*span, fold(text[slice(*span)]), spans[span]) for span in sorted(spans)]
        yield Example(text, corpus, sites, lexicon.find(text, held_out=taught))


def _nearest_name(vector: Floats, concept: int, view: View) -> Neighbour:
    first = view.kb.first_name.item(concept)
    codes = view.names.codes[first : view.kb.first_name[concept + 1]].astype(np.float32)
    cosines = codes @ vector / view.names.scale
    return Neighbour(float(cosines.max()), concept, view.kb.names[first + int(cosines.argmax())])


def mine(
    corpora: Mapping[str, tuple[Sequence[Document], float]],
    view: View,
    backend: Backend,
    id_map: Mapping[str, str],
) -> Mined:
    """`corpora` holds each one's documents and weight, by its name."""
    examples, types, wanted, coin = list[Example](), [], [], random.Random(0)
    for number, (name, (documents, _)) in enumerate(corpora.items()):
        links = _links(documents, view.kb, id_map)
        concepts = Counter(link.concept for some in links for link in some if link.concept is not None)
        if not concepts:
            raise InputError(f"{name} links no mention to a concept of this KB. Check its ids, or give --kb.")
        types.append(_types(concepts, view.kb))
        wanted.append(of_types(view.kb, types[-1]))
        lexicon = Lexicon(view, wanted[-1])
        for document, its_links in track(zip(documents, links, strict=True), len(links), "Finding names"):
            examples += _examples(document, its_links, number, lexicon, coin)
    meant: dict[str, set[int | None]] = {}
    for site in (site for example in examples for site in example.sites):
        meant.setdefault(site.query, set()).add(site.concept)
    queries, near, right = sorted(meant), {}, {}

    def look_up(start: int) -> list[tuple[str, Floats, list[Neighbour]]]:
        vectors = backend.embed(some := queries[start : start + _CHUNK], packed=True)
        return list(zip(some, vectors, search(vectors, view, _NAMES), strict=True))

    starts = range(0, len(queries), _CHUNK)
    for chunk in track(ordered_map(look_up, starts, backend.workers), len(starts), "Finding negatives"):
        for query, vector, found in chunk:
            # A mention that is no name of the KB must not find the alias that it taught.
            own = None if view.kb.find_names(query) else name_key(query)
            near[query] = found = [n for n in found if n.cosine < _SAME or name_key(n.name) != own]
            for concept in (concept for concept in meant[query] if concept is not None):
                listed = next((neighbour for neighbour in found if neighbour.concept == concept), None)
                right[query, concept] = listed or _nearest_name(vector, concept, view)
    return Mined(examples, [weight for _, weight in corpora.values()], types, wanted, near, right)
