"""Count, or weigh, the rows that two bitsets share."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import helper, inlined
from .table import WORD_GROUP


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
    return _on_vector(builder, "vector.reduce.add", lanes.element, builder.load(sums))


def _type_shared_weight(typing_context: Any, one: Any, other: Any, weights: Any, words: Any) -> Any:
    return int64(one, other, weights, int64), _build_shared_weight


def _build_shared(context: Any, builder: Any, signature: Any, arguments: Any, invert: bool = False) -> Any:
    """A group of words at a time. Numba would add loops for a remainder and for overlaps, which bitsets never have."""
    group = ir.VectorType(ir.IntType(64), WORD_GROUP)
    one, other, *out = (
        builder.bitcast(context.make_array(kind)(context, builder, array).data, group.as_pointer())
        for kind, array in zip(signature.args[:-1], arguments, strict=False)
    )
    sums = cgutils.alloca_once_value(builder, group(None))
    with cgutils.for_range(builder, builder.udiv(arguments[-1], arguments[-1].type(WORD_GROUP))) as loop:
        kept, allowed = (builder.load(builder.gep(bits, [loop.index]), align=8) for bits in (one, other))
        shared = builder.and_(kept, builder.not_(allowed) if invert else allowed)
        for bits in out:
            builder.store(shared, builder.gep(bits, [loop.index]), align=8)
        builder.store(builder.add(builder.load(sums), _on_vector(builder, "ctpop", group, shared)), sums)
    return _on_vector(builder, "vector.reduce.add", group.element, builder.load(sums))


def _on_vector(builder: Any, name: str, result: Any, vector: Any) -> Any:
    kind = ir.FunctionType(result, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vector.type.count}i64")
    return builder.call(function, [vector])


def _type_shared_rows(typing_context: Any, one: Any, other: Any, words: Any) -> Any:
    return int64(one, other, int64), _build_shared


def _type_intersect(typing_context: Any, one: Any, other: Any, out: Any, words: Any) -> Any:
    return int64(one, other, out, int64), _build_shared


def _type_remove(typing_context: Any, one: Any, other: Any, out: Any, words: Any) -> Any:
    return int64(one, other, out, int64), partial(_build_shared, invert=True)


popcount: Any = intrinsic(_type_popcount)
intersect: Any = intrinsic(_type_intersect)  # (one, other, out, words): write the rows in both, and count them
remove: Any = intrinsic(_type_remove)  # the same for the rows that only the first has
_shared_rows: Any = intrinsic(_type_shared_rows)
_shared_weight: Any = intrinsic(_type_shared_weight)


@inlined
def shared_units(one: np.ndarray, other: np.ndarray, weights: np.ndarray, words: int) -> int:
    """What the rows in both bitsets add up to. With no `weights`, a row is one unit.

    Weights are read 64 to a word, so the memory behind them must reach to the end of the last word.
    """
    return _shared_weight(one, other, weights, words) if weights.size else _shared_rows(one, other, words)


@helper
def list_rows(bits: np.ndarray, words: int, rows: np.ndarray) -> None:
    """Write the rows of a bitset to `rows`, which has room for one more."""
    found, one = uint64(0), uint64(1)
    for w in range(words):
        word = bits[w]
        while True:  # an empty word writes a row too, and does not keep it. That spares an unpredictable branch
            rows[found] = 64 * w + popcount(~word & (word - one))  # its lowest set bit
            found += uint64(word > 0)
            word &= word - one
            if not word:
                break
