"""The names that the encoder learns from, and batches of them."""

import math
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from sublink.formats import read
from sublink_export.training.rows import Ints
from sublink_export.training.variants import vary
from sublink_kb.concept import Concept
from sublink_kb.errors import InputError
from sublink_kb.keys import fold

_HEADING_WEIGHT = 3  # concepts with a place in a tree are the common ones
_MENTION_WEIGHT = 20
_GROUP = 4  # a drawn name and its neighbours
_REACH = 12
_VARIED_SHARE = 0.5
_ACRONYM = re.compile(r"[^a-z]{1,6}s?|.{1,3}")  # it means what its document says it means


def read_mentions(path: Path, id_map: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Folded text and concept id. A composite gives its parts where the corpus writes them out."""
    annotations = [annotation for document in read(path) for annotation in document.annotations]
    if not any(concept for annotation in annotations for concept in annotation.concepts):
        raise InputError(f"{path} links no mention to a concept. Give a corpus with ids, as in PubTator.")
    for annotation in annotations:
        texts = annotation.parts or (annotation.text,)
        if len(texts) == len(annotation.concepts):
            for text, concept in zip(texts, annotation.concepts, strict=True):
                if concept and not _ACRONYM.fullmatch(text) and (key := fold(text)):
                    yield key, id_map.get(concept, concept)


class Synonyms:
    """Folded names, grouped by concept. A name belongs to the first concept that has it."""

    def __init__(
        self, concepts: Sequence[Concept], mentions: Iterable[tuple[str, str]], favour: Mapping[str, float]
    ) -> None:
        self.concepts = concepts
        self.numbers = {concept.id: n for n, concept in enumerate(concepts)}  # an id may come twice
        self.numbers = {i: self.numbers[c.id] for c in concepts for i in c.alt_ids} | self.numbers
        self.owner: dict[str, int] = {}
        for concept in concepts:
            for name in concept.names:
                self.owner.setdefault(fold(name), self.numbers[concept.id])
        self.owner.pop("", None)
        written = {key: self.numbers[i] for key, i in mentions if i in self.numbers and key not in self.owner}
        self.owner |= written
        self.names = sorted(self.owner, key=self.owner.__getitem__)
        self.labels: Ints = np.array([self.owner[name] for name in self.names], np.int64)
        self._counts = np.bincount(self.labels, minlength=len(concepts))
        self._firsts = np.cumsum(self._counts) - self._counts
        shares = [
            math.prod(favour.get(kind, 1) for kind in c.types) * (_HEADING_WEIGHT if c.tree_numbers else 1)
            for c in concepts
        ]
        weights = np.array(shares)[self.labels] / np.sqrt(self._counts[self.labels])
        weights[np.array([name in written for name in self.names], bool)] = _MENTION_WEIGHT
        self._edges = np.cumsum(weights)
        # Names that start alike, end alike or share a parent are the ones that are hard to tell apart.
        families = ["".join(concept.parents[:1]) for concept in concepts]
        keys = (self.names, [name[::-1] for name in self.names], [families[n] for n in self.labels.tolist()])
        self._orders = np.array([sorted(range(len(key)), key=key.__getitem__) for key in keys], np.int64)
        self._ranks = self._orders.argsort(1)

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        return np.asarray(np.searchsorted(self._edges, rng.random(count) * self._edges[-1]))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[list[str], Ints]:
        """About `count` names and their concepts' numbers: groups of neighbours, and a synonym for each."""
        centres = self.sample(max(2, count // (2 * _GROUP)), rng)[:, None]
        order = rng.integers(len(self._orders), size=(len(centres), _GROUP))
        steps = rng.integers(-_REACH, _REACH + 1, size=order.shape) * (np.arange(_GROUP) > 0)
        chosen = self._orders[order, (self._ranks[order, centres] + steps) % len(self.names)].ravel()
        labels = self.labels[chosen]
        partners = self._firsts[labels] + rng.integers(self._counts[labels])
        texts, coin = [self.names[n] for n in chosen.tolist()], random.Random(int(rng.integers(1 << 62)))
        for own, partner, label in zip(chosen.tolist(), partners.tolist(), labels.tolist(), strict=True):
            name = self.names[partner]
            if own == partner or coin.random() < _VARIED_SHARE:
                varied = vary(name, self.concepts[label].types, coin)
                name = varied if self.owner.get(varied, label) == label else name  # not another's real name
            texts.append(name)
        return texts, np.tile(labels, 2)
