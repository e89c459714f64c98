"""The driver: it hands inputs to workers, replaces the workers that die, and commits what they wrote."""

import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sublink.batch.crew import Crew
from sublink.batch.folder import Folder, FolderError
from sublink.batch.planning import Task
from sublink.batch.settings import describe, pack
from sublink.batch.tally import Tally, counted
from sublink.batch.worker import Handle, Step, WorkerLost
from sublink.progress import note
from sublink_kb.errors import SublinkError

ATTEMPTS = 3


class _Over(Exception):
    """The run has ended, and this thread has nothing more to do."""


def _ask(worker: Handle, method: str, *arguments: object) -> Any:
    answer = worker.ask(method, *arguments)
    if isinstance(answer, Exception):
        raise answer
    return answer


class Driver:
    """One thread tends each worker, so that a slow commit or a worker that never starts holds up no other."""

    def __init__(
        self,
        folder: Folder,
        tasks: Sequence[Task],
        flags: dict[str, Any],
        reading: dict[str, str],
        tally: Tally,
    ) -> None:
        self._folder, self._tasks, self._reading, self._tally = folder, tasks, reading, tally
        self._packed, self._described = pack(flags), describe(flags)
        self._waiting, self._unfinished, self._attempts = deque(tasks), len(tasks), Counter[str]()
        self._state = threading.Condition()  # guards what follows, and the line above
        self._workers: set[Handle] = set()
        self._digest: str | None = None
        self._failure: BaseException | None = None
        self._commits = 0

    def _is_over(self) -> bool:
        return self._failure is not None or (self._digest is not None and not self._unfinished)

    def run(self, crew: Crew) -> None:
        """With no task, one worker still loads, to check the flags against the folder."""
        self._crew, self._tended = crew, crew.size
        try:
            for _ in range(crew.size):
                threading.Thread(target=self._tend, daemon=True).start()
            with self._state:
                while not self._is_over():
                    self._state.wait(0.5)  # on Windows, Ctrl-C cannot end a wait without a limit
                if self._failure:
                    raise self._failure
        finally:
            with self._state:
                self._failure = self._failure or _Over()
                self._state.notify_all()
                self._state.wait_for(lambda: not self._commits, 60)
                for worker in self._workers:
                    worker.close()
            self._tally.stop()

    def _tend(self) -> None:
        try:
            problem = self._keep_employed()
            with self._state:
                self._tended -= 1
                if not self._tended or self._digest is None:  # before any has loaded, blame the flags
                    raise problem
                if not self._is_over():
                    note(f"warning: going on without one worker: {problem}")
        except Exception as error:
            with self._state:
                if not self._is_over():
                    self._failure = error
                self._state.notify_all()

    def _keep_employed(self) -> SublinkError:
        """Returns why no worker can go on in this thread. The run may still finish with the others."""
        false_starts = 0
        while True:
            with self._state:
                if self._is_over():
                    raise _Over
                worker = self._crew.hire()
                self._workers.add(worker)
            try:
                self._open(worker)
                false_starts = 0
                self._work(worker)
            except WorkerLost as loss:
                if (false_starts := false_starts + 1) == ATTEMPTS:
                    return SublinkError(f"a worker could not start, {ATTEMPTS} times: {loss}")
            except FolderError:
                raise
            except SublinkError as error:
                return error
            finally:
                with self._state:
                    self._workers.discard(worker)
                    worker.close()

    def _open(self, worker: Handle) -> None:
        # A server's client has threads for its requests in flight, not for its cores.
        threads = {} if self._packed.get("server") else {"threads": self._crew.threads}
        digest, notes = _ask(worker, "open", self._packed | threads)
        with self._state:
            if self._is_over():
                raise _Over
            if self._digest is None:
                self._folder.admit(digest, self._described)
                self._digest = digest
                for line in notes:
                    note(line)
                if self._tasks:
                    crew = f"{counted(self._crew.size, 'worker')} of {counted(self._crew.threads, 'thread')}"
                    note(f"linking {counted(len(self._tasks), 'file')} with {crew}")
                self._tally.start(self._tasks)
                self._state.notify_all()
        if digest != self._digest:
            raise FolderError(
                f"the workers have different bundles, KBs or devices (linkers {self._digest} and {digest}). "
                "Give every node and server the same sublink and files, and choose one --device."
            )
        _ask(worker, "check", self._folder.claim, self._folder.location)

    def _work(self, worker: Handle) -> None:
        while True:
            with self._state:
                self._state.wait_for(lambda: self._waiting or self._is_over())
                if self._is_over():
                    raise _Over
                task = self._waiting.popleft()
            try:
                self._link(worker, task)
            except (WorkerLost, SublinkError) as error:
                self._give_back(task, error)
                raise
            with self._state:
                self._unfinished -= 1
                self._state.notify_all()

    def _link(self, worker: Handle, task: Task) -> None:
        drafts = self._folder.new_drafts()
        step: Step = _ask(worker, "start", task, self._reading, self._folder.location, *drafts)
        while not step.done:
            self._tally.advance(task, step)
            step = _ask(worker, "step")
        with self._state:
            if self._is_over():
                raise _Over
            self._commits += 1
        try:
            if step.receipt:
                self._folder.commit(task.source, *drafts)
            for draft in () if step.receipt else drafts:
                with suppress(OSError):
                    draft.remove()
        finally:
            with self._state:
                self._commits -= 1
                self._state.notify_all()
        self._tally.advance(task, step)

    def _give_back(self, task: Task, cause: Exception) -> None:
        """An input that kills every worker it meets must not stop the others."""
        with self._state:
            if self._is_over():
                return
            self._attempts[task.source] += isinstance(cause, WorkerLost)
            if self._attempts[task.source] < ATTEMPTS:
                self._waiting.appendleft(task)
                if isinstance(cause, WorkerLost):
                    note(f"warning: a worker was lost, so {task.input.location} starts again: {cause}")
            else:
                message = f"{task.input.location} is left out: {ATTEMPTS} workers were lost on it: {cause}"
                self._tally.advance(task, Step(0, 0, [message], done=True))
                self._tally.failed.append(task)
                self._unfinished -= 1
            self._state.notify_all()
