"""Threads that live for one call, so that nothing is left over when a process forks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_SHARING = 5e-4  # seconds; waking a thread and waiting for it take a good part of this
# Seconds of such work before the first thread starts. Until a core that was idle is up to speed, it does more harm than
# good: a search of 13 ms took up to 20.
_WORTH_STARTING = 8e-3


class Workers:
    """Runs short tasks on the calling thread and `count - 1` others. Use it in a `with` block."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._shareable = 0.0  # seconds, so far
        self.local = threading.local()
        self._pool: ThreadPoolExecutor | None = None  # a small table never needs it

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=error is None, cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float) -> list[Result]:
        """`[function(item) for item in items]`, shared out if the guess of `seconds` for them all makes that pay."""
        others = min(self.count, len(items), 1 + int(seconds / _WORTH_SHARING)) - 1
        if others > 0:
            self._shareable += seconds
        if others < 1 or self._shareable < _WORTH_STARTING:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        waiting = list(range(len(items) - 1, -1, -1))

        def drain() -> None:
            try:
                while True:
                    try:
                        index = waiting.pop()
                    except IndexError:
                        return
                    results[index] = function(items[index])
            finally:
                waiting.clear()  # an error or Ctrl-C stops the other threads after their present task

        self._pool = self._pool or ThreadPoolExecutor(self.count - 1, thread_name_prefix="pgmpy_hybrid")
        futures = [self._pool.submit(drain) for _ in range(others)]
        drain()
        for future in futures:
            if not future.cancel():
                future.result()
        return results
