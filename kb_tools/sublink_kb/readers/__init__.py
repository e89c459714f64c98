"""Readers that turn a vocabulary's files into concepts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from sublink_kb.concept import Concept
from sublink_kb.files import open_source


def read_concepts(paths: Sequence[Path]) -> Iterator[Concept]:
    decoder = msgspec.json.Decoder(Concept)
    for path in paths:
        with open_source(path) as source:
            yield from map(decoder.decode, source.stream)
