"""GENRE's constraint: copy the text, writing each mention as `{ mention } [ name ]` with an allowed name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from tokenizers import Tokenizer

from sublink.decoding.beam import Hypothesis, Moves
from sublink.decoding.pieces import MAX_NAME, Piece
from sublink_kb.trie import ROOT

MARKERS = ("<{>", "<}>", "<[>", "<]>")  # tokens of their own, since brackets are common in chemistry
_RUN, _MENTION_RUN = 8, 3  # tokens copied in one pass. Those after a marker that wins were read in vain.

Names = Mapping[tuple[int, int], Sequence[Sequence[int]]]  # by the gaps around a mention


class Markers(NamedTuple):
    open: int
    close: int
    name: int
    end: int

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self | None:
        """Those that training adds, or else plain brackets, which GENRE's own checkpoints write."""
        ids = [tokenizer.token_to_id(marker) for marker in MARKERS]
        if None in ids:
            ids = tokenizer.encode(" { } [ ]", add_special_tokens=False).ids
        return cls(*ids) if len(ids) == len(set(ids)) == len(MARKERS) else None


class Mark(NamedTuple):
    first: int
    last: int  # the gap after the mention
    name: int  # among those allowed for it


class State(NamedTuple):
    copied: int
    marks: tuple[Mark, ...] = ()
    opened: int | None = None  # the gap at which the mention in hand starts
    closed: bool = False  # its name comes next
    final: bool = False


class Markup:
    """The constraint for one piece of text.

    Without `names` it drafts: any run of words may be a mention, which then stands in for its own name.
    """

    start = State(0)

    def __init__(
        self, piece: Piece, names: Names | None, markers: Markers, prefix: list[int], suffix: list[int]
    ) -> None:
        self._tokens, self._names, self._markers = piece.tokens, names, markers
        self._prefix, self._suffix = prefix, suffix
        self._starts, self._ends = piece.starts, piece.ends
        self._lasts: dict[int, list[int]] = {}
        for first, last in sorted(names or ()):
            self._lasts.setdefault(first, []).append(last)

    def is_final(self, state: State) -> bool:
        return state.final

    def _closings(self, first: int) -> Iterator[int]:
        """The gaps at which a mention from `first` may end. A plain marker cannot precede its like."""
        if first in self._starts and self._tokens[first] != self._markers.open:
            drafting = self._names is None
            for last in range(first + 1, first + MAX_NAME + 1) if drafting else self._lasts.get(first, ()):
                if last in self._ends and self._tokens[last : last + 1] != [self._markers.close]:
                    yield last

    def _outside(self, moves: Moves[State], node: int, copied: int, marks: tuple[Mark, ...]) -> None:
        chances = 0
        for gap in range(copied, len(self._tokens)):
            if any(self._closings(gap)):
                if chances and gap >= copied + _RUN:
                    moves.add((), State(gap, marks), node)
                    return
                chances += 1
                moves.add((self._markers.open,), State(gap, marks, gap), node)
            node = moves.give(self._tokens[gap : gap + 1], node)
        moves.add((), State(len(self._tokens), marks, final=True), moves.give(self._suffix, node))

    def _inside(self, moves: Moves[State], state: State, first: int) -> None:
        node, copied = ROOT, state.copied
        for count, last in enumerate(gap for gap in self._closings(first) if gap >= state.copied):
            node, copied = moves.give(self._tokens[copied:last], node), last
            if count and last > state.copied + _MENTION_RUN:
                moves.add((), state._replace(copied=last), node)
                return
            moves.add((self._markers.close,), state._replace(copied=last, closed=True), node)

    def _name(self, moves: Moves[State], state: State, first: int) -> None:
        node, last = moves.give((self._markers.name,)), state.copied
        if self._names is None:
            node = moves.give((*self._tokens[first:last], self._markers.end), node)
            self._outside(moves, node, last, (*state.marks, Mark(first, last, 0)))
            return
        for number, name in enumerate(self._names[first, last]):
            moves.add(
                (*name, self._markers.end), State(last, (*state.marks, Mark(first, last, number))), node
            )

    def moves(self, state: State) -> Moves[State]:
        moves = Moves[State]()
        if state.opened is None:
            node = moves.give(self._prefix) if state == self.start else ROOT
            self._outside(moves, node, state.copied, state.marks)
        else:
            (self._name if state.closed else self._inside)(moves, state, state.opened)
        return moves

    def scored(self, hypothesis: Hypothesis[State]) -> Iterator[tuple[Mark, float]]:
        """Each mention, and the mean log-likelihood of its tokens, its markers and its name."""
        inserted = 1 + len(self._prefix)
        for mark in hypothesis.state.marks:
            first, last, number = mark
            name = last - first if self._names is None else len(self._names[first, last][number])
            start, inserted = first + inserted, inserted + len(MARKERS) + name
            log_probs = hypothesis.log_probs[start : last + inserted]
            yield mark, sum(log_probs) / len(log_probs)
