"""Learning a glossary from the abbreviations that unlabelled text defines."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sublink.abbreviations import find_definitions, singular
from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.glossary import Glossary, Usual
from sublink.paradigms.ner_ned import NerNed
from sublink.paradigms.ner_ned.candidates import Query
from sublink.paradigms.ner_ned.resolver import Resolver
from sublink.progress import track
from sublink.sentences import split_sentences
from sublink.view import open_view
from sublink_kb.store import KB

_SHARE, _SURE = 0.5, 0.6
_DOUBT = {3: 1.0, 4: 0.5}  # meanings that the text does not show, by length: longer forms have fewer
_LEAST_DOUBT = 0.25


def _long_forms(documents: Iterable[Document]) -> dict[str, list[str]]:
    """For each short form, one from each document that defines it. Two letters mean too many things."""
    uses: dict[str, list[str]] = defaultdict(list)
    for document in documents:
        found = find_definitions(document.text, split_sentences(document))
        for short, d in {singular(d.short): d for d in found if d.long_start is not None}.items():
            if len(short) > 2 and not short.islower() and short.isprintable():
                uses[short].append(" ".join(document.text[d.long_start : d.long_end].split()))
    return uses


def _concepts(long_forms: list[str], resolver: Resolver, types: list[str]) -> list[tuple[int, ...]]:
    """None for a long form that is in doubt. Where one is a known name, the others may be its variants."""
    queries = [Query(long, kind) for long in long_forms for kind in types]
    if not any(resolver.exact(query).concepts for query in queries):
        return []
    answers = resolver.resolve(queries)
    best = (
        max((answers[Query(long, kind)] for kind in types), key=lambda a: a.chance) for long in long_forms
    )
    return [answer.concepts for answer in best if answer.chance >= _SURE and len(answer.concepts) == 1]


def learn_glossary(documents: Iterable[Document], bundle: Bundle, kb: KB) -> Glossary:
    """The short forms that mostly stand for one concept of the tagger's types."""
    uses, backend = _long_forms(documents), OnnxBackend(bundle)
    paradigm = NerNed(bundle, backend)
    resolver, glossary = paradigm.resolver(open_view(kb, bundle, backend, track)), {}
    for short, long_forms in track(uses.items(), len(uses), "Linking long forms"):
        for (concept,), count in Counter(_concepts(long_forms, resolver, paradigm.types)).most_common(1):
            if (share := count / (len(long_forms) + _DOUBT.get(len(short), _LEAST_DOUBT))) >= _SHARE:
                glossary[short] = Usual(kb.name(concept), share)
    return glossary
