"""The tagger's spans, read in the light of their document: its abbreviations, and how it tags each string."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate

from sublink.backends import Span
from sublink.paradigms.ner_ned.boundaries import mend
from sublink.paradigms.ner_ned.candidates import Query
from sublink.paradigms.ner_ned.expansion import Sentences, expand
from sublink.paradigms.ner_ned.proposal import LIKELY, Proposal, occurrences

_SURE = 0.9
_MAX_REPEATED = 500
_LINE = re.compile(r"[^\s|](?:[^\t\r\n|]*[^\s|])?")
_RAGGED_STARTS = (*"-,.;:/)]", "and ", "or ", "of ")
_RAGGED_ENDS = (*",;:/([", " and", " or", " of")


def _tagged(text: str, sentences: Sentences, spans: Sequence[Span]) -> list[Proposal]:
    found: dict[tuple[int, int, str], Proposal] = {}
    for sentence, start, end, kind, probability in spans:
        shift = sentences[sentence][0]
        start, end = start + shift, end + shift
        if kind == "Chemical" and probability >= LIKELY:
            start, end = mend(text, start, end, sentences[sentence])
        written = text[start:end]
        if same := found.get((start, end, kind)):
            same.probability = max(same.probability, probability)
        elif not (written.startswith(_RAGGED_STARTS) or written.endswith(_RAGGED_ENDS)):
            found[start, end, kind] = Proposal(start, end, sentence, Query(written, kind), probability)
    return list(found.values())


def _lines(proposals: list[Proposal]) -> list[Proposal]:
    """The tagger runs the entries of a list or the cells of a table together. Offer each too."""
    lines: dict[tuple[int, int], Proposal] = {}
    broken = [p for p in proposals if "|" in p.written.text or not p.written.text.isprintable()]
    for whole in sorted(broken, key=lambda proposal: proposal.probability):
        for line in _LINE.finditer(whole.written.text):
            start, end = whole.start + line.start(), whole.start + line.end()
            if (start, end) != (whole.start, whole.end):
                query = Query(line[0], whole.written.type)
                lines[start, end] = Proposal(
                    start, end, whole.sentence, query, whole.probability, is_line=True
                )
    return list(lines.values())


def _repeats(
    text: str, sentences: Sentences, proposals: list[Proposal], shorts: Container[str]
) -> Iterator[Proposal]:
    """A string that the tagger is sure of in prose, where it saw nothing: in a table, a heading or a list."""
    sure = {p.written.text: p.written for p in proposals if p.probability >= _SURE and not p.is_line}
    spans = sorted([(p.start, p.end) for p in proposals])
    reach = [0, *accumulate([end for _, end in spans], max)]
    for written in [query for string, query in sure.items() if len(string) > 2 and string not in shorts][
        :_MAX_REPEATED
    ]:
        for start, end in occurrences(written.text, text):
            if reach[bisect_right(spans, (end, 0))] <= start:
                sentence = bisect_right(sentences, (start, len(text))) - 1
                if end <= sentences[sentence][1]:
                    yield Proposal(start, end, sentence, Query(text[start:end], written.type), 0.0)


def propose(text: str, sentences: Sentences, spans: Sequence[Span]) -> list[Proposal]:
    if not spans:
        return []
    proposals = _tagged(text, sentences, spans)
    proposals += _lines(proposals)
    defined = expand(text, sentences, proposals)
    proposals += list(_repeats(text, sentences, proposals, defined))
    by_string: dict[tuple[str, str], list[Proposal]] = {}
    for proposal in proposals:
        by_string.setdefault((proposal.written.text.lower(), proposal.written.type), []).append(proposal)
    for group in by_string.values():
        mean = sum([proposal.probability for proposal in group]) / len(group)
        for proposal in group:
            proposal.elsewhere = mean
    return proposals
