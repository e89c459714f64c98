"""Other ways in which an author might write a folded name."""

import random
import re

_SPELLINGS = (
    *(("hem", "haem"), ("emi", "aemi"), ("edem", "oedem"), ("esoph", "oesoph"), ("estr", "oestr")),
    *(("rrhea", "rrhoea"), ("pnea", "pnoea"), ("tumor", "tumour"), ("sulf", "sulph"), ("iz", "is")),
    *(("esthe", "aesthe"), ("leuk", "leuc"), ("fet", "foet"), ("cef", "ceph"), ("pedi", "paedi")),
)
# The first ending that fits is used: adjectives of diseases, Latin plurals, and drugs' loose final e.
_ENDINGS = (
    *(("osis", "otic"), ("itis", "itic"), ("icity", "ic"), ("sion", "sive"), ("psy", "ptic"), ("sia", "tic")),
    *(("ia", "ic"), ("pathy", "pathic"), ("trophy", "trophic"), ("oma", "omatous"), ("ency", "ent")),
    *(("ism", "ic"), ("ic acid", "ate"), ("ine", "in"), ("in", "ine"), ("ole", "ol"), ("us", "i")),
)
_MODIFIERS = (
    "severe",
    "mild",
    "transient",
    "recurrent",
    "progressive",
    "persistent",
    "bilateral",
    "sporadic",
)
_SALTS = ("hydrochloride", "sodium", "sulfate", "hcl", "maleate", "mesylate")
_LOOSE_WORDS = {
    "disease",
    "diseases",
    "disorder",
    "disorders",
    "syndrome",
    "type",
    "of",
    "the",
    "with",
    "and",
}
_LONG_WORD = re.compile(r"[a-z]{9,}")  # in a short word, one letter often makes another drug


def _plural(name: str) -> str:
    if name.endswith("ies"):
        return name[:-3] + "y"
    if name.endswith(("is", "us", "ss")) or not re.search(r"[a-z]{3}\Z", name):
        return name
    return name[:-1] if name.endswith("s") else re.sub(r"y\Z", "ie", name) + "s"


def _typo(name: str, rng: random.Random) -> str:
    if not (word := _LONG_WORD.search(name)):
        return name
    at = rng.randrange(word.start() + 3, word.end() - 2)
    pair = name[at : at + 2]
    return name[:at] + rng.choice((pair[::-1], pair[1], pair[0] + pair)) + name[at + 2 :]


def vary(name: str, types: tuple[str, ...], rng: random.Random) -> str:
    """The name with one change, or as it is where the chosen change does not apply."""
    words = name.split()
    at = rng.randrange(len(words))
    match rng.randrange(9):
        case 0:
            return _plural(name)
        case 1 if not any(word.isdigit() for word in words):  # numbers say where on a molecule
            return " ".join(words[at:] + words[:at])
        case 2:
            return _typo(name, rng)
        case 3 if fitting := [pair for pair in _SPELLINGS if pair[0] in name]:
            return name.replace(*rng.choice(fitting))
        case 4 | 5:
            return next((name[: -len(old)] + new for old, new in _ENDINGS if name.endswith(old)), name)
        case 6 if "Disease" in types:
            return f"{rng.choice(_MODIFIERS)} {name}"
        case 6 if "Chemical" in types and len(words) == 1:
            return f"{name} {rng.choice(_SALTS)}"
        case 7 if len(words) > 2:
            return " ".join(word for word in words if word not in _LOOSE_WORDS) or name
        case 8 if "Disease" not in types:
            return " ".join([*words[:at], "".join(words[at : at + 2]), *words[at + 2 :]])
    return name
