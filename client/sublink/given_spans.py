"""Linking mentions that the caller found."""

import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sublink.abbreviations import find_definitions
from sublink.dictionary.matching import Text
from sublink.dictionary.overrides import Overrides
from sublink.dictionary.spotting import type_of
from sublink.document import Document
from sublink.paradigms.link import Link
from sublink.paradigms.ner_ned import NerNed
from sublink.paradigms.ner_ned.candidates import Query
from sublink.result import Via
from sublink.view import View
from sublink_kb.errors import UsageError
from sublink_kb.keys import name_key

Spans = Iterable[tuple[int, int] | tuple[int, int, str]]


class _Given(NamedTuple):
    start: int
    end: int
    type: str  # empty where the caller gave none


def _checked(span: Sequence[object], text: str) -> _Given:
    try:
        start, end, *rest = span
        (kind,) = rest or [""]
        given = _Given(operator.index(start), operator.index(end), str(kind or ""))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise UsageError(f"{span!r} is no span. Give (start, end) or (start, end, type).") from None
    if not 0 <= given.start < given.end <= len(text):
        raise UsageError(
            f"the span {given[:2]} is empty, or outside the text's {len(text):,} characters. "
            "Count characters, not tokens or bytes."
        )
    return given


def link_spans(
    document: Document, spans: Spans, paradigm: NerNed, view: View, overrides: Overrides | None
) -> list[Link]:
    """Each span's concept, as if the tagger were sure of it. One without a type is tried as each type."""
    text, whole = Text(document), document.text
    given = {span[:2]: span for span in sorted(_checked(span, whole) for span in spans)}.values()
    long_forms = {
        definition.short: whole[definition.long_start : definition.long_end]
        for definition in reversed(list(find_definitions(whole, text.sentences)))
        if definition.long_start is not None
    }
    asked = {}
    for span in given:
        written = whole[span.start : span.end].strip()
        kinds = [kind for kind in paradigm.types if kind.casefold() == span.type.casefold()] or paradigm.types
        asked[span] = written, [Query(long_forms.get(written, written), kind) for kind in kinds]
    answers = paradigm.resolver(view).resolve({q: None for _, queries in asked.values() for q in queries})

    def fit(query: Query) -> tuple[bool, bool, float]:
        """A drug's name must not get by under the looser rules for a disease's."""
        answer = answers[query]
        return answer.exact, any(query.type in view.kb.types[c] for c in answer.concepts), answer.chance

    links = []
    for span, (written, queries) in asked.items():
        sentence, query = text.sentence_at(span.start), max(queries, key=fit)
        rows = (overrides.find(name_key(form), form) for form in (written, query.text)) if overrides else ()
        if overrides and (forced := next((row for row in rows if row is not None), None)) is not None:
            found = overrides.links(span.start, span.end, sentence, forced)
        else:
            answer = answers[query]
            via: Via = "abbreviation" if query.text != written else "name" if answer.exact else "similar"
            found = [
                Link(*span[:2], type_of(view.kb.types[c], paradigm.types), sentence, c, answer.chance, via)
                for c in answer.concepts
            ]
        found = found or [Link(*span[:2], type_of((), ()), sentence, None, 0.0, None)]
        links += [link._replace(type=span.type or link.type) for link in found]
    return links
