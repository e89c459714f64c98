"""Progress bars, on stderr so that they never mix with results."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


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
