"""What sublink raises and warns. Every message says what is wrong, where, and what to do."""

import difflib
import warnings
from collections.abc import Iterable


class SublinkError(Exception):
    """A failure that the user can act on. The command line prints it and exits with 1."""


class UsageError(SublinkError, ValueError):
    """An option or argument that makes no sense. The command line exits with 2."""


class InputError(SublinkError):
    """A file, or a record of one, that cannot be read."""


class SublinkWarning(UserWarning):
    """Something was not as expected, and the work went on."""


def warn(message: str) -> None:
    warnings.warn(message, SublinkWarning, stacklevel=3)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    by_fold = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_fold, n=1)
    return f' Did you mean "{by_fold[close[0]]}"?' if close else ""


def first_few(items: Iterable[str], shown: int = 5) -> str:
    listed = list(items)
    return ", ".join(listed[:shown]) + (", ..." if len(listed) > shown else "")
