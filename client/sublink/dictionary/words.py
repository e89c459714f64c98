"""The words that say too little to be a mention on their own."""

from functools import cache
from pathlib import Path

from sublink_kb.keys import name_key

FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be been before both but by can could did do does each
    for from had has have he her his how i if in into is it its may me might more most must my no none nor not
    of off on or other our out per she should so some such than that the their them then there these they this
    those to under up us very via was we were what when where which while who will with would yes you
    """.split()  # noqa: SIM905
)
COMMON_WORDS = Path(__file__).with_name("common_words.txt")


@cache
def common_keys() -> frozenset[str]:
    """Of words that are frequent in PubMed, and name no organ, organism, disease, drug or device."""
    return frozenset(map(name_key, COMMON_WORDS.read_text(encoding="utf-8").split()))
