"""One run of `sublink batch`, from its arguments to its exit code."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from sublink.batch.crew import Crew
from sublink.batch.driver import Driver
from sublink.batch.folder import Folder
from sublink.batch.inputs import find_inputs
from sublink.batch.locations import locate
from sublink.batch.planning import plan
from sublink.batch.tally import Tally

Hiring = Callable[[int, dict[str, Any]], AbstractContextManager[Crew]]  # given the files to do, and the flags


def run(
    files: Sequence[str], output: str, flags: dict[str, Any], reading: dict[str, str], hiring: Hiring
) -> int:
    """`flags` are the arguments of `Linker` and, under "topics", those of `Indexer`."""
    folder, tally = Folder(locate(output), topics="topics" in flags), Tally()
    inputs = find_inputs(files, folder.holds, tally.error)
    with folder.locked():
        receipts = folder.receipts()
        tasks = plan(inputs, receipts, reading)
        driver = Driver(folder, tasks, flags, reading, tally)
        with hiring(max(1, len(tasks)), flags) as crew:
            driver.run(crew)
    skipped = len(inputs) - len(tasks)
    tally.summarise(skipped, receipts, output)
    if tally.failed or (tally.errors and not tally.linked and not skipped):
        return 1
    return 3 if tally.errors else 0
