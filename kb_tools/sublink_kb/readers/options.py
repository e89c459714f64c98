"""What a user can say about how to read a vocabulary."""

import msgspec


class Columns(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The columns, or JSON keys, that hold each field. One left unset is found by its usual names."""

    id: str | None = None
    name: str | None = None
    synonyms: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    tree_numbers: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    alt_ids: tuple[str, ...] = ()


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: str | None = None  # detected from the content by default
    columns: Columns = Columns()
    separator: str | None = None  # between several values in one cell
    id_prefix: str | None = None  # for the ids of a table or JSON file that have none
    languages: tuple[str, ...] = ()  # of UMLS and SNOMED CT names; English by default, or "all"
    sources: tuple[str, ...] = ()  # the source vocabularies to keep; all by default
    add_types: tuple[str, ...] = ()  # given to every concept
