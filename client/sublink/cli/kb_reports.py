"""What the `sublink kb` commands print."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import msgspec

from sublink.formats.characters import one_line
from sublink.formats.delimited import write_csv_rows, write_tsv_rows
from sublink.search import Hit
from sublink_kb.store import KB
from sublink_kb.subset import Subset


def facts(kb: KB) -> dict[str, Any]:
    def by_size(counts: dict[str, int]) -> dict[str, int]:
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))

    return {
        "name": kb.manifest.name,
        "id": kb.manifest.id,
        "path": str(kb.path),
        "concepts": len(kb),
        "names": len(kb.names),
        "parent_links": len(kb.parents.values),
        "tree_numbers": len(kb.tree_numbers.vocabulary()),
        "actions": len(kb.actions.vocabulary()),
        "alternative_ids": len(kb.alt_ids.vocabulary()),
        "bytes": sum(file.stat().st_size for file in kb.path.rglob("*") if file.is_file()),
        "origin": msgspec.to_builtins(kb.manifest.origin),
        "thresholds": kb.manifest.thresholds,
        "types": by_size(kb.types.counts()),
        "sources": by_size(kb.sources.counts()),
    }


def info_lines(kb: KB) -> Iterator[str]:
    found = facts(kb)
    for key, value in found.items():
        if isinstance(value, int | str):
            yield f"{key.replace('_', ' '):17}{f'{value:,}' if isinstance(value, int) else one_line(value)}"
    if origin := kb.manifest.origin:
        yield f"{'subset':17}{one_line(origin.subset)}, of {origin.path or 'the starter'}"
    for paradigm, by_mode in kb.manifest.thresholds.items():
        yield from (f"{'threshold':17}{theta} for {paradigm}, {mode}" for mode, theta in by_mode.items())
    for kind in ("type", "source"):
        if counts := found[f"{kind}s"]:
            yield f"\n{'concepts':>10}  {kind}"
            yield from (f"{count:10,}  {one_line(label)}" for label, count in counts.items())


def hit_lines(hits: Sequence[Hit]) -> Iterator[str]:
    width = max(len(hit.concept) for hit in hits)
    for hit in hits:
        types = f" [{', '.join(hit.types)}]" if hit.types else ""
        matched = "" if hit.matched in (hit.name, hit.concept) else f', as "{hit.matched}"'
        yield one_line(f"{hit.concept:{width}}  {hit.similarity:4.2f} {hit.via:8} {hit.name}{types}{matched}")


def write_table(kb: KB, subset: Subset, out: IO[bytes], *, commas: bool) -> None:
    """The columns `concept`, `name` and `types`. No cell is a formula to a spreadsheet."""
    members = subset.mask.nonzero()[0].tolist()
    rows = ([one_line(v) for v in (kb.ids[row], kb.name(row), "|".join(kb.types[row]))] for row in members)
    (write_csv_rows if commas else write_tsv_rows)([[["concept", "name", "types"], *rows]], out)
