"""`sublink kb`."""

from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option, Typer

from sublink.bundle import STARTER_KB
from sublink.cli.flags import AsJson, KBPath, Lenient, with_flags
from sublink.cli.kb_flags import EncoderFlags, VocabularyFlags
from sublink.cli.kb_reports import facts, hit_lines, info_lines, write_table
from sublink.cli.output import open_output, refuse_overwriting
from sublink.formats import format_of
from sublink.progress import note, track
from sublink.search import search as search_view
from sublink_kb.errors import UsageError
from sublink_kb.expression import parse
from sublink_kb.opening import open_kb
from sublink_kb.store import KB
from sublink_kb.subset import select

app = Typer(help="Build, inspect and cut knowledge bases.", no_args_is_help=True, rich_markup_mode=None)


def _report(kb: KB) -> None:
    note(f"{kb.path}: {len(kb):,} concepts, {len(kb.names):,} names. Use it with: --kb {kb.path}")


@app.command()
@with_flags
def build(
    *,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Vocabularies, and compiled KBs to add to.")
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="A new folder, or a KB to replace.")
    ],
    with_starter: Annotated[bool, Option("--with-starter", help="Add to the starter's MeSH.")] = False,
    vocabulary: VocabularyFlags,
    encoder: EncoderFlags,
) -> None:
    """Compile vocabularies into a KB. Only names that are new to the KBs involved are embedded."""
    from sublink_kb.building import build_kb, check_target

    check_target(output)
    starter = [open_kb(STARTER_KB, track).path] if with_starter else []
    _report(build_kb(starter + files, output, encoder.encoder(), vocabulary.options(), track))


@app.command()
def info(
    path: Annotated[Path | None, Argument(metavar="[KB]", help="The same as --kb.")] = None,
    kb: KBPath = None,
    as_json: AsJson = False,
) -> None:
    """Show a KB's size, thresholds, types and sources."""
    opened = open_kb(path or kb or STARTER_KB, track)
    _print(msgspec.json.encode(facts(opened)).decode() if as_json else "\n".join(info_lines(opened)))


@app.command()
@with_flags
def search(
    *,
    words: Annotated[list[str], Argument(metavar="TEXT", help="A name, however spelled, or an id.")],
    kb: KBPath = None,
    subset: Annotated[str | None, Option(metavar="EXPR", help="Search only these concepts.")] = None,
    lenient: Lenient = False,
    limit: Annotated[int, Option("-n", "--limit", min=1, max=250, help="How many to show.")] = 10,
    as_json: AsJson = False,
    encoder: EncoderFlags,
) -> None:
    """Rank the concepts that a string may stand for."""
    expression, linker = None if subset is None else parse(subset), encoder.open(kb)
    view = linker._view.narrowed(select(linker._kb, expression, lenient=lenient) if expression else None)
    if not (hits := search_view(" ".join(words), limit, view, linker._backend)):
        note("No concept matches.")
    if hits or as_json:
        _print(msgspec.json.encode(hits).decode() if as_json else "\n".join(hit_lines(hits)))


@app.command()
@with_flags
def subset(
    *,
    expression: Annotated[str | None, Argument(metavar="EXPR", help="The same as --subset.")] = None,
    subset: Annotated[
        str | None, Option(metavar="EXPR", help='As in "type:Disease and not @ids.txt".')
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE|DIR", help="A .csv or .tsv table, or a folder for a KB."),
    ] = None,
    kb: KBPath = None,
    lenient: Lenient = False,
    encoder: EncoderFlags,
) -> None:
    """Write a subset as a table of ids, or as a KB of its own."""
    from sublink.cutting import cut
    from sublink_kb.building import check_target

    if (expression is None) == (subset is None):
        raise UsageError("give one subset, as in: sublink kb subset type:Disease -o diseases.csv")
    parsed, format = parse(expression or subset or ""), _table_format(output)
    if output and not format:
        check_target(output)
        _report(cut(encoder.open(kb), kb, parsed, output, lenient=lenient))
        return
    refuse_overwriting(output, [kb] if kb else [])
    opened = open_kb(kb or STARTER_KB, track)
    selected = select(opened, parsed, lenient=lenient)
    with open_output(output) as out:
        write_table(opened, selected, out, commas=format == "csv")
    note(f"subset: {len(selected):,} of {len(opened):,} concepts")


def _table_format(output: Path | None) -> str | None:
    """None where the name is a folder's."""
    if output is None or output == Path("-"):
        return "tsv"
    if output.is_dir():
        return None
    if (format := format_of(output)) in ("csv", "tsv"):
        return format
    if format or output.suffix.lower() in (".txt", ".json", ".xlsx"):
        raise UsageError(f"a subset cannot be written as {output.name}. Name a .csv, a .tsv, or a folder.")
    return None


def _print(text: str) -> None:
    with open_output(None) as out:  # UTF-8 under any locale
        out.write(f"{text}\n".encode(errors="replace"))
