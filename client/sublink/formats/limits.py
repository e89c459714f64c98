"""How large a document may be, well above real articles. `sublink_kb.limits` holds for any file."""

from collections.abc import Iterable

from sublink_kb.limits import MAX_RECORD

MAX_CHARACTERS = 10_000_000  # of one document's text


def check_annotated(spans: Iterable[tuple[int, int]]) -> None:
    """Each annotation holds a copy of its text, so a few bytes of offsets can stand for megabytes."""
    if sum(abs(end - start) for start, end in spans) > MAX_RECORD:
        raise ValueError(
            f"its annotations cover over {MAX_RECORD:,} characters in all. Correct their offsets"
        )
