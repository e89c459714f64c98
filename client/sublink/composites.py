"""Composite mentions, such as "renal and hepatic failure", written out as their parts."""

import re
from collections.abc import Iterator

_JOINT = re.compile(r",? (?:and/or|and|or|as well as) |, |(?<=[^\W\d]{3})/(?=[^\W\d]{3})")
_MAX_PARTS = 10
_MAX_SHARED = 4


def readings(text: str) -> Iterator[tuple[str, ...]]:
    """The ways to share words among the parts: those after the last, those before the first, or none."""
    if not _JOINT.search(text) and text.isprintable():
        return
    parts = [part.strip() for part in _JOINT.split(" ".join(text.split()))]
    if not 1 < len(parts) <= _MAX_PARTS or not all(parts):
        return
    first, last = parts[0].split(), parts[-1].split()
    for shared in range(1, min(len(last), _MAX_SHARED)):
        yield (*(" ".join([part, *last[-shared:]]) for part in parts[:-1]), parts[-1])
    for shared in range(1, min(len(first), _MAX_SHARED)):
        yield (parts[0], *(" ".join([*first[:shared], part]) for part in parts[1:]))
    yield tuple(parts)
