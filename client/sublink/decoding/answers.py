"""The constraints of a text-to-text model's answers, and the way from a list of strings back to spans."""

from collections.abc import Iterator, Mapping, Sequence

from sublink.decoding.beam import Hypothesis, Moves
from sublink.decoding.pieces import Piece
from sublink.decoding.wording import MAX_ANSWER, Wording


class Listing:
    """Any tokens, up to the end token or the limit. The state is how many may still come."""

    start = MAX_ANSWER

    def __init__(self, end: int) -> None:
        self._end = end

    def moves(self, state: int) -> Moves[int]:
        return Moves(free=lambda token: 0 if token == self._end else state - 1)

    def is_final(self, state: int) -> bool:
        return not state


class Naming:
    """One of the names, whose trie is scored in a single pass. The final state is its number."""

    start = -1

    def __init__(self, names: Sequence[Sequence[int]], end: int) -> None:
        self._moves = Moves[int]()
        for number, name in enumerate(names):
            self._moves.add((*name, end), number)

    def moves(self, state: int) -> Moves[int]:
        return self._moves

    def is_final(self, state: int) -> bool:
        return state != self.start


def listed(wording: Wording, text: str, piece: Piece, answer: Hypothesis[int]) -> Iterator[tuple[str, float]]:
    """Each string of an answer, and the mean log-likelihood of its tokens and quotes."""
    for place in wording.strings(answer.tokens):
        tokens, log_probs = list(answer.tokens[place][1:-1]), answer.log_probs[place]
        # A copy of the source's tokens is spelled as the text has it: T5 has no token for "α" or "<".
        copies = [
            text[start : piece.ends[gap + len(tokens)]]
            for gap, start in piece.starts.items()
            if tokens and gap + len(tokens) in piece.ends and piece.tokens[gap : gap + len(tokens)] == tokens
        ]
        for string in copies or [wording.packer.tokenizer.decode(tokens, skip_special_tokens=False).strip()]:
            yield string, sum(log_probs) / len(log_probs)


def occurrences(string: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the string stands as whole words."""
    start = text.find(string) if any(map(str.isalnum, string)) else -1
    while start >= 0:
        end = start + len(string)
        if not (text[max(0, start - 1) : start].isalnum() or text[end : end + 1].isalnum()):
            yield start, end
        start = text.find(string, start + 1)


def recover(scores: Mapping[str, float], text: str) -> list[tuple[int, int, float]]:
    """Every occurrence of the strings, but none inside a longer one's. One that is not there is dropped."""
    taken: set[int] = set()
    spans = []
    for string in sorted(scores, key=lambda string: (-len(string), string)):
        for start, end in occurrences(string, text):
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                spans.append((start, end, scores[string]))
    return sorted(spans)
