"""The default method: a small network over what the linker found, and its file in a bundle."""

import gzip
import zlib
from collections.abc import Sequence

import msgspec

from sublink.bundle import Bundle
from sublink.dictionary.overrides import Overrides
from sublink.result import Result
from sublink.topics.evidence import Gatherer
from sublink.topics.features import WIDTH, Featurer
from sublink.topics.habits import Habits
from sublink.topics.method import Candidate
from sublink.topics.network import Network, Weights
from sublink.topics.zones import has_body
from sublink_kb.errors import InputError, warn
from sublink_kb.store import KB

FORMAT = 1
FILE = "topics.json.gz"


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class Stored(_Versioned, frozen=True):
    threshold: float
    weights: Weights
    habits: Habits

    def to_bytes(self) -> bytes:
        return gzip.compress(msgspec.json.encode(self, order="sorted"), mtime=0)


def _read(bundle: Bundle) -> Stored:
    if FILE not in bundle.manifest.files:
        raise InputError(f"the bundle {bundle.path} has no topic ranker. Add one with: sublink train topics")
    try:
        content = gzip.decompress(bundle.read(FILE))
        if (format := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
            raise InputError(f"{bundle.path / FILE} has format {format}, from a newer sublink. Upgrade.")
        stored = msgspec.json.decode(content, type=Stored)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise bundle._damaged(FILE, str(error)) from None
    if len(stored.weights.hidden) != WIDTH + 1:
        raise bundle._damaged(FILE, f"it weighs {len(stored.weights.hidden) - 1} features, not {WIDTH}")
    return stored


class Ranker:
    def __init__(self, stored: Stored, kb: KB) -> None:
        self.threshold, self._network = stored.threshold, Network(stored.weights)
        self._gather, self._featurer = Gatherer(kb), Featurer(kb, stored.habits)

    @classmethod
    def of(cls, bundle: Bundle, kb: KB) -> "Ranker":
        return cls(_read(bundle), kb)

    def rank(
        self, results: Sequence[Result], *, spot: bool = True, overrides: Overrides | None = None
    ) -> list[list[Candidate]]:
        return [self._rank(result, spot, overrides) for result in results]

    def _rank(self, result: Result, spot: bool, overrides: Overrides | None) -> list[Candidate]:
        if not has_body(result):
            if result.text.strip():
                warn("documents that have only a title get no topics. To rank titles, give them as the text.")
            return []
        evidence = self._gather(result, spot=spot, overrides=overrides)
        if not evidence.chemicals:  # words alone are too weak a reason to list anything
            return []
        concepts, features, below = self._featurer(evidence)
        found = evidence.mentions
        return [
            Candidate(row, score, found.get(row) or [m for child in below.get(row, ()) for m in found[child]])
            for row, score in zip(concepts, self._network(features).tolist(), strict=True)
        ]
