"""The readable view: each document's highlighted text, then a table of its mentions."""

import re
import zlib
from collections.abc import Iterable
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sublink.formats.highlight import blocks
from sublink.result import Mention, Result

_COLOURS = {"Chemical": "cyan", "Disease": "magenta"}
_OTHER_COLOURS = ("green", "yellow", "blue", "red")
# Control characters would drive the terminal, and direction overrides would reorder the line.
_CONTROLS = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_END = re.compile("\r\n|[\r\v\f\u2028\u2029]")


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROLS.sub("\ufffd", _LINE_END.sub("\n", text)), style)


def _colour(mention: Mention) -> str:
    return _COLOURS.get(mention.type) or _OTHER_COLOURS[zlib.crc32(mention.type.encode()) % 4]


def _style(mentions: list[Mention]) -> str:
    if not mentions:
        return ""
    return f"bold underline {_colour(mentions[0])}" if mentions[0].concept else "underline"


def _table(mentions: list[Mention]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in ("span", "mention", "type", "concept", "name", "score", "via"):
        table.add_column(heading, overflow="fold", no_wrap=heading not in ("mention", "name"))
    for mention in mentions:
        broader = f" (broader than {mention.broader_than})" if mention.broader_than else ""
        table.add_row(
            plain(f"{mention.start}-{mention.end}", "dim"),
            plain(" ".join(mention.text.split()), _colour(mention)),
            plain(mention.type),
            plain(mention.concept or "no link"),
            plain((mention.name or "") + broader),
            plain(f"{mention.score:.2f}"),
            plain(mention.via or "", "dim"),
        )
    return table


def console_for(out: IO[bytes]) -> Console:
    """Capture what it renders, since it would write in the locale's encoding and needs a text file."""
    on_screen = out.isatty()
    return Console(
        force_terminal=on_screen,
        force_jupyter=False,
        color_system="auto" if on_screen else None,
        width=None if on_screen else 120,
        legacy_windows=False,
    )


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    console = console_for(out)
    for result in results:
        with console.capture() as shown:
            console.print(plain(result.id, "dim"))
            for section, pieces in blocks(result):
                line = Text(style="bold" if section == "title" else "")
                for piece in pieces:
                    line.append(plain(piece.text, _style(piece.mentions)))
                console.print(line)
            console.print()
            console.print(_table(result.mentions) if result.mentions else Text("No mentions.", "dim"))
            console.print()
        out.write(shown.get().encode())
        out.flush()
