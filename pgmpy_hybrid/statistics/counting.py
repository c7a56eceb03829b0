"""Hand batches of tables to the counting kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import singledispatch
from itertools import chain, zip_longest

import numpy as np

from ..graph.dag import Parents, arcs, without_parent
from ..kernels.measure import Requests, Scratch, measure_rows, new_scratch
from ..kernels.reduce import INFORMATION, Measure
from ..runtime.workers import Workers
from .table import Table

TASK_SECONDS = 0.02  # compiled code ignores Ctrl-C, so no call to it may be long
_LEAST_TASK_SECONDS = 2e-4  # a call from Python costs about a tenth of this
_TASKS_A_THREAD = 1.15  # of what is left. Tables differ in cost, so no thread takes its whole share at once
_REDUCING_SECONDS = 4e-7  # to turn a table's counts into a value
_USUAL_DEPTH = 2  # parents in a base. The time grows with about the square of more


def padded(sets: Sequence[Sequence[int]]) -> np.ndarray:
    """Sets of variables as the rows of an array, filled up with -1."""
    width = max(map(len, sets), default=0)
    columns = np.fromiter(chain.from_iterable(zip_longest(*sets, fillvalue=-1)), np.int64, width * len(sets))
    return columns.reshape(width, len(sets)).T.copy()


def requests(
    children: np.ndarray, parents: np.ndarray, extras: np.ndarray, owners: np.ndarray | None = None
) -> Requests:
    """Extra i extends base `owners[i]`, in ascending order, or base i."""
    bases = np.arange(len(children) + 1)
    starts = bases if owners is None else np.searchsorted(owners, bases)
    return Requests(*(np.ascontiguousarray(array, np.int64) for array in (children, parents, starts, extras)))


def owners_of(batch: Requests) -> np.ndarray:
    """`[extra]`: its request."""
    return np.arange(len(batch.children)).repeat(np.diff(batch.starts))


def part_of(batch: Requests, owners: np.ndarray, places: np.ndarray | slice) -> Requests:
    """The tables of some extras, in ascending order, and only their bases. `owners` is `owners_of(batch)`."""
    bases, own_owners = np.unique(owners[places], return_inverse=True)
    return requests(batch.children[bases], batch.parents[bases], batch.extras[places], own_owners)


def one_each(batch: Requests) -> Requests:
    """The same tables, as one request each."""
    runs = np.diff(batch.starts)
    return requests(batch.children.repeat(runs), batch.parents.repeat(runs, axis=0), batch.extras)


def arc_requests(parents: Parents) -> Requests:
    """For each of `arcs(parents)`, its parent as the extra and the rest of its family as the base."""
    found = arcs(parents)
    extras, children = np.array(found, np.int64).reshape(-1, 2).T
    return requests(children, padded([without_parent(parents[child], parent) for parent, child in found]), extras)


def table_seconds(table: Table) -> float:
    """A rough guess of what one table takes, to size tasks by. Bitsets count about five times as fast as codes."""
    return 2e-7 + table.rows * (2e-10 if table.first_bit.min() >= 0 else 1e-9)


@singledispatch  # a `SpreadTable` has its own
def measure_all(table: Table, batch: Requests, measure: Measure, workers: Workers, share: bool = True) -> np.ndarray:
    """`[value, extra]`: see `reduce_tallies`. `share=False` is for callers that already run on a worker."""
    size, bases = len(batch.extras), len(batch.children)
    out = np.empty((size, 5 if measure.kind == INFORMATION else 1))
    depth = np.count_nonzero(batch.parents >= 0) / max(bases, 1)
    each = (_REDUCING_SECONDS + _counter(table, workers).seconds / 3) * max(depth / _USUAL_DEPTH, 1) ** 2
    seconds = (size + min(size, bases)) * each

    def run(span: tuple[int, int]) -> None:
        counter = _counter(table, workers)
        while not measure_rows(table, batch, measure, counter.scratch, *span, out):
            counter.scratch = new_scratch(*counter.shape, sorting=True)

    workers.map(run, _spans(size, seconds, workers.count if share else 1), seconds if share else 0.0)
    return out.T


class _Counter:
    """What one thread keeps from batch to batch, for tables of one shape."""

    def __init__(self, table: Table, last: _Counter | None) -> None:
        self.table, self.seconds = table, table_seconds(table)
        self.shape = table.variables, table.rows, int(table.widths.max())
        is_alike = last is not None and last.shape == self.shape
        self.scratch: Scratch = last.scratch if last and is_alike else new_scratch(*self.shape, sorting=False)


def _counter(table: Table, workers: Workers) -> _Counter:
    counter: _Counter | None = getattr(workers.local, "counter", None)
    if counter is None or counter.table is not table:
        counter = workers.local.counter = _Counter(table, counter)
    return counter


def _spans(size: int, seconds: float, threads: int) -> list[tuple[int, int]]:
    """Ranges of tables, each for one call. They get shorter towards the end, so that the threads finish together."""
    a_second, spans, low = size / max(seconds, 1e-9), [], 0
    while low < size:
        share = (size - low) / (_TASKS_A_THREAD * threads) if threads > 1 else size
        high = low + math.ceil(min(max(share, _LEAST_TASK_SECONDS * a_second), TASK_SECONDS * a_second))
        spans.append((low, min(high, size)))
        low = high
    return spans
