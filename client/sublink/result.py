"""What comes out of the linker: plain data, which pickles and turns into JSON as it is."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from sublink.document import Passage

Via = Literal["name", "abbreviation", "similar", "override"]


class Mention(msgspec.Struct, frozen=True, gc=False):
    """A span and its concept. A composite mention repeats its span, once for each concept."""

    start: int
    end: int
    text: str
    type: str
    sentence: int
    concept: str | None
    name: str | None
    score: float
    via: Via | None
    broader_than: str | None = None


class Result(msgspec.Struct, frozen=True):
    """A document and its mentions in reading order. `linker` is a digest of the bundle, KB and settings."""

    id: str
    text: str
    passages: tuple[Passage, ...]
    meta: dict[str, Any]
    linker: str
    mentions: list[Mention]

    def _repr_html_(self) -> str:
        """What a notebook shows: the text with its mentions highlighted."""
        from sublink.formats.report import notebook_view

        return notebook_view(self)


MENTION_COLUMNS = ("id", *Mention.__struct_fields__, "section")


def section_at(result: Result, offset: int) -> str | None:
    return next((p.section for p in result.passages if p.start <= offset < p.end), None)


def to_rows(results: Result | Iterable[Result]) -> Iterator[dict[str, Any]]:
    """One flat dictionary for each mention, with its document's `id` and `meta`: ready for a data frame."""
    for result in [results] if isinstance(results, Result) else results:
        meta = {f"meta_{key}" if key in MENTION_COLUMNS else key: value for key, value in result.meta.items()}
        for mention in result.mentions:
            section = section_at(result, mention.start)
            yield {"id": result.id, **msgspec.structs.asdict(mention), "section": section, **meta}
