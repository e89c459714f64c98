"""`sublink topics`."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import LinkerFlags, ReaderFlags, with_flags
from sublink.cli.inputs import STDIN
from sublink.cli.output import open_output, refuse_overwriting
from sublink.formats import format_of
from sublink.options import one_of
from sublink.progress import track
from sublink.topics.indexer import METHODS, Indexed, Indexer
from sublink.topics.writing import WRITERS
from sublink_kb.errors import UsageError


@dataclass(frozen=True)
class TopicFlags:
    """Each field is the argument of `Indexer` of the same name."""

    method: Annotated[
        str | None, Option(metavar="|".join(METHODS), help="How to find topics. [default: ranker]")
    ] = None
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="At most this many topics for each document.")
    ] = None
    min_score: Annotated[
        float | None, Option(min=0, max=1, metavar="X", help="A topic's least score. [default: the bundle's]")
    ] = None


@with_flags
def topics(
    *,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...|-]", show_default=False)] = None,
    text: Annotated[list[str] | None, Option(help="A text to index, in place of a file.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Its suffix sets the format.")
    ] = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help=f"{', '.join(WRITERS)}.")] = None,
    choice: TopicFlags,
    reader: ReaderFlags,
    flags: LinkerFlags,
) -> None:
    """Rank each article's chemical topics, with their scores and the mentions behind them."""
    if not files and not text and sys.stdin.isatty():
        raise UsageError("there is nothing to index. Name a file of articles, or give a text with --text.")
    inputs = reader.open(files or ([] if text else [STDIN]))
    refuse_overwriting(output, [*(files or []), *flags.files()])
    on_screen = output in (None, STDIN) and sys.stdout.isatty()
    format = one_of(
        "output format for topics",
        to or (output and format_of(output)) or ("terminal" if on_screen else "jsonl"),
        WRITERS,
    )
    with open_output(output) as out:
        indexer = Indexer(flags.open(), **vars(choice))
        documents: Iterable[Indexed] = indexer._with_links(chain(text or (), inputs))
        if output and not on_screen and sys.stderr.isatty():
            documents = track(documents, None, "Indexing")
        WRITERS[format](documents, out)
        if not inputs.read and not text:
            inputs.finish()  # where nothing could be read, an older output stays
    inputs.finish()
