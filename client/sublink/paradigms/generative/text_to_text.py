"""`generative` with a text-to-text model: it lists each sentence's entities, and each is then linked.

A T5 writes an entity's name, under a trie of those retrieved inside the view. A GPT has no such prompt, so
its entities go to the resolver of `ner-ned`. A string is linked once in a document, where it first stands.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from sublink.backends import Backend
from sublink.backends.prompts import Allowed, Marked, Prompt
from sublink.bundle import Bundle
from sublink.decoding.wording import GPT
from sublink.document import Document
from sublink.paradigms.generative.names import offers_for
from sublink.paradigms.generative.sentences import UNTYPED, Sentences
from sublink.paradigms.link import Link
from sublink.paradigms.ner_ned import NerNed
from sublink.paradigms.ner_ned.candidates import Query
from sublink.result import Via
from sublink.view import View

_LEAST = 1e-6  # a chance, whose logarithm must be a number


class _Named(NamedTuple):
    concepts: tuple[int, ...]
    score: float
    via: Via


class TextToText:
    default_mode = "prune"

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        model = bundle.model("generator")
        self._backend, self._types = backend, model.labels or (UNTYPED,)
        self._ner_ned = NerNed(bundle, backend) if model.style == GPT else None

    def _normalized(self, document: Sentences, first: dict[str, Marked], view: View) -> dict[str, _Named]:
        pairs = [(written, document.glossary.expand(written)) for written in first]
        offers, prompts = offers_for(pairs, view, self._backend), []
        for (written, long), (sentence, start, end, *_) in zip(pairs, first.values(), strict=True):
            text, names = document.drafts[sentence].text, [offer.name for offer in offers[written, long]]
            allowed = Allowed(start, start + len(long), names)
            prompts.append(Prompt(text[:start] + long + text[end:], allowed=[allowed]))
        named = {}
        for marked in self._backend.generate([prompts])[0]:
            pair = pairs[marked.sentence]
            _, concepts, via = offers[pair][marked.name]
            named[pair[0]] = _Named(concepts, marked.score, via)
        return named

    def _resolved(
        self, ner_ned: NerNed, document: Sentences, first: dict[str, Marked], view: View
    ) -> dict[str, _Named]:
        longs = {written: document.glossary.expand(written) for written in first}
        kinds = [kind for kind in ner_ned.types if kind in self._types] or ner_ned.types
        queries = {long: [Query(long, kind) for kind in kinds] for long in longs.values()}
        answers, named = ner_ned.resolver(view).resolve(q for each in queries.values() for q in each), {}
        for written, long in longs.items():
            best = max((answers[query] for query in queries[long]), key=lambda a: (a.exact, a.chance))
            via: Via = "abbreviation" if long != written else "name" if best.exact else "similar"
            if best.concepts:
                named[written] = _Named(best.concepts, log(max(best.chance, _LEAST)), via)
        return named

    def link_marks(self, document: Sentences, marks: Sequence[Marked], view: View) -> list[Link]:
        """A link's score is its mark's plus its name's."""
        first: dict[str, Marked] = {}
        for marked in marks:
            first.setdefault(document.written(marked), marked)
        if self._ner_ned:
            named = self._resolved(self._ner_ned, document, first, view)
        else:
            named = self._normalized(document, first, view)
        links = []
        for marked in marks:
            at, found = document.spans[marked.sentence][0], named.get(document.written(marked))
            kinds = (
                self._types if len(self._types) == 1 else view.kb.types[found.concepts[0]] if found else ()
            )
            span = at + marked.start, at + marked.end, next(iter(kinds), UNTYPED), marked.sentence
            if found:
                links += [
                    Link(*span, concept, marked.score + found.score, found.via) for concept in found.concepts
                ]
            else:
                links.append(Link(*span, None, marked.score, None))
        return links

    def link(self, documents: Sequence[Document], view: View) -> list[list[Link]]:
        split = [Sentences(document) for document in documents]
        found = self._backend.generate([document.drafts for document in split])
        return [self.link_marks(document, marks, view) for document, marks in zip(split, found, strict=True)]
