"""What the `link` model is told at start-up. Files of ids are read before that, and held here."""

from typing import Any

import msgspec

from sublink_kb.expression import Expression, Operation, Term

SETTINGS = "settings.json"


class Settings(msgspec.Struct, frozen=True):
    precision: str
    roles: list[str]  # whose models are loaded
    max_characters: int
    paths: dict[str, str]  # arguments of `Linker` that name files, from the model's folder
    defaults: dict[str, Any]  # its other arguments
    subset: Any  # the default one, or None
    named_subsets: dict[str, Any]


def expression_of(stored: dict[str, Any]) -> Expression:
    """An expression back from its JSON."""
    if "operator" in stored:
        return Operation(stored["operator"], tuple(map(expression_of, stored["operands"])))
    return msgspec.convert(stored, Term)
