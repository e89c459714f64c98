"""The readable view: each document's title, then a table of its topics."""

from collections.abc import Iterable
from typing import IO

from rich import box
from rich.table import Table

from sublink.formats.terminal import console_for, plain
from sublink.topics.indexer import Indexed
from sublink.topics.result import Topic
from sublink.topics.writing import wordings
from sublink_kb.errors import first_few

_TITLE = 200


def _evidence(topic: Topic) -> str:
    if not topic.mentions:
        return "implied"
    written = f"{first_few(wordings(topic), 3)} ({len(topic.mentions)})"
    return written if topic.named else f"implied by {written}"


def _table(topics: list[Topic]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in ("score", "concept", "name", "mentions"):
        table.add_column(heading, overflow="fold", no_wrap=heading in ("score", "concept"))
    for topic in topics:
        evidence = plain(_evidence(topic), "" if topic.named else "dim")
        table.add_row(f"{topic.score:.2f}", plain(topic.concept), plain(topic.name, "cyan"), evidence)
    return table


def write(documents: Iterable[Indexed], out: IO[bytes]) -> None:
    console = console_for(out)
    for result, found in documents:
        opening = result.text[: result.passages[0].end] if result.passages else result.text
        with console.capture() as shown:
            console.print(plain(result.id, "dim"))
            console.print(plain(opening[:_TITLE] + "..." * (len(opening) > _TITLE), "bold"))
            console.print(_table(found.topics) if found.topics else plain("No topics.", "dim"))
            console.print()
        out.write(shown.get().encode())
        out.flush()
