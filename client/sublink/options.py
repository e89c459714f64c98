"""What can be chosen for each call."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from sublink.dictionary.override_table import OverrideTable
from sublink_kb.errors import UsageError, did_you_mean
from sublink_kb.expression import Expression

MODES = ("direct", "threshold", "prune")


class Options(TypedDict, total=False):
    """Given to `Linker`, these are its defaults; given to a call, they hold for it. None is not given."""

    subset: str | os.PathLike[str] | Iterable[str] | Expression | None  # an expression, or ids and names
    mode: str | None
    threshold: float | Literal["none"] | None
    paradigm: str | None
    unlinked: bool | None
    broader: bool | None  # link a concept outside the subset to its nearest ancestors inside it
    overrides: str | os.PathLike[str] | Mapping[str, str | None] | OverrideTable | None  # text to concept
    spot: bool | None  # look for every name of the KB in the text, or for none
    lenient: bool | None  # only warn of a name in the subset that has no concept, or several


def check_names(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f'there is no option "{name}".{did_you_mean(name, Options.__optional_keys__)}')


def one_of(option: str, value: str, choices: Iterable[str]) -> str:
    if value not in choices:
        raise UsageError(
            f'there is no {option} "{value}".{did_you_mean(str(value), choices)} Use: {", ".join(choices)}.'
        )
    return value
