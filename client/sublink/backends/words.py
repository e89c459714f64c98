"""A sentence's tokens and words, put together from those of its parts, which repeat far more than it does."""

import re
from array import array

from tokenizers import Tokenizer, normalizers, pre_tokenizers

# Each token is four int32: its id; how far it moves a cursor through the text; and from that cursor, the
# start and end of the word that it opens. A token that opens none has INSIDE for its end.
TOKEN_BYTES = 16
INSIDE = 1
_REMEMBERED, _LONGEST = 100_000, 40
# BERT's tokenizer always cuts at spaces and at ASCII punctuation. These parts cover a text without a gap.
_PART = re.compile(r" ?[^ !-/:-@\[-`{-~]+| ?.", re.DOTALL)


def _cuts_like_bert(tokenizer: Tokenizer) -> bool:
    return (
        isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        and isinstance(tokenizer.normalizer, normalizers.BertNormalizer | None)
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )


def _is_one_word(pair: str) -> bool:
    return pair.isalnum() and max(pair) < "\u3000"  # from there on, scripts are written without spaces


class Words(dict[str, bytes]):
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._encode, self._in_parts = tokenizer.encode, _cuts_like_bert(tokenizer)

    def __missing__(self, part: str) -> bytes:
        if len(self) > _REMEMBERED:
            self.clear()
        tokens = self.whole(part)
        if len(part) <= _LONGEST:
            self[part] = tokens
        return tokens

    def whole(self, text: str) -> bytes:
        """A token joins the word before it where the two touch inside a run of letters and digits."""
        encoding, size = self._encode(text, add_special_tokens=False), len(text)
        tokens: list[int] = []
        word, reached, plain = 0, -1, text.isascii() and text.lstrip().isalnum()
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if start == end:
                tokens += (token, 0, 0, INSIDE)
                continue
            if start < reached or (start == reached and (plain or _is_one_word(text[start - 1 : start + 1]))):
                tokens += (token, 0, 0, INSIDE)
                tokens[word] = end - size
            else:
                tokens += (token, 0, start - size, end - size)
                word = len(tokens) - 1
            reached = end
        if tokens:
            tokens[1] = size
        return array("i", tokens).tobytes()

    def of(self, sentence: str) -> bytes:
        if self._in_parts and all(parts := list(map(self.__getitem__, _PART.findall(sentence)))):
            return b"".join(parts)
        return self.whole(sentence)  # a part without tokens could not move the cursor
