"""The tagger's two ends, for every backend: a document's sentences to rows, and probabilities to spans."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from sublink.backends import Span
from sublink.backends.rows import Ints, Packer, Rows
from sublink_kb.vectors import Floats

FLOOR = 0.02  # a less likely span is not worth a look in the KB
MAX_WORDS = 40
_ALPHANUMERIC = np.array([chr(code).isalnum() for code in range(0x3000)] + [False])


def _windows(count: int, room: int) -> Iterator[tuple[int, int, int]]:
    """Cover `count` tokens by overlapping windows: (start, end, how many first tokens are context)."""
    margin = room // 8
    pieces = max(1, -(-(count - 2 * margin) // (room - 2 * margin)))
    cuts = [margin + (count - 2 * margin) * piece // pieces for piece in range(pieces + 1)]
    for piece in range(pieces):
        yield cuts[piece] - margin, cuts[piece + 1] + margin, margin if piece else 0


def _words(sentences: Sequence[str], tokens: Ints) -> Ints:
    """Join each token to the one before it where the two touch inside a run of letters and digits."""
    tokens = tokens[tokens[:, 2] < tokens[:, 3]]
    _, sentence, start, end = tokens.T
    codes = np.frombuffer(" ".join(sentences).encode("utf-32-le"), np.uint32)
    alphanumeric = _ALPHANUMERIC[np.minimum(codes, len(_ALPHANUMERIC) - 1)]
    at = start + np.cumsum([0, *(len(text) + 1 for text in sentences)])[sentence]
    touching = (sentence[1:] == sentence[:-1]) & (start[1:] <= end[:-1])
    inside = touching & ((alphanumeric[at[1:]] & alphanumeric[at[1:] - 1]) | (start[1:] < end[:-1]))
    first = np.ones(len(tokens), bool)
    first[1:] = ~inside
    words: Ints = tokens[first]
    words[:, 3] = end[np.roll(first, -1)]
    return words


def encode(packer: Packer, sentences: Sequence[str]) -> tuple[Rows, Ints]:
    """One document's rows, and its words as [slot of the first token, sentence, start, end].

    A document shares no row with another. A place in a row changes the order in which attention sums, and
    int8 rounding can blow that last digit up into another span.
    """
    encodings = [packer.tokenizer.encode(text, add_special_tokens=False) for text in sentences]
    sequences, context, kept = [], [], []
    for encoding in encodings:
        ids = encoding.ids
        for start, end, skipped in _windows(len(ids), packer.room) if ids else ():
            sequences.append(ids[start:end])
            context.append(skipped + len(packer.prefix))
            kept.append(end - start - skipped - (packer.room // 8 if end < len(ids) else 0))
    rows, slots, _ = packer.pack(sequences)
    sizes, count = np.array(kept, np.int32), sum(kept)
    tokens = np.empty((count, 4), np.int32)
    tokens[:, 0] = np.repeat(
        slots + np.array(context, np.int32) - np.cumsum(sizes) + sizes, sizes
    ) + np.arange(count)
    tokens[:, 1] = np.repeat(np.arange(len(encodings)), np.array([len(e) for e in encodings], np.int32))
    offsets = chain.from_iterable(chain.from_iterable(encoding.offsets for encoding in encodings))
    tokens[:, 2:] = np.fromiter(offsets, np.int32, 2 * count).reshape(-1, 2)
    return rows, _words(sentences, tokens)


def label_types(labels: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(label[2:] for label in labels if label[:2] in ("B-", "I-")))


def decode(probabilities: Floats, words: Ints, labels: Sequence[str]) -> list[Span]:
    """Every span whose least likely decision (its start, a word inside, its end) is above FLOOR."""
    of_word = probabilities.reshape(-1, len(labels))[words[:, 0]].astype(np.float64)
    opens = np.flatnonzero(np.diff(words[:, 1], prepend=-1))
    spans, nothing = [], np.zeros(len(words))
    for kind in label_types(labels):
        begin, inside = (
            of_word[:, labels.index(f"{p}-{kind}")] if f"{p}-{kind}" in labels else nothing for p in "BI"
        )
        before = np.roll(begin + inside, 1)
        before[opens] = 0
        starts = begin + np.maximum(inside - before, 0)  # an I with nothing to continue starts a span too
        goes_on = np.append(inside, 0)
        goes_on[opens] = 0
        for first in np.flatnonzero(starts >= FLOOR).tolist():
            likely, (_, sentence, start, _) = starts.item(first), words[first].tolist()
            for last in range(first, first + MAX_WORDS):
                more = goes_on.item(last + 1)
                if 1 - more >= FLOOR:
                    spans.append(Span(sentence, start, words.item(last, 3), kind, min(likely, 1 - more)))
                likely = min(likely, more)
                if likely < FLOOR:
                    break
    return sorted(spans)
