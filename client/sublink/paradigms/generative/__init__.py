"""`generative`, after GENRE: copy each sentence, writing its mentions as `{ mention } [ name ]`.

A draft shows where the generator would put mentions. Names are retrieved for those, inside the view, and the
generator then writes the sentence under a trie of them: it chooses each span and name, or marks nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sublink.backends import Backend
from sublink.backends.prompts import Allowed, Marked, Prompt
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.paradigms.generative.glossary import Glossary
from sublink.paradigms.generative.names import Offer, exact_offers, similar_offers
from sublink.paradigms.link import Link
from sublink.sentences import split_sentences
from sublink.view import View

UNTYPED = "Concept"  # a mention has its concept's type, and some KBs have none
_SURE = -0.03  # a mention that scores this has nearly all of the probability
Offers = dict[tuple[int, int, int], list[Offer]]  # by sentence, start and end


class Sentences:
    """A document as the generator gets it."""

    def __init__(self, document: Document) -> None:
        self.spans = split_sentences(document)
        self.glossary = Glossary(document.text, self.spans)
        texts = (document.text[start:end] for start, end in self.spans)
        self.drafts = [Prompt(text, self.glossary.context(text)) for text in texts]

    def written(self, marked: Marked) -> str:
        return self.drafts[marked.sentence].text[marked.start : marked.end]

    def prompts(self, offers: Offers) -> list[Prompt]:
        allowed: list[list[Allowed]] = [[] for _ in self.drafts]
        for (sentence, start, end), offered in offers.items():
            allowed[sentence].append(Allowed(start, end, [offer.name for offer in offered]))
        return [draft._replace(allowed=names) for draft, names in zip(self.drafts, allowed, strict=True)]

    def links(self, marks: list[Marked], offers: Offers, view: View) -> Iterator[Link]:
        for sentence, start, end, name, score in marks:
            _, concepts, via = offers[sentence, start, end][name]
            kind, at = next(iter(view.kb.types[concepts[0]]), UNTYPED), self.spans[sentence][0]
            for concept in concepts:
                yield Link(at + start, at + end, kind, sentence, concept, score, via)


class Generative:
    default_mode = "prune"

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        bundle.model("generator")
        self._backend = backend

    def offer(self, documents: Sequence[Sentences], drafts: list[list[Marked]], view: View) -> list[Offers]:
        """The names for each mention of the drafts."""
        asked = [
            {m[:3]: (document.written(m), document.glossary.expand(document.written(m))) for m in marks}
            for document, marks in zip(documents, drafts, strict=True)
        ]
        pairs = {pair: None for mentions in asked for pair in mentions.values()}
        exact = {text: exact_offers(text, view) for text in {text for pair in pairs for text in pair}}
        unknown = (long for written, long in pairs if not exact[long])
        similar = dict(similar_offers(unknown, view, self._backend))

        def offered(written: str, long: str) -> list[Offer]:
            found = exact[long] or similar.get(long, [])
            if long == written:
                return found
            # MPTP is better known than its long form. Shorter forms mean too many things to overrule it.
            known = exact[written] if len(written) > 3 and not exact[long] else []
            return known + [offer._replace(via="abbreviation") for offer in found]

        return [{span: offered(*pair) for span, pair in mentions.items()} for mentions in asked]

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
        written = self._backend.generate([document.prompts(open_offers)])[0] if doubtful else []
        return sorted(written + [marked for marked in draft if marked.sentence not in doubtful])

    def link(self, documents: Sequence[Document], view: View) -> list[list[Link]]:
        split = [Sentences(document) for document in documents]
        drafts = self._backend.generate([document.drafts for document in split])
        return [
            list(document.links(self._write(document, draft, offers), offers, view))
            for document, draft, offers in zip(split, drafts, self.offer(split, drafts, view), strict=True)
        ]
