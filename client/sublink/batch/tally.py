"""A run's progress, and its counts."""

import sys
import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from sublink.batch.planning import Task
from sublink.batch.shards import Receipt
from sublink.batch.worker import Step
from sublink.progress import note
from sublink_kb.errors import first_few

_LOG_SECONDS = 30


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _contents(receipts: Sequence[Receipt]) -> str:
    indexed = [receipt.topics for receipt in receipts if receipt.topics_bytes is not None]
    topics = f"{counted(sum(indexed), 'topic')}, " if indexed else ""
    return (
        f"{counted(len(receipts), 'file')}, {counted(sum(r.documents for r in receipts), 'document')}, "
        f"{counted(sum(r.mentions for r in receipts), 'mention')}, {topics}"
        f"{counted(sum(r.deletions for r in receipts), 'deletion')}"
    )


class Tally:
    """A terminal gets a moving bar, and a log a line now and then. Any thread may report."""

    def __init__(self) -> None:
        self.linked: list[Receipt] = []
        self.failed: list[Task] = []
        self.errors = 0
        self._running: dict[str, Step] = {}
        self._noted: set[str] = set()
        self._files = self._bytes = self._files_done = self._bytes_done = self._records_done = 0
        self._start = self._log_due = time.monotonic()
        self._lock = threading.Lock()
        self._bar = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
        )
        self._bar_task = self._bar.add_task("", total=1)

    def start(self, tasks: Sequence[Task]) -> None:
        self._files, self._bytes = len(tasks), sum(task.input.size for task in tasks)
        self._start = time.monotonic()
        if tasks and sys.stderr.isatty():
            self._bar.start()

    def stop(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def error(self, message: str) -> None:
        with self._lock:
            self.errors += 1
            note(f"error: {message}")

    def advance(self, task: Task, step: Step) -> None:
        for message in step.errors:
            self.error(message)
        with self._lock:
            for line in step.notes:
                if line not in self._noted:
                    self._noted.add(line)
                    note(line)
            self._running[task.source] = step
            if step.done:
                del self._running[task.source]
                self._files_done += 1
                self._bytes_done += task.input.size
                self._records_done += step.records
                self.linked += [step.receipt] if step.receipt else []
            self._show()

    def _show(self) -> None:
        """Time left goes by the inputs' bytes: how many records they hold is not known until the end."""
        now, running = time.monotonic(), self._running.values()
        seconds = max(now - self._start, 1e-3)
        records = self._records_done + sum(step.records for step in running)
        share = (self._bytes_done + sum(step.position for step in running)) / max(self._bytes, 1)
        left = timedelta(seconds=round(seconds * max(0, 1 / share - 1))) if share else "unknown time"
        line = (
            f"{self._files_done:,}/{self._files:,} files, {counted(records, 'record')}, "
            f"{records / seconds:,.0f} a second, {left} left"
        )
        self._bar.update(self._bar_task, completed=share, description=line)
        if not self._bar.live.is_started and now >= self._log_due:
            self._log_due = now + _LOG_SECONDS
            note(line)

    def summarise(self, skipped: int, earlier: Sequence[Receipt], folder: str) -> None:
        seconds = time.monotonic() - self._start
        pace = (
            f" in {timedelta(seconds=round(seconds))}, {self._records_done / seconds:,.0f} records a second"
        )
        note(f"linked: {_contents(self.linked)}{pace if self.linked else ''}")
        if skipped:
            note(f"skipped: {counted(skipped, 'file')}, already done")
        receipts = list({receipt.source: receipt for receipt in (*earlier, *self.linked)}.values())
        note(f"{folder} holds {_contents(receipts)}")
        if partial := [receipt.location for receipt in receipts if receipt.errors]:
            note(f"incomplete, for their unreadable records: {first_few(sorted(partial))}")
        if self.errors:
            note(f"{counted(self.errors, 'error')} above. The same command tries those files again.")
