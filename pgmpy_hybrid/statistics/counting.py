"""Hand batches of tables to the counting kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from scipy.special import gammaln, xlogy

from ..graph.dag import Parents, arcs, without_parent
from ..kernels.count_types import Measure, Priors, Requests, new_scratch
from ..kernels.counts import DIRICHLET, INFORMATION, PSEUDO_STEPS, measure_tables
from ..runtime.workers import Workers
from .table import Table

_MAX_LOOKUP = 1 << 14
_TASK_SECONDS = 0.02  # compiled code ignores Ctrl-C, so no call to it may be long
_NO_PRIORS = Priors(np.empty((0, 0), np.int64), np.empty((0, 0), np.int64), 0)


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


def arc_requests(parents: Parents) -> Requests:
    """For each of `arcs(parents)`, its parent as the extra and the rest of its family as the base."""
    found = arcs(parents)
    extras, children = np.array(found, np.int64).reshape(-1, 2).T
    return requests(children, padded([without_parent(parents[child], parent) for parent, child in found]), extras)


def new_measure(table: Table, kind: int, constant: float = 0.0, priors: Priors = _NO_PRIORS) -> Measure:
    # The grid is as fine as it can be while the largest sum, about N ln N, stays exact.
    size = 2.0 ** math.frexp(table.sample_size)[1]
    grid = 1.5 * 2.0 ** math.frexp(4 * (size + 256) * math.log(size + 1e6))[1]
    length = int(min(size + 256, _MAX_LOOKUP)) if table.unit == 1 else 0
    return Measure(kind, float(constant), grid, _lookup(kind == DIRICHLET, length, grid), priors, False)


@lru_cache(maxsize=8)
def _lookup(log_gamma: bool, length: int, grid: float) -> np.ndarray:
    counts = np.arange(length, dtype=float)
    terms = gammaln(np.arange(length * PSEUDO_STEPS) / PSEUDO_STEPS) if log_gamma else xlogy(counts, counts)
    return (terms + grid) - grid


def table_seconds(table: Table) -> float:
    """A rough guess of what one table takes, to size tasks by."""
    return 2e-7 + table.rows * (2e-10 if table.first_bit.min() >= 0 else 1e-9)


def measure_all(table: Table, batch: Requests, measure: Measure, workers: Workers, share: bool = True) -> np.ndarray:
    """A column of values for each extra. `share=False` is for callers that already run on a worker."""
    size = len(batch.extras)
    out = np.empty((5 if measure.kind == INFORMATION else 1, size))
    seconds = size * table_seconds(table)
    tasks = max(seconds / _TASK_SECONDS, min(4 * workers.count, seconds / 2e-4) if share else 1, 1)
    step = max(1, math.ceil(size / tasks))
    shape = table.rows, int(table.widths.max())

    def run(low: int) -> None:
        if getattr(workers.local, "shape", None) != shape:
            workers.local.shape, workers.local.scratch = shape, new_scratch(*shape, sorting=False)
        first = int(batch.starts.searchsorted(low, "right")) - 1
        while not measure_tables(table, batch, measure, workers.local.scratch, low, min(low + step, size), first, out):
            workers.local.scratch = new_scratch(*shape, sorting=True)

    workers.map(run, range(0, size, step), seconds if share else 0)
    return out
