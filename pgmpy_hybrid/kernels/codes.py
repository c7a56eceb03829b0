"""A quick look at a column of codes."""

from __future__ import annotations

import numpy as np

from .jit import kernel

LAST_BIT = 31


@kernel
def occurring_bits(codes: np.ndarray) -> int:
    """Bit c says whether the code c occurs. All codes from `LAST_BIT` up share that bit."""
    bits = np.uint32(0)
    for row in range(len(codes)):
        bits = np.uint32(bits | np.uint32(1 << min(codes[row], LAST_BIT)))
    return int(bits)
