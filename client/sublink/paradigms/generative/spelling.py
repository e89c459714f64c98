"""Which of a concept's names the generator writes: the one that is spelled most like the mention."""

from sublink_kb.keys import fold
from sublink_kb.store import KB

_MAX_NAMES = 200  # some concepts of UMLS have thousands


def _trigrams(text: str) -> set[str]:
    padded = f" {fold(text)} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def nearest_name(kb: KB, concept: int, mention: str) -> str:
    """A small model can learn to respell a mention, but not every preferred name (as in GenBioEL, 2022)."""
    grams, first = _trigrams(mention), kb.first_name.item(concept)

    def likeness(name: str) -> float:
        other = _trigrams(name)
        return len(grams & other) / (len(grams | other) or 1)

    rows = range(first, min(first + _MAX_NAMES, kb.first_name.item(concept + 1)))
    return max((kb.names[row] for row in rows), key=likeness)
