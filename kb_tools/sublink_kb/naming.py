"""From a name that a user typed to the concepts that have it, or to those that were probably meant."""

import difflib
import string
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from sublink_kb.errors import first_few
from sublink_kb.keys import fold, name_key
from sublink_kb.store import KB

_SUGGESTIONS = 3
_LOOKED_AT = 200


def concepts_named(kb: KB, name: str) -> list[int]:
    """A name in just these letters hides those that differ from it in number or spelling."""
    matches = kb.find_names(name)
    matches = [row for row in matches if fold(kb.names[row]) == fold(name)] or matches
    return sorted({kb.concept_of_name.item(row) for row in matches})


def _one_slip_away(key: str) -> Iterator[str]:
    for at in range(len(key) + 1):
        head, tail = key[:at], key[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in string.ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def suggestions(kb: KB, name: str) -> list[int]:
    """Concepts whose names are spelled like this one, are a word of it, or start as it does."""
    key, trie = name_key(name)[:100], kb.by_name.trie
    words = [word for word in map(name_key, name.split()[:10]) if len(word) > 3 and word in trie]
    near = {other for other in _one_slip_away(key) if other in trie}
    for length in (len(key), 3 * len(key) // 4, len(key) // 2, 3):
        near.update(islice(trie.iterkeys(key[:length]), _LOOKED_AT))
    keys = chain(difflib.get_close_matches(key, sorted(near), _SUGGESTIONS), words)
    rows = (kb.concept_of_name.item(row) for other in keys for row in kb.by_name[other])
    return list(dict.fromkeys(rows))[:_SUGGESTIONS]


def _described(kb: KB, rows: Iterable[int]) -> str:
    return first_few(f"{kb.ids[row]} ({kb.name(row)})" for row in rows)


def why_unresolved(kb: KB, name: str) -> str:
    """For a name that has no concept, or several: what is wrong, and the candidates."""
    if rows := concepts_named(kb, name):
        return f'"{name}" names several concepts: {_described(kb, rows)}. Give the id of the one you mean.'
    if rows := suggestions(kb, name):
        return f'no concept is named "{name}". Did you mean {_described(kb, rows)}?'
    return f'no concept is named "{name}". Find its id with: sublink kb search'
