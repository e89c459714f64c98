"""What indexers did in a corpus, as counts."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from sublink.topics.evidence import Evidence, Naming


class Habits(msgspec.Struct, frozen=True):
    documents: int
    topics: list[str]  # every id that was listed, the most frequent first
    listed: list[int]  # in how many documents
    rates: dict[str, tuple[int, int]]  # a circumstance: the candidates met in it, and those that were listed
    cues: dict[str, list[int]]  # a word or concept: its documents, then pairs of a topic's place and theirs


def cues_of(evidence: Evidence, chemicals: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Its words, those of its title, and its concepts. The prefixes keep them apart in one table."""
    return (
        sorted(evidence.words),
        [f"^{word}" for word in sorted(evidence.title_words)],
        [f"={concept}" for concept in sorted([*chemicals, *evidence.others])],
    )


def circumstances(concept: str, naming: Naming, branch: str) -> Iterator[list[str]]:
    """The keys of `rates` that a named candidate falls under, in groups that each make one feature."""
    yield [f"named {concept}"]
    yield [f"{'stressed' if naming.titled or naming.times > 2 else 'passing'} {concept}"]
    yield [f"written {naming.written} {concept}"]
    yield [f"branch {branch}"]
    yield [f"before {word}" for word in Counter(naming.before)]
    yield [f"after {word}" for word in Counter(naming.after)]
