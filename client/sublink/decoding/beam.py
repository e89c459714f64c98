"""Batched beam search. What may be written is a constraint's business, and the search knows nothing of it."""

from collections.abc import Callable, Iterator, Sequence
from math import exp, log
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from sublink.decoding.cache import NOTHING, Scores, TreeCache
from sublink_kb.trie import ROOT, Trie

S = TypeVar("S")
_LEAST = 1e-6  # about what float32 can tell from certainty


class Moves(Trie[S]):
    """What a hypothesis may write next, and the state that each sequence leads to. One pass scores all."""

    def __init__(self, free: Callable[[int], S] | None = None) -> None:
        """With `free`, any one token may come too, and leads to the state that it returns."""
        super().__init__()
        self.free = free
        self.given: set[int] = set()

    def give(self, tokens: Sequence[int], node: int = ROOT) -> int:
        """Extend by tokens that the constraint dictates. Each takes whatever chance its siblings leave."""
        for token in tokens:
            node = self.extend((token,), node)
            self.given.add(node)
        return node


class Constraint(Protocol[S]):
    @property
    def start(self) -> S: ...

    def moves(self, state: S) -> Moves[S]:
        """At least one, in any state that is not final."""

    def is_final(self, state: S) -> bool: ...


class Hypothesis(NamedTuple, Generic[S]):
    score: float
    state: S
    tokens: tuple[int, ...]  # from the decoder's start token on
    log_probs: tuple[float, ...]  # the model's own, of each token
    slot: int  # of the token before the last: the last one has not been read yet


class _Pass(Generic[S]):
    """One call of the decoder, over the moves of many hypotheses."""

    def __init__(self, cache: TreeCache) -> None:
        self._cache, self._first = cache, cache.next_slot
        self._asked: list[tuple[int, Hypothesis[S], Moves[S], dict[int, int]]] = []
        self._fed: list[tuple[int, int, int]] = []  # source, token, and the parent's slot
        self._choices: list[list[int]] = []

    def ask(self, source: int, hypothesis: Hypothesis[S], moves: Moves[S]) -> None:
        rows = {ROOT: len(self._fed)}
        self._fed.append((source, hypothesis.tokens[-1], hypothesis.slot))
        self._choices.append(list(moves.children[ROOT]))
        for node, children in enumerate(moves.children):
            if children and node != ROOT:
                rows[node] = len(self._fed)
                self._fed.append((source, moves.tokens[node], self._first + rows[moves.parents[node]]))
                self._choices.append(list(children))
        self._asked.append((source, hypothesis, moves, rows))

    def run(self, beams: int) -> Iterator[tuple[int, Hypothesis[S]]]:
        """The best successors of each hypothesis, with their source."""
        most = max(1, *map(len, self._choices))
        choices = np.array([row + [0] * (most - len(row)) for row in self._choices], np.int32)
        sources, tokens, parents = map(list, zip(*self._fed, strict=True))
        scores = self._cache.feed(sources, tokens, parents, choices)
        log_probs = scores.log_probs.tolist()
        for source, hypothesis, moves, rows in self._asked:
            own, totals = _totals(moves, {node: log_probs[row] for node, row in rows.items()})
            for end in sorted(moves.values, key=lambda node: -totals[node])[:beams]:
                path = moves.path(end)
                written = [(moves.tokens[node], own[node]) for node in path]
                slot = self._first + rows[moves.parents[end]]
                yield source, _after(hypothesis, written, totals[end], moves.values[end], slot)
            if moves.free:
                yield from ((source, h) for h in self._free(hypothesis, moves.free, scores, rows[ROOT]))

    def _free(
        self, hypothesis: Hypothesis[S], state: Callable[[int], S], scores: Scores, row: int
    ) -> Iterator[Hypothesis[S]]:
        tokens, log_probs = scores.likeliest_ids[row].tolist(), scores.likeliest_log_probs[row].tolist()
        for token, log_prob in zip(tokens, log_probs, strict=True):
            yield _after(hypothesis, [(token, log_prob)], log_prob, state(token), self._first + row)


def _after(
    before: Hypothesis[S], written: list[tuple[int, float]], score: float, state: S, slot: int
) -> Hypothesis[S]:
    tokens, log_probs = zip(*written, strict=True)
    return Hypothesis(before.score + score, state, before.tokens + tokens, before.log_probs + log_probs, slot)


def _totals(moves: Moves[S], log_probs: dict[int, list[float]]) -> tuple[list[float], list[float]]:
    """For each node, the model's log-probability of its token, and the score of the way to it."""
    own, totals = [0.0] * len(moves.tokens), [0.0] * len(moves.tokens)
    for node, row in log_probs.items():
        children, left = moves.children[node].values(), 1.0
        for child, log_prob in zip(children, row, strict=False):
            own[child] = log_prob
            left -= 0 if child in moves.given else exp(log_prob)
        for child in children:
            totals[child] = totals[node] + (log(max(left, _LEAST)) if child in moves.given else own[child])
    return own, totals


def search(
    cache: TreeCache, constraints: Sequence[Constraint[S]], start_token: int, *, beams: int, margin: float
) -> list[list[Hypothesis[S]]]:
    """For each of the cache's sources, the finished hypotheses within `margin` of the best, best first.

    A hypothesis further behind than that stays in the beam and costs nothing, until the leaders fall back.
    """
    kept = [[Hypothesis(0.0, c.start, (start_token,), (0.0,), NOTHING)] for c in constraints]
    while True:
        step, slots = _Pass[S](cache), []
        for source, (constraint, beam) in enumerate(zip(constraints, kept, strict=True)):
            floor = beam[0].score - margin
            due = [h for h in beam if h.score >= floor and not constraint.is_final(h.state)]
            if due:
                slots += [hypothesis.slot for hypothesis in beam]
                kept[source] = [h for h in beam if h.score < floor or constraint.is_final(h.state)]
            for hypothesis in due:
                step.ask(source, hypothesis, constraint.moves(hypothesis.state))
        if not slots:
            return [[h for h in beam if h.score >= beam[0].score - margin] for beam in kept]
        cache.keep(slots)
        for source, successor in step.run(beams):
            kept[source].append(successor)
        kept = [sorted(beam, key=lambda h: -h.score)[:beams] for beam in kept]
