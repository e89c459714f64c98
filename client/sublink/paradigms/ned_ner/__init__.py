"""`ned-ner`, after EntQA (Zhang and others, 2022): retrieve a passage's concepts, then find their spans."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sublink.backends import Backend
from sublink.backends.reading import Answer, Question
from sublink.backends.retrieving import FLOOR
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.paradigms.link import Link
from sublink.paradigms.ned_ner.lexicon import Candidate, Lexicon
from sublink.paradigms.ned_ner.passages import Passage, split_passages
from sublink.paradigms.ned_ner.retrieval import Hit, of_types, rank, search, shortlist
from sublink.result import Via
from sublink.view import View
from sublink_kb.bounded import BoundedCache
from sublink_kb.columns import Mask
from sublink_kb.errors import InputError
from sublink_kb.keys import name_key

_VIEWS = 4  # whose lexicons are kept
_NAMES = 8  # fetched for each probe
_MENTION = 0.15  # the reader's own threshold: a less likely answer is no mention, even in `direct` mode


class Retrieved(NamedTuple):
    """A passage's concepts, the likeliest first, for measuring recall."""

    passage: Passage
    dense: list[int]
    joined: list[int]  # the lexical candidates, and then the dense ones
    read: list[int]  # those that reach the reader


class NedNer:
    default_mode = "prune"

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        if bundle.model("retriever").encoder != bundle.model("encoder").id:
            raise InputError(
                f"the retriever of {bundle.path} was made for another name encoder. Train one "
                "with: sublink train retriever, and add it with: sublink export --retriever"
            )
        self._backend, self.types = backend, bundle.model("reader").labels
        self._wanted = BoundedCache[Mask](1, lambda _: 1)
        self._lexicons = BoundedCache[Lexicon](_VIEWS + 1, lambda _: 1)

    def _mask(self, view: View) -> Mask:
        return self._wanted.get(view.kb.manifest.id, lambda: of_types(view.kb, self.types))

    def _lexicon(self, view: View) -> Lexicon:
        key = view.kb.manifest.id, None if view.subset is None else view.subset.id
        return self._lexicons.get(key, lambda: Lexicon(view, self._mask(view)))

    def _passages(self, documents: Sequence[Document], view: View) -> list[list[Passage]]:
        known = self._lexicon(view.narrowed(None)).is_name
        return [split_passages(document, known) for document in documents]

    def _hits(
        self, passages: list[list[Passage]], view: View, depth: int, floor: float
    ) -> list[list[list[Hit]]]:
        """By document and passage, from one search."""
        probed = self._backend.retrieve([[passage.text for passage in some] for some in passages])
        kept = [probes.saliences >= floor for probes in probed]
        vectors = np.concatenate([probes.vectors[mask] for probes, mask in zip(probed, kept, strict=True)])
        found = iter(search(vectors, view, depth))
        hits: list[list[list[Hit]]] = [[[] for _ in some] for some in passages]
        for its_hits, probes, mask in zip(hits, probed, kept, strict=True):
            for passage, end, salience in zip(*(column[mask].tolist() for column in probes[:3]), strict=True):
                its_hits[passage].append(Hit(end, salience, next(found)))
        return hits

    def _shortlists(self, passages: list[list[Passage]], view: View) -> list[list[list[Candidate]]]:
        lexicon, wanted = self._lexicon(view), self._mask(view)
        return [
            [shortlist(lexicon.find(p.text), hits, wanted) for p, hits in zip(some, its_hits, strict=True)]
            for some, its_hits in zip(passages, self._hits(passages, view, _NAMES, FLOOR), strict=True)
        ]

    def retrieve(self, document: Document, view: View, k: int) -> Iterator[Retrieved]:
        """The top `k` of each passage."""
        passages, lexicon = self._passages([document], view), self._lexicon(view)
        found = passages[0], self._hits(passages, view, 2 * k, 0)[0], self._shortlists(passages, view)[0]
        for passage, hits, read in zip(*found, strict=True):
            dense = [candidate.concepts[0] for _, candidate in rank(hits)]
            lexical = [concept for candidate in lexicon.find(passage.text) for concept in candidate.concepts]
            joined = list(dict.fromkeys([*lexical, *dense]))
            yield Retrieved(passage, dense[:k], joined[:k], [c for each in read for c in each.concepts])

    def _type(self, concept: int, view: View) -> str:
        types = view.kb.types[concept]
        return next((kind for kind in self.types if kind in types), types[0] if types else "Concept")

    def _choose(
        self, passages: list[Passage], asked: list[list[Candidate]], answers: list[Answer], view: View
    ) -> Iterator[Link]:
        """Of answers that overlap, keep the likeliest."""
        taken: set[int] = set()
        for number, name, start, end, probability in sorted(answers, key=lambda a: (-a.probability, a)):
            passage, candidate = passages[number], asked[number][name]
            span = passage.to_document(start, end) if probability >= _MENTION else None
            if span and span[0] in passage.own and taken.isdisjoint(range(*span)):
                taken.update(range(*span))
                via: Via = (
                    "name" if name_key(passage.text[start:end]) == name_key(candidate.name) else "similar"
                )
                via = "abbreviation" if any(start <= edit[2] < end for edit in passage.edits) else via
                kind = self._type(candidate.concepts[0], view)
                yield from (
                    Link(*span, kind, passage.sentence, c, probability, via) for c in candidate.concepts
                )

    def link(self, documents: Sequence[Document], view: View) -> list[list[Link]]:
        passages = self._passages(documents, view)
        asked = self._shortlists(passages, view)
        questions = [
            [Question(p.text, [c.name for c in candidates]) for p, candidates in zip(*pair, strict=True)]
            for pair in zip(passages, asked, strict=True)
        ]
        return [
            sorted(self._choose(*found, view), key=lambda link: link.start)
            for found in zip(passages, asked, self._backend.read(questions), strict=True)
        ]
