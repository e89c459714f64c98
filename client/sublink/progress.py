"""Progress bars, on stderr so that they never mix with results."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")


def progress_bar(*, show: bool = True) -> Progress:
    """A terminal gets a moving bar; a log gets each task's last state."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        disable=not show,
        redirect_stdout=False,
    )


def track(items: Iterable[T], total: int | None, step: str) -> Iterator[T]:
    """Show one step's progress through `items`."""
    with progress_bar() as bar:
        task = bar.add_task(step, total=total)
        count = 0
        for count, item in enumerate(items, 1):
            yield item
            if total or count % 50 == 0:
                bar.update(task, completed=count)
        bar.update(task, completed=count, total=count)


def note(message: str) -> None:
    if sys.stderr:  # where it is closed, print would write among the results
        print(message, file=sys.stderr)
