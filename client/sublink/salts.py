"""Drugs and their salts. Authors write "sildenafil" where MeSH has "Sildenafil Citrate", and the reverse."""

import re
from itertools import islice

from sublink_kb.columns import Lookup
from sublink_kb.keys import loosen

_MAX_LONGER = 500  # names that start with a drug's
_SALTS = frozenset(
    "acetate besylate bitartrate bromide calcium chloride citrate dihydrochloride dipropionate disodium "  # noqa: SIM905
    "fumarate gluconate hcl hydrobromide hydrochloride iodide lactate maleate mesylate monohydrate nitrate "
    "oxalate pamoate phosphate potassium propionate sodium succinate sulfate sulphate tartrate tosylate "
    "xinafoate".split()
)
_WORD_END = re.compile(r"[a-z]{5}")
# With a salt's name after it, a radical, a sugar, an acid's adjective or an element is another substance.
_NO_DRUG = re.compile(
    r"(?:yl|ylene|ose|osine|ic|ous|(?<!oni)um|ammonium|gen|copper|silver|nickel|cobalt|manganese|mercury|bismuth)\Z"
)
# These are as often an ester, which no author leaves out.
_LEFT_OUT = _SALTS - {"sulfate", "sulphate", "phosphate", "acetate"}


def without_salt(folded: str) -> str:
    base, _, last = folded.rpartition(" ")
    return base if last in _SALTS and _WORD_END.fullmatch(base[-5:]) and not _NO_DRUG.search(base) else folded


def other_forms(folded: str, names: Lookup) -> list[str]:
    """The key of a salt's drug, or those of a drug's salts among the names."""
    if (base := without_salt(folded)) != folded:
        return [loosen(base)]
    if len(folded) <= 5 or not folded.isalpha() or _NO_DRUG.search(folded):
        return []
    drug = loosen(folded)
    return [key for key in islice(names.trie.iterkeys(drug), _MAX_LONGER) if key[len(drug) :] in _LEFT_OUT]
