"""A corpus as flat arrays of tokens, cut into sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublink.document import Document
from sublink.formats import read
from sublink.sentences import split_sentences
from sublink_export.training.rows import WIDTH, Ints, ranges
from sublink_kb.errors import InputError

MAX_TOKENS = WIDTH - 2
_CHUNK = 20_000  # the tokenizer's results are large objects, so only so many are alive at once


@dataclass(frozen=True, slots=True)
class Tokens:
    """Offsets count in the documents' texts laid end to end. No special tokens are among these."""

    ids: Ints
    offsets: Ints  # start and end
    starts_word: NDArray[np.bool_]
    windows: Ints  # first token and length of each sentence, or of each part of a long one


def read_corpus(path: Path, *, without: frozenset[str] = frozenset()) -> list[Document]:
    """The documents of a file, but for those whose text is in `without`."""
    documents = [document for document in read(path) if document.text.strip()]
    if not documents:
        raise InputError(f"{path} has no text. Check that it is the file you meant.")
    if not (documents := [document for document in documents if document.text not in without]):
        raise InputError(f"all of {path} is also in a --dev file. Keep training and dev documents apart.")
    return documents


def document_starts(documents: Sequence[Document]) -> list[int]:
    return [0, *accumulate(len(document.text) for document in documents)][:-1]


def _windows(lengths: Ints, starts_word: NDArray[np.bool_]) -> Ints:
    windows = []
    for end, length in zip(np.cumsum(lengths).tolist(), lengths.tolist(), strict=True):
        start = end - length
        while end - start > MAX_TOKENS:
            size = MAX_TOKENS - int(starts_word[start + MAX_TOKENS : start : -1].argmax())
            windows.append((start, size))
            start += size
        if end > start:
            windows.append((start, end - start))
    return np.array(windows, np.int64).reshape(-1, 2)


def tokenize(documents: Sequence[Document], tokenizer: Any) -> Tokens:
    sentences = [
        (shift + start, document.text[start:end])
        for shift, document in zip(document_starts(documents), documents, strict=True)
        for start, end in split_sentences(document)
    ]
    chunks = []
    for at in range(0, len(sentences), _CHUNK):
        shifts, texts = zip(*sentences[at : at + _CHUNK], strict=True)
        encodings = tokenizer.backend_tokenizer.encode_batch(texts, add_special_tokens=False)
        lengths = np.fromiter(map(len, encodings), np.int64)
        ids = np.fromiter(chain.from_iterable(e.ids for e in encodings), np.int64)
        words = np.fromiter(chain.from_iterable(e.word_ids for e in encodings), np.int64)
        pairs = chain.from_iterable(e.offsets for e in encodings)
        offsets = np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2)
        starts_word = (np.diff(words, prepend=-1) != 0) | (ranges(np.zeros_like(lengths), lengths) == 0)
        chunks.append((ids, offsets + np.repeat(shifts, lengths)[:, None], starts_word, lengths))
    ids, offsets, starts_word, lengths = map(np.concatenate, zip(*chunks, strict=True))
    return Tokens(ids, offsets, starts_word, _windows(lengths, starts_word))


def encode(texts: Sequence[str], tokenizer: Any) -> tuple[Ints, Ints]:
    """The ids of short texts end to end, and each text's length."""
    encodings = tokenizer.backend_tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    ids = np.fromiter(chain.from_iterable(e.ids for e in encodings), np.int64)
    return ids, np.fromiter(map(len, encodings), np.int64)


def bracket(ids: Ints, lengths: Ints, tokenizer: Any) -> tuple[Ints, Ints, Ints]:
    """Put each sequence between start and end tokens: the ids, the lengths, and where the old ids went."""
    ends = np.cumsum(lengths + 2)
    inner = ranges(ends - lengths - 1, lengths)
    bracketed = np.full(ends[-1], tokenizer.cls_token_id, np.int64)
    bracketed[inner], bracketed[ends - 1] = ids, tokenizer.sep_token_id
    return bracketed, lengths + 2, inner


class WindowSampler:
    """Draws the windows of several corpora, numbered as if the corpora's tokens were laid end to end."""

    def __init__(self, corpora: Sequence[Tokens], weights: Sequence[float], batch_tokens: int) -> None:
        shifts = np.cumsum([0, *(len(corpus.ids) for corpus in corpora)])
        self._windows = np.concatenate([c.windows + np.array([shifts[n], 0]) for n, c in enumerate(corpora)])
        self._corpus = np.repeat(np.arange(len(corpora)), [len(corpus.windows) for corpus in corpora])
        shares = np.array(weights, float)[self._corpus]
        self._edges = np.cumsum(shares)
        self._count = max(1, round(batch_tokens / np.average(self._windows[:, 1] + 2, weights=shares)))

    def steps(self, epochs: float) -> int:
        return max(1, round(epochs * float(self._edges[-1]) / self._count))

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
        """The first token, length and corpus of each window."""
        chosen = np.searchsorted(self._edges, rng.random(self._count) * self._edges[-1])
        return self._windows[chosen, 0], self._windows[chosen, 1], self._corpus[chosen]
