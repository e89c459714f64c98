"""One entry of a knowledge base."""

import re

import msgspec

_BARE_MESH_ID = re.compile(r"[CD]\d{6}(?:\d{3})?")


class Concept(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Every id in it is a CURIE, such as `MESH:D007022`."""

    id: str
    name: str
    synonyms: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    tree_numbers: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()  # the pharmacological classes that it belongs to
    alt_ids: tuple[str, ...] = ()  # alternative and obsolete ids that stand for it

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.synonyms)


def curie(identifier: str) -> str:
    """Give a bare MeSH id, which is how corpora write them, its prefix. Other ids stay as they are."""
    return f"MESH:{identifier}" if _BARE_MESH_ID.fullmatch(identifier) else identifier
