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


_BRITISH = re.compile(r"(?<=.)ae(?=[a-z])|oe(?=[a-z]{2}|a)|(?<=[a-z]{3})our|sulph")
_AMERICAN = {"ae": "e", "oe": "e", "our": "or", "sulph": "sulf"}
_PLURAL = re.compile(r"(?<=[a-z]{2})(?:ies|(?<=[a-z]{2}[^isu\W\d])s|(?<=ss|sh|.x)es)\b")
_LOOSE_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # "1 2" must not become "12"


def loosen(folded: str) -> str:
    """A folded name in the singular, spelled the American way, without spaces: the key of exact look-up."""
    folded = _PLURAL.sub(lambda match: "y" if match[0] == "ies" else "", folded)
    folded = _BRITISH.sub(lambda match: _AMERICAN[match[0]], folded)
    return _LOOSE_SPACE.sub("", folded)


def name_key(name: str) -> str:
    return loosen(fold(name))
