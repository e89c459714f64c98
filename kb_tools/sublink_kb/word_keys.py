"""`name_key`, put together from the keys of single words, which repeat far more than names do."""

from collections.abc import Iterable, Iterator

from sublink_kb.keys import fold, name_key

_REMEMBERED = 500_000


class WordKeys(dict[str, str]):
    """What each word adds to a key when it stands after another word."""

    def __missing__(self, word: str) -> str:
        if len(self) > _REMEMBERED:
            self.clear()
        key = self[word] = name_key(f"q {word}")[1:]
        return key


def name_keys(names: Iterable[str]) -> Iterator[str]:
    """The `name_key` of each, but faster."""
    keys = WordKeys()
    for name in names:
        folded = fold(name)
        if folded.startswith("ae"):  # spelled differently at the start of a name
            yield name_key(name)
            continue
        key = ""
        for word in folded.split():
            part = keys[word]
            key += f" {part}" if part[:1].isdecimal() and key[-1:].isdecimal() else part
        yield key
