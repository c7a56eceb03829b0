"""Pearson's chi-square of one child with every state of every variable, given the child's parents.

Each row is held as a bit for each state, so one vector instruction counts it in the tables of 64 states at once.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import float32, int64, types, uint32, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import kernel

PANEL = 256  # states that are counted together, which is what fits in the vector registers
MOST_WEIGHT = 255  # that is added up in one byte
MOST_CELLS = 1 << 12  # of a base; most of a larger one's would be empty
BUCKETS = 4  # a cell's rows are sorted into these in turn, or each addition would wait for the last
STATISTIC, FREEDOM = 0, 1
_IN_CELL, _IN_STRATUM, _SQUARES = range(3)


class Panels(NamedTuple):
    """Rows without gaps."""

    bits: np.ndarray  # uint64 [panel, row, word]: the states that the row holds
    weights: np.ndarray  # uint8 [row]
    run: int  # this many rows weigh at most `MOST_WEIGHT`
    codes: np.ndarray  # uint16 [column, row], as in a `Table`


class PanelScratch(NamedTuple):
    """One thread's working memory."""

    cells: np.ndarray  # uint32 [row]: its bucket
    order: np.ndarray  # uint32 [row]: the rows, by cell
    ends: np.ndarray  # int64 [bucket + 1]: where the one before it ends in `order`
    sizes: np.ndarray  # int64 [bucket]: its weight
    sums: np.ndarray  # float32 [3, state of a panel]


def _build_add_rows(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bits, weights, order, counts = (
        context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in range(4)
    )
    lanes, flags, floats = (ir.VectorType(kind, 64) for kind in (ir.IntType(8), ir.IntType(1), ir.FloatType()))
    words, whole = PANEL // 64, ir.IntType(64)
    sums = [cgutils.alloca_once_value(builder, lanes(None)) for _ in range(words)]
    with cgutils.for_range(builder, arguments[5], start=arguments[4]) as loop:
        row = builder.zext(builder.load(builder.gep(order, [loop.index])), whole)
        weight = builder.insert_element(lanes(None), builder.load(builder.gep(weights, [row])), ir.IntType(32)(0))
        weight = builder.shuffle_vector(weight, weight, ir.VectorType(ir.IntType(32), 64)(None))
        for word, total in enumerate(sums):
            held = builder.load(builder.gep(bits, [builder.add(builder.mul(row, whole(words)), whole(word))]))
            before = builder.load(total)
            builder.store(builder.select(builder.bitcast(held, flags), builder.add(before, weight), before), total)
    for word, total in enumerate(sums):
        place = builder.gep(builder.bitcast(counts, floats.as_pointer()), [whole(word)])
        added = builder.fadd(builder.load(place, align=4), builder.uitofp(builder.load(total), floats))
        builder.store(added, place, align=4)


def _type_add_rows(typing_context: Any, bits: Any, weights: Any, order: Any, counts: Any, start: Any, stop: Any) -> Any:
    return types.void(bits, weights, order, counts, int64, int64), _build_add_rows


# Add the weights of the rows `order[start:stop]` to the `counts` of their states. Numba does not find this vector code.
_add_rows: Any = intrinsic(_type_add_rows)


@kernel
def sum_chi_squares(panels: Panels, columns: np.ndarray, states: np.ndarray, scratch: PanelScratch, out: Any) -> None:
    """Add to `out[STATISTIC or FREEDOM, state]`, for the base whose variables, child last, have these `columns`.

    A variable's statistic and degrees of freedom are the sums over its states. Cells that expect under one row count
    as only part of a degree, since they seldom add as much.
    """
    bits, weights, run, codes = panels
    cells, order, ends, sizes, sums = scratch
    count, width = 1, states[len(states) - 1]
    for row in range(len(cells)):
        cells[row] = row % BUCKETS
    for i in range(len(columns) - 1, -1, -1):
        own, stride, count = codes[columns[i]], uint32(count * BUCKETS), count * states[i]
        for row in range(len(cells)):
            cells[row] += own[row] * stride
    for bucket in range(count * BUCKETS):
        ends[bucket + 1] = sizes[bucket] = 0
    for row in range(len(cells)):
        ends[cells[row] + uint64(1)] += 1
        sizes[cells[row]] += weights[row]
    place = 0
    for bucket in range(count * BUCKETS):
        ends[bucket + 1], place = place, place + ends[bucket + 1]
    for row in range(len(cells)):
        order[uint64(ends[cells[row] + uint64(1)])] = row
        ends[cells[row] + uint64(1)] += 1
    for cell in range(count):  # from here on, `ends` and `sizes` are those of whole cells
        size = 0
        for bucket in range(cell * BUCKETS, (cell + 1) * BUCKETS):
            size += sizes[bucket]
        ends[cell + 1], sizes[cell] = ends[(cell + 1) * BUCKETS], size

    in_cell, in_stratum, squares = sums[_IN_CELL], sums[_IN_STRATUM], sums[_SQUARES]
    for panel in range(len(bits)):
        for line in range(len(cells) // 2):  # read in order, a panel reaches the cache far sooner than by cell
            cells[line] = bits[panel, 2 * line, 0]
        statistic, freedom = out[STATISTIC, panel * PANEL :], out[FREEDOM, panel * PANEL :]
        for first in range(0, count, width):
            total = largest = filled = 0
            for cell in range(first, first + width):
                total, largest, filled = total + sizes[cell], max(largest, sizes[cell]), filled + (sizes[cell] > 0)
            if filled < 2:  # the child is certain here
                continue
            for cell in range(first, first + width):
                for start in range(ends[cell], ends[cell + 1], run):
                    _add_rows(bits[panel], weights, order, in_cell, start, min(start + run, ends[cell + 1]))
                spread = float32(total / max(sizes[cell], 1))
                for s in range(len(in_cell)):
                    in_stratum[s] += in_cell[s]
                    squares[s] += in_cell[s] * in_cell[s] * spread
                    in_cell[s] = 0
            rarer_rows = float32((1 - largest / total) * (ends[first + width] - ends[first]) / total)
            most, share, one = float32(filled - 1), float32(1 / total), float32(1)
            for s in range(len(in_cell)):
                found, expected = in_stratum[s], in_stratum[s] * rarer_rows
                statistic[s] += squares[s] / (found if found > one else one) - found
                freedom[s] += (expected if expected < most else most) * (one - found * share)
                in_stratum[s] = squares[s] = 0
