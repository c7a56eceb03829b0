"""Count, or weigh, the rows that two bitsets share."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import inlined


def _type_popcount(typing_context: Any, word: Any) -> Any:
    return int64(uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _build_shared_weight(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Each word picks among 64 weights at once. Numba does not find this vector code in a plain loop."""
    one, other, weights = (context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in range(3))
    lanes, flags = ir.VectorType(ir.IntType(64), 64), ir.VectorType(ir.IntType(1), 64)
    sums, by_word = cgutils.alloca_once_value(builder, lanes(None)), builder.bitcast(weights, lanes.as_pointer())
    with cgutils.for_range(builder, arguments[3]) as loop:
        shared = builder.and_(*(builder.load(builder.gep(bits, [loop.index])) for bits in (one, other)))
        own = builder.load(builder.gep(by_word, [loop.index]), align=8)
        picked = builder.select(builder.bitcast(shared, flags), own, lanes(None))
        builder.store(builder.add(builder.load(sums), picked), sums)
    add_up = ir.FunctionType(lanes.element, [lanes])
    add_lanes = cgutils.get_or_insert_function(builder.module, add_up, "llvm.vector.reduce.add.v64i64")
    return builder.call(add_lanes, [builder.load(sums)])


def _type_shared_weight(typing_context: Any, one: Any, other: Any, weights: Any, words: Any) -> Any:
    return int64(one, other, weights, int64), _build_shared_weight


popcount: Any = intrinsic(_type_popcount)
_shared_weight: Any = intrinsic(_type_shared_weight)


@inlined
def shared_units(one: np.ndarray, other: np.ndarray, weights: np.ndarray, words: int) -> int:
    """What the rows in both bitsets add up to. With no `weights`, a row is one unit.

    Weights are read 64 to a word, so the memory behind them must reach to the end of the last word.
    """
    if weights.size:
        return _shared_weight(one, other, weights, words)
    rows = 0
    for w in range(words):
        rows += popcount(one[w] & other[w])
    return rows
