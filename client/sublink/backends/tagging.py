"""The tagger's two ends, for every backend: a document's sentences to rows, and probabilities to spans."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from sublink.backends import Span
from sublink.backends.rows import Ints, Packer, Rows
from sublink.backends.words import INSIDE, TOKEN_BYTES
from sublink_kb.vectors import Floats

FLOOR = 0.02  # a less likely span is not worth a look in the KB
MAX_WORDS = 100  # each bracket and hyphen of a systematic name is one


def _windows(count: int, room: int) -> Iterator[tuple[int, int, int]]:
    """Cover `count` tokens by overlapping windows: (start, end, how many first tokens are context)."""
    margin = room // 8
    pieces = max(1, -(-(count - 2 * margin) // (room - 2 * margin)))
    cuts = [margin + (count - 2 * margin) * piece // pieces for piece in range(pieces + 1)]
    for piece in range(pieces):
        yield cuts[piece] - margin, cuts[piece + 1] + margin, margin if piece else 0


def encode(packer: Packer, sentences: Sequence[str]) -> tuple[Rows, Ints]:
    """One document's rows, and its words as [slot of the first token, sentence, start, end].

    A document shares no row with another. A place in a row changes the order in which attention sums, and
    int8 rounding can blow that last digit up into another span.
    """
    tokenised = list(map(packer.words.of, sentences))
    tokens = np.frombuffer(b"".join(tokenised), np.int32).reshape(-1, 4)
    ids, room, prefix = tokens[:, 0].tolist(), packer.room, len(packer.prefix)
    sequences, shifts, kept = [], [], []
    first = cursor = 0
    for number, text in enumerate(sentences):
        if count := len(tokenised[number]) // TOKEN_BYTES:
            for start, end, skipped in _windows(count, room) if count > room else [(0, count, 0)]:
                sequences.append(ids[first + start : first + end])
                shifts.append((prefix - first - start, number, -cursor, -cursor))
                kept.append(end - start - skipped - (room // 8 if end < count else 0))
            first, cursor = first + count, cursor + len(text)
    rows, slots, _ = packer.pack(sequences)
    windows = np.array(shifts, np.int32).reshape(-1, 4)
    windows[:, 0] += slots
    words = windows.repeat(kept, axis=0)
    words[:, 0] += np.arange(first, dtype=np.int32)
    cursors = tokens[:, 1].cumsum(dtype=np.int32)
    words[:, 2] += tokens[:, 2] + cursors
    words[:, 3] += tokens[:, 3] + cursors
    return rows, words.compress(tokens[:, 3] != INSIDE, axis=0)


def label_types(labels: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(label[2:] for label in labels if label[:2] in ("B-", "I-")))


@lru_cache
def _columns(labels: tuple[str, ...]) -> list[tuple[str, int, int]]:
    """Each type's B and I. One that the tagger lacks is the column after the last."""
    column = {label: place for place, label in enumerate(labels)}
    return [(kind, column.get(f"B-{kind}", -1), column.get(f"I-{kind}", -1)) for kind in label_types(labels)]


def decode(probabilities: Floats, words: Ints, labels: Sequence[str]) -> list[Span]:
    """Every span whose least likely decision (its start, a word inside, its end) is above FLOOR."""
    of_word = np.zeros(
        (len(words) + 1, len(labels) + 1)
    )  # with a word of zeros, both last and before the first
    of_word[:-1, :-1] = probabilities.reshape(-1, len(labels)).take(words[:, 0], axis=0)
    chance, place, spans = of_word.item, words.item, []
    for kind, begin, inside in _columns(tuple(labels)):
        for first in (of_word[:, begin] + of_word[:, inside] >= FLOOR).nonzero()[0].tolist():
            sentence, before = place(first, 1), 0.0
            if place(first - 1, 1) == sentence:
                before = chance(first - 1, begin) + chance(first - 1, inside)
            # An I with nothing to continue starts a span too.
            likely = chance(first, begin) + max(chance(first, inside) - before, 0)
            for last in range(first, first + MAX_WORDS) if likely >= FLOOR else ():
                more = chance(last + 1, inside)
                if more and place(last + 1, 1) != sentence:
                    more = 0.0
                if 1 - more >= FLOOR:
                    spans.append(Span(sentence, place(first, 2), place(last, 3), kind, min(likely, 1 - more)))
                if more < FLOOR:
                    break
                likely = min(likely, more)
    return sorted(spans)
