"""Work spread over threads, for steps that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def ordered_map(function: Callable[[A], B], items: Iterable[A], workers: int) -> Iterator[B]:
    """`map` on threads, reading only a little ahead. If `items` fails, what came before is still yielded."""
    if workers == 1:
        yield from map(function, items)
        return
    pending: deque[Future[B]] = deque()
    pool, source = ThreadPoolExecutor(workers), iter(items)
    try:
        while True:
            try:
                pending.append(pool.submit(function, next(source)))
            except StopIteration:
                break
            except Exception:
                yield from (future.result() for future in pending)
                raise
            while pending and (len(pending) > 2 * workers or pending[0].done()):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)
