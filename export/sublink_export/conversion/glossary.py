"""Learning a glossary from the abbreviations that unlabelled text defines."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from sublink.abbreviations import find_definitions, singular
from sublink.document import Document
from sublink.glossary import Glossary, Usual
from sublink.sentences import split_sentences
from sublink_kb.keys import name_key
from sublink_kb.store import KB

_SHARE = 0.6
_DOUBT = {3: 1.0, 4: 0.5}  # unseen meanings, by the short form's length: longer ones have fewer
_LEAST_DOUBT = 0.25


def learn_glossary(documents: Iterable[Document], kb: KB, types: Collection[str]) -> Glossary:
    """The short forms that mostly stand for one concept of these types."""
    uses: dict[str, list[str]] = defaultdict(list)
    for document in documents:
        text, found = document.text, find_definitions(document.text, split_sentences(document))
        defined = {
            singular(d.short): text[d.long_start : d.long_end] for d in found if d.long_start is not None
        }
        for short, long in defined.items():
            uses[short].append(" ".join(long.split()))
    glossary = {}
    for short, long_forms in uses.items():
        meanings = {
            long: tuple(kb.concept_of_name[kb.find_names(long)][:1]) or name_key(long) for long in long_forms
        }
        ((meaning, count),) = Counter(map(meanings.get, long_forms)).most_common(1)
        share = count / (len(long_forms) + _DOUBT.get(len(short), _LEAST_DOUBT))
        fits = isinstance(meaning, tuple) and not set(types).isdisjoint(kb.types[meaning[0]])
        if fits and len(short) > 2 and not short.islower() and short.isprintable() and share >= _SHARE:
            ((long, _),) = Counter(long for long in long_forms if meanings[long] == meaning).most_common(1)
            glossary[short] = Usual(long, share)
    return glossary
