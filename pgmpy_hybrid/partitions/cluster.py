"""`Parts` on Dask. Each pass is one task graph, so the scheduling, spilling and recovery are all Dask's own.

This is the only file that imports Dask, and it does so only once it is given a Dask frame.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any
from uuid import uuid4
from weakref import WeakSet

from ..runtime.progress import Progress
from ..statistics.parts import Result

_FAN_IN = 16  # results that one task combines, so that no worker holds more of them at a time
_TICK = 0.2  # seconds between moves of the progress bar

Graph = dict[Any, Any]


class PartitionError(ValueError):
    """What is wrong with the content of a partition that could be read."""


class Cluster:
    """One Dask frame, and all that has been made of it."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.progress = frame, Progress()
        self.holders: WeakSet[DaskParts] = WeakSet()

    @contextmanager
    def at_work(self, progress: Progress) -> Iterator[None]:
        """Passes move this bar. An error or Ctrl-C frees the workers, even while its traceback is kept."""
        self.progress = progress
        try:
            yield
        except BaseException:
            self.release()
            raise
        finally:
            self.progress = Progress()

    def release(self) -> None:
        """Parts that are needed again will be made again."""
        for parts in list(self.holders):
            parts.release()

    def scheduler(self) -> Any:
        """The `get` of the present Client, or of the local scheduler."""
        from dask.base import get_scheduler

        return get_scheduler(collections=[self.frame])

    def read(self, function: Callable[..., Any], *shared: Any) -> DaskParts:
        """`function(partition, its number, *shared)` for each partition."""
        return DaskParts(self, None, partial(_located, function, shared))

    def gather(self, function: Callable[..., Any], *shared: Any) -> list[Any]:
        """The same, as a list of results that are small."""
        try:
            with self.naming_the_unreadable():
                return self.read(function, *shared).total(lambda result: [result], lambda lists: [*chain(*lists)])
        finally:
            self.release()

    @contextmanager
    def naming_the_unreadable(self) -> Iterator[None]:
        """Dask's errors do not say which partition failed, so halve the frame until one is left."""
        try:
            yield
        except PartitionError:
            raise
        except Exception as error:
            self.release()
            low, high = 0, self.frame.npartitions
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if self._failure(low, middle) else (middle, high)
            if (cause := self._failure(low, high)) is None:
                raise
            raise (OSError if isinstance(cause, OSError) else ValueError)(
                f"Partition {low} of {self.frame.npartitions}, data.partitions[{low}], cannot be read: {cause}"
            ) from error

    def _failure(self, low: int, high: int) -> Exception | None:
        try:
            self.frame.partitions[low:high].map_partitions(_size, meta=(None, int)).compute()
        except Exception as error:
            return error
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return Cluster, (self.frame,)


class DaskParts:
    """`make(part)` for each of `source`'s parts, or for each partition. Once made, they are held until released."""

    def __init__(self, cluster: Cluster, source: DaskParts | None, make: Callable[..., Any]) -> None:
        self._cluster, self._source, self._make = cluster, source, make
        self._held: list[Any] = []  # futures or, on the local scheduler, the parts themselves
        self._held_by: Any = None

    def map(self, function: Callable[..., Any], *shared: Any) -> DaskParts:
        return DaskParts(self._cluster, self, partial(_with, function, shared))

    def total(self, function: Callable[..., Result], combine: Callable[[list[Result]], Result], *shared: Any) -> Result:
        get, awaited = self._cluster.scheduler(), []
        graph: Graph = {}
        if not self._is_held(get):
            self._cluster.holders.add(self)
            self._held, self._held_by = self._start(get, *self._recipe(get), share=1.0), get
            awaited = self._held
        keys = _add_tasks(graph, partial(_with, function, shared), [[part] for part in self._held])
        while len(keys) > _FAN_IN:
            keys = [_add_task(graph, combine, keys[low : low + _FAN_IN]) for low in range(0, len(keys), _FAN_IN)]
        keys = [_add_task(graph, combine, keys)]
        (result,) = self._start(get, graph, keys, share=0.0)
        return self._wait(result, awaited) if _client_of(get) else result

    def release(self) -> None:
        if _client_of(self._held_by):
            for future in self._held:
                future.release()
        self._held, self._held_by = [], None

    def _is_held(self, get: Any) -> bool:
        """Not if the Client has been replaced or restarted since."""
        return bool(self._held_by == get and not (_client_of(get) and self._held[0].cancelled()))

    def _recipe(self, get: Any) -> tuple[Graph, list[Any]]:
        """The tasks that make the parts from the nearest that are held, and what stands for each part in them."""
        if self._is_held(get):
            return {}, self._held
        if self._source is None:
            frame = self._cluster.frame.optimize()
            graph, inputs = dict(frame.__dask_graph__()), [[key, i] for i, key in enumerate(frame.__dask_keys__())]
        else:
            graph, parts = self._source._recipe(get)
            inputs = [[part] for part in parts]
        return graph, _add_tasks(graph, self._make, inputs)

    def _start(self, get: Any, graph: Graph, keys: list[Any], share: float) -> list[Any]:
        """A Client returns futures at once. The local scheduler does the work, as `share` of the bar's stage."""
        from dask.callbacks import Callback

        if _client_of(get):
            return list(get(graph, keys, sync=False))
        wanted, progress = set(keys), self._cluster.progress

        def after_task(key: Any, *_: Any) -> None:
            progress.advance(share * (key in wanted) / len(wanted))

        return list(get(graph, keys, callbacks=[*Callback.active, (None, None, None, after_task, None)]))

    def _wait(self, future: Any, awaited: list[Any]) -> Any:
        """The future's result. Meanwhile the bar's stage follows the parts that are being made."""
        finished, before = threading.Event(), 0
        try:
            future.add_done_callback(lambda _: finished.set())
            while not finished.wait(_TICK):
                done = sum(part.done() for part in awaited)
                self._cluster.progress.advance((done - before) / max(len(awaited), 1))
                before = done
            return future.result()
        finally:
            future.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return DaskParts, (self._cluster, self._source, self._make)


def _client_of(get: Any) -> Any:
    owner = getattr(get, "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def _add_task(graph: Graph, function: Callable[..., Any], argument: Any) -> Any:
    graph[key := f"pgmpy_hybrid-{uuid4().hex}"] = (function, argument)
    return key


def _add_tasks(graph: Graph, function: Callable[..., Any], inputs: list[list[Any]]) -> list[Any]:
    """Add a call for each list of arguments, and return their keys. The function travels once to each worker."""
    token = uuid4().hex
    keys = [(f"pgmpy_hybrid-{token}", i) for i in range(len(inputs))]
    graph[shared := f"function-{token}"] = partial(function)
    graph.update((key, (_call, shared, *arguments)) for key, arguments in zip(keys, inputs, strict=True))
    return keys


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _with(function: Callable[..., Any], shared: tuple[Any, ...], part: Any) -> Any:
    return function(part, *shared)


def _located(function: Callable[..., Any], shared: tuple[Any, ...], partition: Any, number: int) -> Any:
    with in_partition(number):
        return function(partition, number, *shared)


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise PartitionError(f"In partition {number}: {error}") from error


def _size(partition: Any) -> int:
    return len(partition)
