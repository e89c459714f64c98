"""The types that follow from a vocabulary's own: broader UMLS semantic types, and the tagger's two."""

from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files

from sublink_kb.keys import fold

# UMLS's groups "Disorders" and "Chemicals & Drugs" (T103 is itself named Chemical), SNOMED CT's semantic
# tags, and the words that people put in a spreadsheet.
_DISEASES = {
    "t019", "t020", "t033", "t037", "t046", "t047", "t048", "t049", "t050", "t184", "t190", "t191",
    "disorder", "finding", "morphologic abnormality",
    "disease", "diagnosis", "diagnoses", "condition", "symptom", "adverse event", "side effect",
}  # fmt: skip
_CHEMICALS = {
    "t200",
    "substance", "product", "medicinal product", "medicinal product form", "clinical drug",
    "chemical", "drug", "medication", "medicine", "compound",
}  # fmt: skip


def _lineages() -> Iterator[tuple[str, tuple[str, ...]]]:
    """The file is NLM's Semantic Network, indented, with its two top levels detached as too broad."""
    above: list[tuple[str, ...]] = [()]
    for line in files(__package__).joinpath("semantic_network.txt").read_text("ascii").splitlines():
        depth = line.index("T")
        tui, name = line.split(maxsplit=1)
        above[depth + 1 :] = [(tui, name, *above[depth])]
        yield tui, above[-1]


_LINEAGE = dict(_lineages())


@lru_cache(maxsize=1 << 14)  # so that millions of concepts also share a few tuples
def with_implied_types(types: tuple[str, ...]) -> tuple[str, ...]:
    """Add each TUI's name and the types above it, and `Disease` or `Chemical` where a type means that."""
    implied: list[str] = []
    for own in types:
        implied += _LINEAGE.get(own, [own.title() if own.lower() in ("disease", "chemical") else own])
    # What a TUI brings along says nothing more: UMLS's "Finding" and "Substance" are wider than SNOMED CT's.
    named = {name for own in types for name in _LINEAGE.get(own, ())[1:]}
    telling = {fold(own) for own in types if own not in named}
    telling |= {own.removesuffix("s") for own in telling}
    implied += [name for name, kinds in (("Disease", _DISEASES), ("Chemical", _CHEMICALS)) if kinds & telling]
    return tuple(dict.fromkeys(implied))
