"""Build the table that the kernels read: index its codes, and fix its weights as integers."""

from __future__ import annotations

import math
from functools import singledispatch

import numpy as np

from ..kernels.codes import index_columns
from ..kernels.table import WORD_GROUP, Table, aligned_empty
from ..runtime.workers import Workers

MAX_BITSET_STATES = 12  # past this, a pass over the codes is quicker than a bitset a state
_TASK_CELLS = 1 << 20  # indexed at a time: a tenth of a millisecond, so that threads stay level
# Bitsets may take three quarters of a byte a cell, and 128 MB besides.
_BITS_A_CELL, _SPARE_BITS = 6, 1 << 30


def take_rows(table: Table, rows: np.ndarray, workers: Workers) -> Table:
    """The table of the given rows."""
    codes, frequencies = new_codes(table.variables, len(rows)), table.frequencies
    for variable in range(table.variables):
        table.column(variable).take(rows, out=codes[variable], mode="clip")
    weights = None if frequencies is None else frequencies[rows]
    return build_table(codes, table.states[:-1], table.widths[:-1], weights, workers)


@singledispatch  # a `SpreadTable` has its own
def rows_in_state(table: Table, variable: int, state: int, workers: Workers) -> Table:
    return take_rows(table, np.flatnonzero(table.column(variable) == state), workers)


def reweighted(table: Table, frequencies: np.ndarray, workers: Workers) -> Table:
    """The same rows with other weights."""
    return build_table(table.codes[table.columns], table.states[:-1], table.widths[:-1], frequencies, workers)


def new_codes(variables: int, rows: int) -> np.ndarray:
    """Room for the codes that `build_table` takes, with those of `nothing` filled in."""
    codes = np.empty((variables + 1, rows), np.uint16)
    codes[-1] = 0
    return codes


def build_table(
    codes: np.ndarray, states: np.ndarray, widths: np.ndarray, frequencies: np.ndarray | None, workers: Workers
) -> Table:
    """Index `codes`, which are kept and not copied. Frequencies are positive."""
    states, widths = np.array([[*states.tolist(), 1], [*widths.tolist(), 1]], np.int64)
    rows = codes.shape[1]
    weights, unit = _in_units(frequencies)
    packed = _choose_bitsets(widths, rows)
    state_ends, bit_ends = widths.cumsum(), (widths * packed).cumsum()
    first_state, first_bit = state_ends - widths, np.where(packed, bit_ends - widths, -1)
    bits = aligned_empty((bit_ends[-1], -(-rows // (64 * WORD_GROUP)) * WORD_GROUP), np.uint64)
    bits[:, rows // 64 :] = 0
    row_counts = np.zeros(state_ends[-1], np.int64)
    totals = np.zeros_like(row_counts) if weights.size else row_counts
    places, step = np.array([widths, first_state, first_bit]).T.copy(), max(1, _TASK_CELLS // max(rows, 1))
    as_floats = weights.astype(float)

    def index(start: int) -> None:
        index_columns(codes[start : start + step], places[start : start + step], bits, row_counts)
        for v in range(start, min(start + step, len(widths))) if weights.size else ():
            totals[first_state[v] : state_ends[v]] = np.bincount(codes[v], as_floats, widths[v])

    workers.map(index, range(0, len(widths), step), seconds=codes.size * (2e-9 if weights.size else 1e-10))
    return Table(
        codes, bits, weights, unit, totals, row_counts, np.arange(len(widths)), states, widths, first_state, first_bit
    )


def exact_unit(counts: np.ndarray, total: float) -> float:
    """A power of two so small that counts lose nothing as whole units, yet any sum up to `total` is exact."""
    return 1.0 if (counts == np.rint(counts)).all() else 2.0 ** (math.frexp(total)[1] - 52)


def _in_units(frequencies: np.ndarray | None) -> tuple[np.ndarray, float]:
    if frequencies is None or (frequencies == 1).all():
        return np.empty(0, np.int64), 1.0
    unit = exact_unit(frequencies, np.sort(frequencies).sum())  # the same for any order of the rows
    return np.maximum(np.rint(frequencies / unit), 1).astype(np.int64), unit


def _choose_bitsets(widths: np.ndarray, rows: int) -> np.ndarray:
    """Which variables get bitsets: the narrowest, within the memory allowed for them."""
    packed = widths <= MAX_BITSET_STATES
    narrowest = widths.argsort(kind="stable")
    packed[narrowest[widths[narrowest].cumsum() > _BITS_A_CELL * len(widths) + _SPARE_BITS // max(rows, 1)]] = False
    packed[-1] = True
    return packed
