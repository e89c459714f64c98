"""The forms under which two spellings count as one name."""

import re
import unicodedata

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξοπρστυφχψω",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau "  # noqa: SIM905
        "upsilon phi chi psi omega".split(),
        strict=True,
    )
)
_SPELLED_OUT = str.maketrans({letter: f" {name} " for letter, name in _GREEK.items()} | {"’": "'", "′": "'"})
_WORD = re.compile(r"[^\W_]+|\+")
_POSSESSIVE = re.compile(r"(?<=[a-z]{2})'s\b")


def fold(name: str) -> str:
    """Lower-case words joined by spaces: no accents, invisible characters or punctuation but `+`."""
    if not name.isascii():
        letters = unicodedata.normalize("NFKD", name.replace("ß", "β") if "ß-" in name else name).casefold()
        name = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
        name = name.translate(_SPELLED_OUT)
    name = name.lower()
    if "'" in name:
        name = _POSSESSIVE.sub("", name)
    return " ".join(_WORD.findall(name))
