"""Composite mentions, such as "renal and hepatic failure", written out as their parts."""

import re
from collections.abc import Iterator

_JOINT = re.compile(r"\s*(?:,?\s(?:and/or|and|or|as well as)\s|,\s|(?<=[^\W\d]{3})/(?=[^\W\d]{3}))\s*")
_MAX_PARTS = 5
_MAX_SHARED = 4


def readings(text: str) -> Iterator[tuple[str, ...]]:
    """The ways to share words among the parts: those after the last, those before the first, or none."""
    parts = _JOINT.split(text)
    if not 1 < len(parts) <= _MAX_PARTS or not all(parts):
        return
    first, last = parts[0].split(), parts[-1].split()
    for shared in range(1, min(len(last), _MAX_SHARED)):
        yield (*(" ".join([part, *last[-shared:]]) for part in parts[:-1]), parts[-1])
    for shared in range(1, min(len(first), _MAX_SHARED)):
        yield (parts[0], *(" ".join([*first[:shared], part]) for part in parts[1:]))
    yield tuple(parts)
