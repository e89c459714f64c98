"""`ner-ned`: tag the mentions, then find each one's concept."""

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

from sublink.backends import Backend
from sublink.backends.tagging import label_types
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.formulas import on_the_line
from sublink.glossary import read_glossary
from sublink.paradigms.link import Link
from sublink.paradigms.ner_ned.candidates import Query
from sublink.paradigms.ner_ned.proposal import Proposal
from sublink.paradigms.ner_ned.proposals import propose
from sublink.paradigms.ner_ned.resolver import Answer, Resolver
from sublink.paradigms.ner_ned.scoring import Features, chance, logit
from sublink.result import Via
from sublink.sentences import split_sentences
from sublink.view import View
from sublink_kb.bounded import BoundedCache

_VIEWS = 4  # whose answers are remembered
_MENTION = 0.25  # a span less likely than this is no mention, even in `direct` mode
_LINE = 0.5


class Reading(NamedTuple):
    """A proposal with its concept, and the evidence that its span is a mention."""

    proposal: Proposal
    answer: Answer
    via: Via
    features: Features


def query_of(proposal: Proposal, resolver: Resolver) -> Query:
    """A name that holds an abbreviation, such as "HIV infection", is better left as it is."""
    if proposal.expanded and (proposal.is_short or not resolver.exact(proposal.written).exact):
        return proposal.expanded
    return proposal.written


def _reading(proposal: Proposal, query: Query, answer: Answer, resolver: Resolver) -> Reading:
    short = query is proposal.expanded or answer.guessed
    via: Via = "abbreviation" if short else "name" if answer.exact else "similar"
    # MPTP is better known than its long form. Shorter forms mean too many things to overrule a definition.
    if proposal.is_short and not answer.exact and len(proposal.written.text) > 3:
        known = resolver.exact(proposal.written)
        answer = known if known.chance > answer.chance and known.exact else answer
    features = {
        "tagger": logit(proposal.probability),
        "elsewhere": logit(proposal.elsewhere),
        "concept": answer.chance,
        "exact": answer.exact,
        "chemical": query.type == "Chemical",
        "exact chemical": answer.exact and query.type == "Chemical",
        "repeat": not proposal.probability and not proposal.is_short,
        "words": log(len(proposal.written.text.split()) or 1),
        "letters": log(len(proposal.written.text)),
    }
    if proposal.partner is not None:
        form = "short" if proposal.is_short else "long"
        features |= {f"{form} form": 1, f"{form} form's partner": logit(proposal.partner)}
        features[f"{form} form's tagger"] = features["tagger"]
        features["short form of more or less"] = not proposal.stands_for_whole
    return Reading(proposal, answer, via, features)


def _rank(scored: tuple[float, Reading]) -> float:
    span_chance, (proposal, answer, *_) = scored
    # A line of a span gives way to the whole only where that is a known name: "renal\nfailure".
    return -span_chance * (1 + (_LINE if proposal.is_line else answer.chance))


class NerNed:
    default_mode = "prune"

    def __init__(
        self, bundle: Bundle, backend: Backend, weights: dict[str, dict[str, float]] | None = None
    ) -> None:
        self._backend, self._weights = backend, weights or bundle.manifest.weights
        self.types = label_types(bundle.model("tagger").labels)
        self._glossary = read_glossary(bundle)
        self._resolvers = BoundedCache[Resolver](_VIEWS, lambda _: 1)

    def resolver(self, view: View) -> Resolver:
        key = None if view.subset is None else view.subset.id
        return self._resolvers.get(
            key, lambda: Resolver(view, self._backend, self._weights["concept"], self.types, self._glossary)
        )

    def propose(self, documents: Sequence[Document]) -> list[list[Proposal]]:
        sentences = [split_sentences(document) for document in documents]
        texts = [on_the_line(document.text) for document in documents]
        cut = [[text[start:end] for start, end in cuts] for text, cuts in zip(texts, sentences, strict=True)]
        return list(map(propose, texts, sentences, self._backend.tag(cut)))

    def read(self, proposals: list[list[Proposal]], view: View) -> list[list[Reading]]:
        resolver = self.resolver(view)
        asked = [[(p, query_of(p, resolver), p.likely) for p in found] for found in proposals]
        searched = resolver.resolve({query: None for found in asked for _, query, likely in found if likely})
        return [
            [
                _reading(proposal, query, answer, resolver)
                for proposal, query, likely in found
                if (answer := searched[query] if likely else resolver.exact(query)).exact or likely
            ]
            for found in asked
        ]

    def choose(self, readings: list[Reading]) -> Iterator[Link]:
        """Of spans that overlap, keep the likeliest."""
        weights = self._weights["span"]
        scored = [(chance(weights, reading.features), reading) for reading in readings]
        taken: set[int] = set()
        for span_chance, (proposal, answer, via, _) in sorted(scored, key=_rank):
            characters = range(proposal.start, proposal.end)
            if span_chance >= _MENTION and taken.isdisjoint(characters):
                taken.update(characters)
                kind = (proposal.expanded or proposal.written).type
                for concept in answer.concepts or [None]:
                    found = (concept, span_chance * answer.chance, None if concept is None else via)
                    yield Link(proposal.start, proposal.end, kind, proposal.sentence, *found)

    def link(self, documents: Sequence[Document], view: View) -> list[list[Link]]:
        readings = self.read(self.propose(documents), view)
        return [sorted(self.choose(found), key=lambda link: link.start) for found in readings]
