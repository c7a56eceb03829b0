"""Passes over columns of codes: see which occur, and index them."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, uint64
from numba.extending import intrinsic

from .bitsets import popcount
from .jit import kernel
from .scalars import lesser, signed

LAST_BIT = 31


@kernel
def occurring_bits(codes: np.ndarray) -> int:
    """Bit c says whether the code c occurs. All codes from `LAST_BIT` up share that bit."""
    bits = np.uint32(0)
    for row in range(len(codes)):
        bits = np.uint32(bits | np.uint32(1 << lesser(codes[row], LAST_BIT)))
    return signed(bits)


def _build_rows_with(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """One comparison of 64 codes. Numba does not find this vector code in a plain loop."""
    codes, (word, code) = context.make_array(signature.args[0])(context, builder, arguments[0]).data, arguments[1:]
    lanes, first = ir.VectorType(ir.IntType(16), 64), ir.VectorType(ir.IntType(32), 64)(None)
    own = builder.load(builder.gep(builder.bitcast(codes, lanes.as_pointer()), [word]), align=2)
    wanted = builder.insert_element(lanes(None), builder.trunc(code, lanes.element), ir.IntType(32)(0))
    equal = builder.icmp_unsigned("==", own, builder.shuffle_vector(wanted, wanted, first))
    return builder.bitcast(equal, ir.IntType(64))


def _type_rows_with(typing_context: Any, codes: Any, word: Any, code: Any) -> Any:
    return uint64(codes, int64, int64), _build_rows_with


_rows_with: Any = intrinsic(_type_rows_with)


@kernel
def index_columns(codes: np.ndarray, places: np.ndarray, bits: np.ndarray, row_counts: np.ndarray) -> None:
    """Fill in the `bits` and `row_counts` of a `Table` for some of its columns.

    The counts start as zeros, as do the words that rows do not fill.
    `places[i]` holds the width, the first state and the first bit of the column `codes[i]`.
    """
    for i in range(len(codes)):
        own, width, first_state, first_bit = codes[i], places[i, 0], places[i, 1], places[i, 2]
        whole_words = (len(own) >> 6) * (first_bit >= 0)
        for word in range(whole_words):
            for code in range(width):
                found = _rows_with(own, word, code)
                bits[uint64(first_bit + code), word] = found
                row_counts[uint64(first_state + code)] += popcount(found)
        for row in range(whole_words * 64, len(own)):
            row_counts[uint64(first_state + own[row])] += 1
            if first_bit >= 0:
                bits[first_bit + own[row], whole_words] |= uint64(1 << (row & 63))
