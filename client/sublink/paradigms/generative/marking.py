"""`generative`, after GENRE: copy each sentence, writing its mentions as `{ mention } [ name ]`.

A draft shows where the generator would put mentions. Names are retrieved for those, inside the view, and the
generator then writes the sentence under a trie of them: it chooses each span and name, or marks nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sublink.backends import Backend
from sublink.backends.prompts import Allowed, Marked, Prompt
from sublink.document import Document
from sublink.paradigms.generative.names import Offer, offers_for
from sublink.paradigms.generative.sentences import UNTYPED, Sentences
from sublink.paradigms.link import Link
from sublink.view import View

_SURE = -0.03  # a mention that scores this has nearly all of the probability
Offers = dict[tuple[int, int, int], list[Offer]]  # by sentence, start and end


def prompts_of(document: Sentences, offers: Offers) -> list[Prompt]:
    allowed: list[list[Allowed]] = [[] for _ in document.drafts]
    for (sentence, start, end), offered in offers.items():
        allowed[sentence].append(Allowed(start, end, [offer.name for offer in offered]))
    return [draft._replace(allowed=names) for draft, names in zip(document.drafts, allowed, strict=True)]


def _links(document: Sentences, marks: list[Marked], offers: Offers, view: View) -> Iterator[Link]:
    for sentence, start, end, name, score in marks:
        _, concepts, via = offers[sentence, start, end][name]
        kind, at = next(iter(view.kb.types[concepts[0]]), UNTYPED), document.spans[sentence][0]
        for concept in concepts:
            yield Link(at + start, at + end, kind, sentence, concept, score, via)


class Marking:
    default_mode = "prune"

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def offer(self, documents: Sequence[Sentences], drafts: list[list[Marked]], view: View) -> list[Offers]:
        """The names for each mention of the drafts."""
        asked = [
            {m[:3]: (document.written(m), document.glossary.expand(document.written(m))) for m in marks}
            for document, marks in zip(documents, drafts, strict=True)
        ]
        offers = offers_for([pair for mentions in asked for pair in mentions.values()], view, self._backend)
        return [{span: offers[pair] for span, pair in mentions.items()} for mentions in asked]

    def _write(self, document: Sentences, draft: list[Marked], offers: Offers) -> list[Marked]:
        """Most sentences need no second writing: their draft is allowed as it is, and beyond doubt."""
        doubtful = {
            marked.sentence
            for marked in draft
            if marked.score < _SURE
            or [offer.name.lower() for offer in offers[marked[:3]][:1]] != [document.written(marked).lower()]
        }
        doubtful |= {a.sentence for a, b in pairwise(draft) if a.sentence == b.sentence and b.start < a.end}
        open_offers = {span: offered for span, offered in offers.items() if span[0] in doubtful}
        written = self._backend.generate([prompts_of(document, open_offers)])[0] if doubtful else []
        return sorted(written + [marked for marked in draft if marked.sentence not in doubtful])

    def link(self, documents: Sequence[Document], view: View) -> list[list[Link]]:
        split = [Sentences(document) for document in documents]
        drafts = self._backend.generate([document.drafts for document in split])
        return [
            list(_links(document, self._write(document, draft, offers), offers, view))
            for document, draft, offers in zip(split, drafts, self.offer(split, drafts, view), strict=True)
        ]
