"""A cache that is bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class BoundedCache(Generic[V]):
    """Drops what was used least recently. The newest value stays, however large."""

    def __init__(self, max_bytes: int, size: Callable[[V], int]) -> None:
        self._max_bytes, self._size = max_bytes, size
        self._values: OrderedDict[Hashable, V] = OrderedDict()
        self._lock = threading.RLock()
        self.bytes = 0

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        with self._lock:
            if key not in self._values:
                self._values[key] = make()
                self.bytes += self._size(self._values[key])
            self._values.move_to_end(key)
            while self.bytes > self._max_bytes and len(self._values) > 1:
                self.bytes -= self._size(self._values.popitem(last=False)[1])
            return self._values[key]
