"""List the words that are too common to be spotted as a concept's name.

python -m sublink_export.common_words ABSTRACTS client/sublink/dictionary/common_words.txt
"""

from collections import Counter
from pathlib import Path

import typer

from sublink.bundle import STARTER_KB
from sublink.formats import read
from sublink_kb.keys import name_key
from sublink_kb.opening import open_kb
from sublink_kb.store import KB

_SHARE = 0.002  # of the abstracts
_DEVICES = "E07"


def _names_a_thing(kb: KB, word: str) -> bool:
    """A chemical counts by its preferred name only, since its brand names are often plain words."""
    for row in kb.find_names(word):
        concept = kb.concept(kb.concept_of_name.item(row))
        name = kb.names[row]
        is_device = any(number.startswith(_DEVICES) for number in concept.tree_numbers)
        is_chemical = "Chemical" in concept.types and name == concept.name
        is_other = concept.tree_numbers and {"Anatomy", "Organism", "Disease"}.intersection(concept.types)
        if not name.isupper() and (is_device or is_chemical or is_other):
            return True
    return False


def list_common_words(abstracts: Path, out: Path) -> None:
    counts: Counter[str] = Counter()
    documents = 0
    for document in read(abstracts):
        documents += 1
        words = (word.strip(".,;:()") for word in document.text.split())
        counts.update({word for word in words if word.isalpha() and word.islower()})  # so no gene's symbol
    kb = open_kb(STARTER_KB)
    frequent = sorted((word for word, count in counts.items() if count >= _SHARE * documents), reverse=True)
    common = sorted({name_key(word): word for word in frequent if not _names_a_thing(kb, word)}.values())
    out.write_text("".join(f"{word}\n" for word in common), encoding="utf-8")
    print(f"{len(common):,} words from {documents:,} abstracts")


if __name__ == "__main__":
    typer.run(list_common_words)
