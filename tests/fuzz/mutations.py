"""Damaging a sound input, as a random generator dictates."""

import io
import re
import zipfile
from random import Random

_VALUES = [
    *("null", "true", "0", "-1", "1.5", "1e999", "NaN", "9" * 30, "9" * 5000, "2000000000", "²", "٣"),
    *('""', '"x"', "[]", "{}", '["x"]', "[1]", '{"x": 1}', '"\\ud800"', '"\\u0000"', "['a', 1]", "", "-"),
]
_MARKS = [
    *"\t\r\n\0\x1b\x85\u2028\ufeff\u0301 |,;:@#!=\"'\\<>&{}[]()ßİ😀",
    *("|t|", "|a|", "]]>", "<![CDATA[", "<!--", "<!DOCTYPE a [", "&#0;", "&x;", "<a>", "</a>", "<a:b>"),
    *('"documents": [', "[Term]\n", "\\\n", " {a=", "sep=", "ER  -\n", " and ", " or ", "not "),
]
_NOISE = [*(text.encode() for text in _VALUES + _MARKS), b"\xff", b"\xed\xa0\x80", b"\xff\xfe"]
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.-]+|\[[^\[\]]*\]|\{[^{}]*\}')
_PUMPED = 60_000  # bytes: enough for quadratic work or recursion to show


def _splice(content: bytes, rng: Random) -> bytes:
    at = rng.randint(0, len(content))
    return content[:at] + rng.choice(_NOISE) + content[at + rng.choice([0, 0, 1, 2, 30]) :]


def _swap_token(content: bytes, rng: Random) -> bytes:
    """Keeps the syntax, so that the code behind the parser is reached."""
    tokens = [_TOKEN.search(content, rng.randint(0, len(content))) for _ in range(2)]
    if not (tokens[0] and tokens[1]):
        return content
    other = tokens[1][0] if rng.random() < 0.3 else rng.choice(_VALUES).encode()
    return content[: tokens[0].start()] + other + content[tokens[0].end() :]


def _swap_value(content: bytes, rng: Random) -> bytes:
    """One value of a JSON object."""
    if not (keys := list(re.finditer(rb'":\s*', content))):
        return _swap_token(content, rng)
    if not (value := _TOKEN.match(content, rng.choice(keys).end())):
        return content
    return content[: value.start()] + rng.choice(_VALUES).encode() + content[value.end() :]


def _move_line(content: bytes, rng: Random) -> bytes:
    lines = content.split(b"\n")
    line = lines.pop(rng.randrange(len(lines)))
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randint(0, len(lines)), line)
    return b"\n".join(lines)


def _flip(content: bytes, rng: Random) -> bytes:
    at = rng.randint(0, len(content))
    return content[:at] + rng.randbytes(1) + content[at + 1 :]


def _cut(content: bytes, rng: Random) -> bytes:
    return content[: rng.randint(0, len(content))]


def _pump(content: bytes, rng: Random) -> bytes:
    at = rng.randint(0, len(content))
    unit = rng.choice([content[at : at + rng.choice([1, 2, 5, 20])], rng.choice(_MARKS).encode()]) or b" "
    return content[:at] + unit * (_PUMPED // len(unit)) + content[at:]


_WEIGHTS = {_splice: 6, _swap_token: 5, _swap_value: 5, _move_line: 3, _flip: 2, _cut: 1, _pump: 1}


def mutate(content: bytes, rng: Random) -> bytes:
    """Of a zip archive, mostly one member is damaged, since any other damage ends at its checksum."""
    if content.startswith(b"PK") and rng.random() < 0.7:
        out = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
            chosen = rng.choice(old.namelist())
            for member in old.infolist():
                part = old.read(member)
                new.writestr(member, mutate(part, rng) if member.filename == chosen else part)
        return out.getvalue()
    for mutation in rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=rng.choice([1, 1, 2, 4])):
        content = mutation(content, rng)
    return content
