"""Drugs and their salts. Authors write "sildenafil" where MeSH has "Sildenafil Citrate", and the reverse."""

import re

_SALTS = (
    "acetate besylate bitartrate bromide calcium chloride citrate dihydrochloride dipropionate disodium "
    "fumarate gluconate hcl hydrobromide hydrochloride iodide lactate maleate mesylate monohydrate nitrate "
    "oxalate pamoate phosphate potassium propionate sodium succinate sulfate sulphate tartrate tosylate"
)
_ENDING = re.compile(rf"(?<=[a-z]{{5}}) (?:{_SALTS.replace(' ', '|')})\Z")
# With a salt's name after it, a radical, a sugar, an acid's adjective or an element is another substance.
_NO_DRUG = re.compile(
    r"(?:yl|ylene|ose|osine|ic|ous|(?<!oni)um|ammonium|gen|copper|silver|nickel|cobalt|manganese|mercury|bismuth)\Z"
)
_CONJUGATES = ("sulfate", "sulphate", "phosphate", "acetate")  # as often an ester, which no author leaves out


def without_salt(folded: str) -> str:
    base = _ENDING.sub("", folded)
    return folded if _NO_DRUG.search(base) else base


def other_forms(folded: str) -> list[str]:
    """A salt's drug, or a drug's salts."""
    if (base := without_salt(folded)) != folded:
        return [base]
    plain = len(folded) > 5 and folded.isalpha() and not _NO_DRUG.search(folded)
    return [f"{folded} {salt}" for salt in _SALTS.split() if salt not in _CONJUGATES] if plain else []
