"""A document's abbreviations, written out wherever it uses them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from sublink.abbreviations import Definition, find_definitions, short_before, singular
from sublink.paradigms.ner_ned.candidates import Query
from sublink.paradigms.ner_ned.proposal import LIKELY, Proposal, occurrences

_MAX_ABBREVIATIONS = 500
_ANOTHER_NAME = re.compile(r"-[A-Z]+-?\d| et al\b")  # follows the MDA of MDA-MB-231, and an author called Li
Sentences = Sequence[tuple[int, int]]
_Use = tuple[int, int, str]  # start, end and short form


class _LongForm(NamedTuple):
    text: str
    tagged: Proposal | None
    whole: bool = True  # the short form's letters match this, and no more or less


def _long_form(text: str, definition: Definition, ending: Sequence[Proposal]) -> _LongForm | None:
    """What an abbreviation stands for: the mention before it, or else the words that its letters match."""
    short, start = definition.short, definition.long_start
    tagged = max(ending, key=lambda proposal: proposal.probability) if ending else None
    if tagged and tagged.probability >= LIKELY:
        long = tagged.written.text
        if start is not None:  # "heparin-induced thrombocytopenia (HIT)" is a thrombocytopenia
            return _LongForm(long, tagged, tagged.start <= start)
        letters = [letter for letter in short.lower() if letter.isalpha()]
        related = 2 * sum(letter in long.lower() for letter in letters) >= len(letters)
        return (
            _LongForm(long, tagged, False) if related and len(long) > len(short) and short.isupper() else None
        )
    if start is None:
        return None
    return _LongForm(text[start : definition.long_end], next((p for p in ending if p.start == start), None))


def _definitions(text: str, sentences: Sentences, proposals: list[Proposal]) -> dict[str, _LongForm]:
    """The first of each. Those that put the short form first, as a caption's legend does, only fill gaps."""
    ending: dict[int, list[Proposal]] = {}
    for proposal in proposals:
        ending.setdefault(proposal.end, []).append(proposal)
    defined: dict[str, _LongForm] = {}
    for definition in find_definitions(text, sentences):
        short = singular(definition.short)
        if short not in defined and (
            long := _long_form(text, definition, ending.get(definition.long_end, ()))
        ):
            defined[short] = long
            if len(defined) == _MAX_ABBREVIATIONS:
                return defined
    for p in proposals:
        if p.probability >= LIKELY and (listed := short_before(text, p.start, p.end, sentences[p.sentence])):
            defined.setdefault(singular(listed), _LongForm(p.written.text, p))
            if len(defined) == _MAX_ABBREVIATIONS:
                break
    return defined


def _uses(text: str, defined: dict[str, _LongForm]) -> list[_Use]:
    """In reading order. Of two that overlap, the earlier or longer one stays."""
    uses: list[_Use] = []
    found = [(start, -end, short) for short in defined for start, end in occurrences(short, text)]
    for start, minus_end, short in sorted(found):
        if not uses or start >= uses[-1][1]:
            uses.append((start, -minus_end, short))
    return uses


def _untagged(
    text: str, sentences: Sentences, uses: list[_Use], types: dict[str, str], proposals: list[Proposal]
) -> Iterator[Proposal]:
    taken = {(proposal.start, proposal.end) for proposal in proposals}
    for start, end, short in uses:
        if short in types and (start, end) not in taken:
            sentence = bisect_right(sentences, (start, len(text))) - 1
            # After "arsenic (As)", a sentence may still start with "As".
            if end <= sentences[sentence][1] and not (
                text[start:end].istitle() and start == sentences[sentence][0]
            ):
                yield Proposal(start, end, sentence, Query(text[start:end], types[short]), 0.0)


def _written_out(text: str, proposal: Proposal, uses: list[_Use], defined: dict[str, _LongForm]) -> str:
    """A short form in brackets only repeats what stands before it."""
    written, at = "", proposal.start
    for start, end, short in uses:
        if at < start and end < proposal.end and text[start - 1] + text[end] == "()":
            written, at = written + text[at : start - 1].removesuffix(" "), end + 1
        else:
            written, at = written + text[at:start] + defined[short].text, end
    return written + text[at : proposal.end]


def expand(text: str, sentences: Sentences, proposals: list[Proposal]) -> Container[str]:
    """Give each proposal its long form, and add the short forms that the tagger missed. Returns them all."""
    defined = _definitions(text, sentences, proposals)
    if not defined:
        return defined
    uses = _uses(text, defined)
    types = {p.written.text: p.written.type for p in proposals if p.probability >= LIKELY}
    types |= {
        short: long.written.type
        for short, (_, long, _) in defined.items()
        if long and long.probability >= LIKELY
    }
    proposals.extend(list(_untagged(text, sentences, uses, types, proposals)))
    proposals[:] = [
        p for p in proposals if p.written.text not in defined or not _ANOTHER_NAME.match(text, p.end)
    ]
    starts, ends, tagged_as = [use[0] for use in uses], [use[1] for use in uses], defaultdict(list)
    for proposal in proposals:
        written, kind = proposal.written
        if (short := written if written in defined else written.removesuffix("s")) in defined:
            long, tagged, proposal.stands_for_whole = defined[short]
            proposal.is_short, proposal.partner = True, tagged.probability if tagged else 0.0
            proposal.expanded = Query(
                long, tagged.written.type if tagged and tagged.probability >= LIKELY else kind
            )
            tagged_as[short].append(proposal.probability)
        elif inside := uses[bisect_left(starts, proposal.start) : bisect_right(ends, proposal.end)]:
            proposal.expanded = Query(_written_out(text, proposal, inside, defined), kind)
    for short, probabilities in tagged_as.items():
        if tagged := defined[short].tagged:
            tagged.partner = sum(probabilities) / len(probabilities)
    return defined
