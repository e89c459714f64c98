"""`sublink link`."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import LinkerFlags, ReaderFlags, with_flags
from sublink.cli.inputs import STDIN
from sublink.cli.output import open_output, refuse_overwriting
from sublink.formats import WRITERS, format_of, write
from sublink.options import one_of
from sublink.progress import track
from sublink.result import Result
from sublink_kb.errors import UsageError


@with_flags
def link(
    *,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...|-]", show_default=False)] = None,
    text: Annotated[list[str] | None, Option(help="A text to link, in place of a file.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Its suffix sets the format.")
    ] = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help=f"{', '.join(WRITERS)}.")] = None,
    reader: ReaderFlags,
    flags: LinkerFlags,
) -> None:
    """Find the mentions in files, in standard input or in a text, and link them."""
    if not files and not text and sys.stdin.isatty():
        raise UsageError(
            'there is nothing to link. Name a file, or try: sublink link --text "Lithium caused tremor."'
        )
    inputs = reader.open(files or ([] if text else [STDIN]))
    refuse_overwriting(output, [*(files or []), *flags.files()])
    on_screen = output in (None, STDIN) and sys.stdout.isatty()
    format = one_of(
        "output format",
        to or (output and format_of(output)) or ("terminal" if on_screen else "jsonl"),
        WRITERS,
    )
    with open_output(output) as out:
        results: Iterable[Result] = flags.open().link_many(chain(text or (), inputs))
        if output and not on_screen and sys.stderr.isatty():
            results = track(results, None, "Linking")
        write(results, out, format)
        if not inputs.read and not text:
            inputs.finish()  # where nothing could be read, an older output stays
    inputs.finish()
