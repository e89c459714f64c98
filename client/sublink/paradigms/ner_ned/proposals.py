"""The tagger's spans, read in the light of their document: its abbreviations, and how it tags each string."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sublink.abbreviations import Definition, find_definitions
from sublink.backends import Span
from sublink.paradigms.ner_ned.candidates import Query

LIKELY = 0.3  # a span the tagger doubts more than this links by an exact name or not at all
_MAX_ABBREVIATIONS = 500
_LINE = re.compile(r"\S(?:[^\t\r\n]*\S)?")
_RAGGED = re.compile(r"\A(?:[-,.;:/)\]]|(?:and|or|of) )|(?:[,;:/(\[]| and| or| of)\Z")


@dataclass(slots=True)
class Proposal:
    start: int
    end: int
    sentence: int
    written: Query
    probability: float
    elsewhere: float = 0.0  # the mean probability of this string over the document
    partner: float | None = None  # the probability of its long form, or of its short one
    expanded: Query | None = None  # with the document's abbreviations written out
    is_short: bool = False
    is_line: bool = False  # of a span that runs over several
    stands_for_whole: bool = True

    @property
    def likely(self) -> bool:
        return not self.is_line and max(self.probability, self.elsewhere, self.partner or 0) >= LIKELY


class _LongForm(NamedTuple):
    text: str
    tagged: Proposal | None
    whole: bool = True  # the short form's letters match this, and no more or less


def _long_form(text: str, definition: Definition, ending: Sequence[Proposal]) -> _LongForm | None:
    """What an abbreviation stands for: the mention before it, or else the words that its letters match."""
    short, start = definition.short, definition.long_start
    tagged = max(ending, key=lambda proposal: proposal.probability, default=None)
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


def _definitions(
    text: str, sentences: Sequence[tuple[int, int]], proposals: list[Proposal]
) -> dict[str, _LongForm]:
    ending = defaultdict(list)
    for proposal in proposals:
        ending[proposal.end].append(proposal)
    defined: dict[str, _LongForm] = {}
    for definition in find_definitions(text, sentences):
        short = definition.short
        short = short[:-1] if len(short) > 2 and short[-1] == "s" and short[-2].isupper() else short
        if short not in defined and (long := _long_form(text, definition, ending[definition.long_end])):
            defined[short] = long
            if len(defined) == _MAX_ABBREVIATIONS:
                break
    return defined


def _untagged_shorts(
    text: str,
    sentences: Sequence[tuple[int, int]],
    shorts: re.Pattern[str],
    types: dict[str, str],
    proposals: list[Proposal],
) -> Iterator[Proposal]:
    taken = {(proposal.start, proposal.end) for proposal in proposals}
    for match in shorts.finditer(text):
        if match[1] in types and match.span() not in taken:
            sentence = bisect_right(sentences, (match.start(), len(text))) - 1
            # After "arsenic (As)", a sentence may still start with "As".
            if not (match[0].istitle() and match.start() == sentences[sentence][0]):
                yield Proposal(*match.span(), sentence, Query(match[0], types[match[1]]), 0.0)


def _expand(text: str, sentences: Sequence[tuple[int, int]], proposals: list[Proposal]) -> None:
    defined = _definitions(text, sentences, proposals)
    if not defined:
        return
    either = "|".join(map(re.escape, sorted(defined, key=len, reverse=True)))
    shorts, bracketed = re.compile(rf"(?<!\w)({either})s?(?!\w)"), re.compile(rf" ?\((?:{either})s?\)")
    types = {p.written.text: p.written.type for p in proposals if p.probability >= LIKELY}
    types |= {
        short: long.written.type
        for short, (_, long, _) in defined.items()
        if long and long.probability >= LIKELY
    }
    proposals.extend(list(_untagged_shorts(text, sentences, shorts, types, proposals)))
    uses = defaultdict(list)
    for proposal in proposals:
        written, kind = proposal.written
        if match := shorts.fullmatch(written):
            long, tagged, proposal.stands_for_whole = defined[match[1]]
            proposal.is_short, proposal.partner = True, tagged.probability if tagged else 0.0
            proposal.expanded = Query(
                long, tagged.written.type if tagged and tagged.probability >= LIKELY else kind
            )
            uses[match[1]].append(proposal.probability)
        elif shorts.search(written):
            proposal.expanded = Query(
                shorts.sub(lambda m: defined[m[1]].text, bracketed.sub("", written)), kind
            )
    for short, probabilities in uses.items():
        if tagged := defined[short].tagged:
            tagged.partner = sum(probabilities) / len(probabilities)


def _lines(proposals: list[Proposal]) -> list[Proposal]:
    """The tagger sees no line breaks or tabs, and so runs the entries of a list together. Offer each too."""
    lines: dict[tuple[int, int], Proposal] = {}
    for whole in sorted(proposals, key=lambda proposal: proposal.probability):
        for line in _LINE.finditer(whole.written.text) if not whole.written.text.isprintable() else ():
            start, end = whole.start + line.start(), whole.start + line.end()
            if (start, end) != (whole.start, whole.end):
                query = Query(line[0], whole.written.type)
                lines[start, end] = Proposal(
                    start, end, whole.sentence, query, whole.probability, is_line=True
                )
    return list(lines.values())


def propose(text: str, sentences: Sequence[tuple[int, int]], spans: Sequence[Span]) -> list[Proposal]:
    proposals = []
    for sentence, start, end, kind, probability in spans:
        start, end = start + sentences[sentence][0], end + sentences[sentence][0]
        if not _RAGGED.search(written := text[start:end]):
            proposals.append(Proposal(start, end, sentence, Query(written, kind), probability))
    proposals += _lines(proposals)
    _expand(text, sentences, proposals)
    by_string = defaultdict(list)
    for proposal in proposals:
        by_string[proposal.written.text.lower(), proposal.written.type].append(proposal)
    for group in by_string.values():
        mean = sum([proposal.probability for proposal in group]) / len(group)
        for proposal in group:
            proposal.elsewhere = mean
    return proposals
