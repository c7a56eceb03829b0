"""Hand batches of tables to the counting kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import singledispatch
from itertools import chain

import numpy as np

from ..graph.dag import Parents, arcs, without_parent
from ..kernels.measure import Requests, measure_rows, new_scratch
from ..kernels.reduce import INFORMATION, Measure
from ..runtime.workers import Workers
from .table import Table

TASK_SECONDS = 0.02  # compiled code ignores Ctrl-C, so no call to it may be long
_LEAST_TASK_SECONDS = 2e-4  # a call from Python costs about a tenth of this
_TASKS_A_THREAD = 4  # tables differ in cost, so a few tasks each keep the threads level


def padded(sets: Sequence[Sequence[int]]) -> np.ndarray:
    """Sets of variables as the rows of an array, filled up with -1."""
    sizes = np.fromiter(map(len, sets), np.int64, len(sets))
    result = np.full((len(sets), sizes.max(initial=0)), -1)
    result[np.arange(result.shape[1]) < sizes[:, None]] = np.fromiter(chain.from_iterable(sets), np.int64)
    return result


def requests(
    children: np.ndarray, parents: np.ndarray, extras: np.ndarray, owners: np.ndarray | None = None
) -> Requests:
    """Extra i extends base `owners[i]`, in ascending order, or base i."""
    bases = np.arange(len(children) + 1)
    starts = bases if owners is None else np.searchsorted(owners, bases)
    return Requests(*(np.ascontiguousarray(array, np.int64) for array in (children, parents, starts, extras)))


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
    size = len(batch.extras)
    out = np.empty((size, 5 if measure.kind == INFORMATION else 1))
    seconds = size * table_seconds(table)
    shared_tasks = min(_TASKS_A_THREAD * workers.count, seconds / _LEAST_TASK_SECONDS) if share else 1
    step = max(1, math.ceil(size / max(seconds / TASK_SECONDS, shared_tasks, 1)))
    shape = max(table.variables, batch.parents.shape[1]), table.rows, int(table.widths.max())

    def run(low: int) -> None:
        if getattr(workers.local, "shape", None) != shape:
            workers.local.shape, workers.local.scratch = shape, new_scratch(*shape, sorting=False)
        first = int(batch.starts.searchsorted(low, "right")) - 1
        while not measure_rows(table, batch, measure, workers.local.scratch, low, min(low + step, size), first, out):
            workers.local.scratch = new_scratch(*shape, sorting=True)

    workers.map(run, range(0, size, step), seconds if share else 0.0)
    return out.T
