"""Bookkeeping on parent sets that are stored as bits."""

from __future__ import annotations

import numpy as np
from numba import uint64

from .jit import kernel


@kernel
def intern(
    slots: np.ndarray,
    keys: np.ndarray,
    count: int,
    children: np.ndarray,
    masks: np.ndarray,
    ids: np.ndarray,
    fresh: np.ndarray,
) -> int:
    """Number (child, mask) pairs through the hash table `slots`, appending new ones to `keys`. Return their count.

    `slots` holds an id or -1, and its length is a power of two. `keys` is `[child or mask, id]`.
    """
    wrap = uint64(len(slots) - 1)
    for i in range(len(children)):
        child, mask = uint64(children[i]), masks[i]
        # Multiply and shift, with odd constants of well-mixed bits, so that similar masks land far apart.
        mixed = (mask + child * uint64(0x9E3779B97F4A7C15)) * uint64(0xD6E8FEB86659FD93)
        slot = (mixed ^ mixed >> uint64(32)) * uint64(0xD6E8FEB86659FD93) >> uint64(32) & wrap
        while slots[slot] >= 0 and (keys[0, slots[slot]] != child or keys[1, slots[slot]] != mask):
            slot = (slot + uint64(1)) & wrap
        fresh[i] = slots[slot] < 0
        if fresh[i]:
            slots[slot], keys[0, count], keys[1, count] = count, child, mask
            count += 1
        ids[i] = slots[slot]
    return count


@kernel
def mark_useful(children: np.ndarray, masks: np.ndarray, kept: np.ndarray, useful: np.ndarray) -> None:
    """In lists sorted by child and falling score, mark the sets that beat all their listed subsets.

    `kept` is working memory for the present child's useful sets.
    """
    count = 0
    for i in range(len(children)):
        if i and children[i] != children[i - 1]:
            count = 0
        outside, subsets = ~masks[i], 0
        for j in range(count):
            subsets += kept[j] & outside == 0
        useful[i] = subsets == 0
        kept[count] = masks[i]
        count += subsets == 0
