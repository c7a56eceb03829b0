"""The dependence of all pairs of variables at once, from their bitsets.

The rows that each two bitsets share are a matrix product, and are worked out as one: in tiles that stay in registers.
A variable's last code needs no bitset here, since the margins give its counts.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, uint64, void
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import kernel
from .reduce import n_log_n
from .scalars import columns_in, greater, lesser

TILE = 4  # bitsets a side, whose 16 sums take half of the vector registers
_LANES = 8  # words a vector
_STRETCH = 512  # words at a time, so that a tile's bitsets stay in the first cache


def _build_add_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    bits, listed, shared = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3))
    one, other, start, stop = arguments[3:]
    number, lanes = ir.IntType(64), ir.VectorType(ir.IntType(64), _LANES)
    popcount, add_lanes = (
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [lanes]), f"llvm.{name}.v{_LANES}i64")
        for result, name in ((lanes, "ctpop"), (number, "vector.reduce.add"))
    )

    def row_of(matrix: Any, row: Any) -> Any:
        return builder.gep(matrix.data, [builder.mul(row, builder.extract_value(matrix.shape, 1))])

    rows, columns = ([builder.add(first, number(k)) for k in range(TILE)] for first in (one, other))
    bitsets = [row_of(bits, builder.load(builder.gep(listed.data, [place]))) for place in rows + columns]
    sums = {cell: cgutils.alloca_once_value(builder, lanes(None)) for cell in product(range(TILE), repeat=2)}
    with cgutils.for_range_slice(builder, start, stop, number(_LANES)) as (word, _):
        own = [builder.load(builder.bitcast(builder.gep(b, [word]), lanes.as_pointer()), align=8) for b in bitsets]
        for (i, j), total in sums.items():
            found = builder.call(popcount, [builder.and_(own[i], own[TILE + j])])
            builder.store(builder.add(builder.load(total), found), total)
    for (i, j), total in sums.items():
        cell = builder.gep(row_of(shared, rows[i]), [columns[j]])
        builder.store(builder.add(builder.load(cell), builder.call(add_lanes, [builder.load(total)])), cell)


def _type_add_tile(context: Any, bits: Any, listed: Any, shared: Any, one: Any, other: Any, low: Any, high: Any) -> Any:
    return void(bits, listed, shared, int64, int64, int64, int64), _build_add_tile


_add_tile: Any = intrinsic(_type_add_tile)


@kernel
def count_shared(bits: np.ndarray, listed: np.ndarray, shared: np.ndarray) -> None:
    """Add to `shared[i, j]`, for j from i up, the rows that the bitsets `listed[i]` and `listed[j]` share.

    Both sides of `shared` are whole tiles.
    """
    words = columns_in(bits)
    for start in range(0, words, _STRETCH):
        for other in range(0, columns_in(shared), TILE):
            for one in range(0, lesser(len(shared), other + 1), TILE):
                _add_tile(bits, listed, shared, one, other, start, lesser(start + _STRETCH, words))


@kernel
def measure_pairs(
    shared: np.ndarray,
    variables: np.ndarray,
    row_counts: np.ndarray,
    unit: float,
    lookup: np.ndarray,
    grid: float,
    by_y: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with the fields of `Dependence` for the pairs (0, 1), (0, 2), ..., (1, 2), ... until it is full.

    `variables[v]` holds its states, its width, its first place in `row_counts`, and its first place in `shared`, or -1
    to pass over its pairs. `by_y` is working memory for a margin, and starts as zeros.
    """
    x = y = 0
    for pair in range(len(out)):
        y += 1
        if y == len(variables):
            x += 1
            y = x + 1
        x_states, x_width, x_first, x_place = variables[x, 0], variables[x, 1], variables[x, 2], variables[x, 3]
        y_states, y_width, y_first, y_place = variables[y, 0], variables[y, 1], variables[y, 2], variables[y, 3]
        if (x_place | y_place) >= 0:
            total = x_seen = y_seen = np.int64(0)  # a plain 0 would compile `n_log_n` once more
            cells = margins = 0.0
            for i in range(x_states):
                in_row = np.int64(0)
                for j in range(y_states):
                    if i == x_width - 1:
                        count = row_counts[uint64(y_first + j)] - by_y[j]
                    elif j == y_width - 1:
                        count = row_counts[uint64(x_first + i)] - in_row
                    else:
                        count = shared[uint64(x_place + i), uint64(y_place + j)]
                    cells += n_log_n(count, unit, lookup, grid)
                    by_y[j] += count
                    in_row += count
                margins += n_log_n(in_row, unit, lookup, grid)
                total += in_row
                x_seen += in_row > 0
            for j in range(y_states):
                margins += n_log_n(by_y[j], unit, lookup, grid)
                y_seen += by_y[j] > 0
                by_y[j] = 0
            whole = n_log_n(total, unit, lookup, grid)
            out[pair, 0] = greater(whole - margins + cells, 0.0)
            out[pair, 1] = (x_seen - 1) * (y_seen - 1) * (total > 0)
            out[pair, 2] = x_seen * y_seen
            out[pair, 3] = total * unit
            out[pair, 4] = whole + whole - margins
