"""A prefix trie over tokens, such as those of the names that a generator may write."""

from collections.abc import Iterable
from typing import Generic, TypeVar

V = TypeVar("V")
ROOT = 0


class Trie(Generic[V]):
    """Nodes are numbered as they are made, each after its parent, so a decoder reads them in one pass."""

    def __init__(self) -> None:
        self.tokens, self.parents = [-1], [-1]  # of each node; the root has neither
        self.children: list[dict[int, int]] = [{}]  # of each node, by token
        self.values: dict[int, V] = {}  # of the nodes at which a sequence ends

    def extend(self, tokens: Iterable[int], node: int = ROOT) -> int:
        """The node that these tokens lead to from `node`. Missing ones are made on the way."""
        for token in tokens:
            child = self.children[node].setdefault(token, len(self.tokens))
            if child == len(self.tokens):
                self.tokens.append(token)
                self.parents.append(node)
                self.children.append({})
            node = child
        return node

    def add(self, tokens: Iterable[int], value: V, node: int = ROOT) -> None:
        """Of two values for one sequence, the first stays."""
        self.values.setdefault(self.extend(tokens, node), value)

    def path(self, node: int) -> list[int]:
        """The nodes that lead to this one, without the root."""
        nodes = []
        while node != ROOT:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]
