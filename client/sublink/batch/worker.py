"""A long-lived worker. It works a step at a time, when asked, so it stops when its driver does."""

import socket
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO, Any, Protocol

import msgspec

from sublink.batch.folder import FolderError, writing_to
from sublink.batch.locations import Location
from sublink.batch.planning import Task
from sublink.batch.settings import unpack
from sublink.batch.shards import Receipt, ShardWriter
from sublink.document import Document
from sublink.formats import pubmed, read
from sublink.formats.fields import Columns
from sublink.linker import Linker
from sublink.result import Result
from sublink.topics.indexer import Indexer
from sublink.topics.result import Topic
from sublink_kb.errors import InputError, SublinkError, SublinkWarning
from sublink_kb.files import open_source

_STEP_SECONDS = 1.0
_ERRORS_KEPT = 20
_READ_FROM_THE_END = (b"PAR1", b"PK\x03\x04")


class WorkerLost(Exception):
    """The worker died, or met an error that sublink has no message for. Another may succeed."""


class Handle(Protocol):
    """The driver's end of a worker."""

    def ask(self, method: str, *arguments: object) -> Any:
        """What `Worker.answer` returns. Raises `WorkerLost`."""

    def close(self) -> None:
        """End the worker at once. Any thread may call this, and more than once."""


@dataclass(frozen=True, slots=True)
class Step:
    records: int  # so far in this input
    position: int  # in its bytes
    errors: list[str]  # since the last step
    done: bool = False
    receipt: Receipt | None = None  # at the end, unless nothing could be read
    notes: tuple[str, ...] = ()  # warnings since the last step


@contextmanager
def _noting() -> Iterator[list[str]]:
    """Collect warnings for the driver to show: nobody sees what a worker prints on another node."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SublinkWarning)
        yield notes
    notes += dict.fromkeys(f"warning: {warning.message}" for warning in caught)


class Worker:
    def answer(self, method: str, *arguments: object) -> object:
        """A failure is returned, not raised, so that it arrives the same through a pipe and through Ray."""
        try:
            return getattr(self, method)(*arguments)
        except SublinkError as error:
            return error
        except Exception:
            return WorkerLost(traceback.format_exc().rstrip())

    def open(self, packed: dict[str, Any]) -> tuple[str, list[str]]:
        """Load the linker. Returns its digest, and what the user should be told."""
        with _noting() as notes:
            flags = unpack(packed)
            choice = flags.pop("topics", None)
            self._linker = Linker(**flags)
            self._indexer = None if choice is None else Indexer(self._linker, **choice)
            self._digest = (self._indexer.index("") if self._indexer else self._linker.link("")).linker
            subset = self._linker._describe()
        return self._digest, [*notes, f"subset: {subset}"] if subset else notes

    def check(self, claim: Location, folder: Location) -> None:
        with writing_to(folder):
            if claim.read() is None:
                raise FolderError(
                    f"the worker on {socket.gethostname()} does not see this run in {folder}. Unless a later "
                    "run has taken over, put the folder on S3 or on a disk that every node mounts there."
                )

    def start(self, task: Task, reading: dict[str, str], folder: Location, *drafts: Location) -> Step:
        self._steps = self._link(task, reading, folder, *drafts)
        return self.step()

    def step(self) -> Step:
        with _noting() as notes:
            step = next(self._steps)
        return replace(step, notes=tuple(notes))

    def _answers(self, documents: Iterator[Document]) -> Iterator[tuple[Result, Sequence[Topic]]]:
        if self._indexer is None:
            return ((result, ()) for result in self._linker.link_many(documents))
        return ((result, found.topics) for result, found in self._indexer._with_links(documents))

    def _link(
        self, task: Task, reading: dict[str, Any], folder: Location, *drafts: Location
    ) -> Iterator[Step]:
        item, records, errors = task.input, 0, _Errors(task)
        with writing_to(folder), ExitStack() as stack:
            try:
                checksum, stream = item.checksum(), stack.enter_context(item.location.open())
                versioned = _is_pubmed(stream, reading.get("format"))
                file = _best_form(item.location, stream)
            except OSError as error:
                problem = f"cannot be read on {socket.gethostname()} ({error.strerror or error})"
                yield Step(0, 0, [f"{item.location} {problem}. Check that every worker may read it."], True)
                return
            writer = ShardWriter(stack, task.source, *drafts, versioned=versioned)
            due = time.monotonic() + _STEP_SECONDS
            for result, topics in self._answers(read(file, name=task.source, on_error=errors.add, **reading)):
                writer.add(result, topics)
                records += 1
                if time.monotonic() > due:
                    yield Step(records, 0 if stream.closed else stream.tell(), errors.take())
                    due = time.monotonic() + _STEP_SECONDS
            receipt = Receipt(
                task.source, str(item.location), item.size, item.modified, checksum, reading, self._digest
            )
            receipt = writer.finish(
                msgspec.structs.replace(receipt, errors=errors.count, first_errors=tuple(errors.first))
            )
        yield Step(records, item.size, errors.take(), True, receipt if records or not errors.count else None)


def _is_pubmed(stream: IO[bytes], format: str | None) -> bool:
    found = format == "pubmed"
    if format is None:
        with suppress(InputError), open_source(stream) as source:  # reading will report the error
            found = pubmed.detect(source, Columns())
        stream.seek(0)
    return found


def _best_form(location: Location, stream: IO[bytes]) -> str | IO[bytes]:
    """A stream shows how far reading is, but Parquet and xlsx would be copied to a file first."""
    magic = stream.read(4)
    stream.seek(0)
    return location.path if location.is_local and magic in _READ_FROM_THE_END else stream


class _Errors:
    def __init__(self, task: Task) -> None:
        self._task, self._new = task, list[str]()
        self.count, self.first = 0, list[str]()

    def add(self, error: InputError) -> None:
        """Readers know the file by its source, which makes default ids; a person needs its path."""
        message = str(error).replace(self._task.source, str(self._task.input.location), 1)
        self.count += 1
        self._new.append(message)
        if len(self.first) < _ERRORS_KEPT:
            self.first.append(message)

    def take(self) -> list[str]:
        new, self._new = self._new, []
        return new
