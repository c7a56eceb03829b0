"""The loops behind `orders/options.py`: which parent sets to score next, and which of them the annealer may take.

A parent set is 64 bits, one for each of its child's candidate parents.
"""

from __future__ import annotations

import numpy as np
from numba import uint64

from .families import BARRED
from .jit import kernel

# The columns of `notes[family]`: its parents; the candidates that it has been extended by; those that did a subset of
# it no good; and its standing.
MASK, TRIED, USELESS, STANDING = range(4)
UNOFFERED, LISTED, BEATEN = range(3)  # the last by a subset


@kernel
def list_extensions(
    notes: np.ndarray, bases: np.ndarray, candidates: np.ndarray, children: np.ndarray, found: np.ndarray
) -> int:
    """List the candidates that each base has yet to be extended by, and return how many there are in all.

    The three rows of `found` get the base's place in `bases`, the candidate's bit and the candidate.
    """
    count = 0
    for i in range(len(bases)):
        note, own, bit = notes[uint64(bases[i])], candidates[uint64(children[i])], 0
        closed = note[MASK] | note[TRIED] | note[USELESS]
        while bit < len(own) and own[bit] >= 0:
            if not closed >> uint64(bit) & uint64(1):
                found[0, count], found[1, count], found[2, count] = i, bit, own[bit]
                note[TRIED] |= uint64(1 << bit)
                count += 1
            bit += 1
    return count


@kernel
def note_extensions(
    notes: np.ndarray,
    bases: np.ndarray,
    found: np.ndarray,
    larger: np.ndarray,
    gains: np.ndarray,
    least_gain: float,
    useless_loss: float,
    offered: np.ndarray,
) -> int:
    """List each extension that beats its base, unless it was offered before. Write those to `offered`, and count them.

    `found` is that of `list_extensions`, and `larger` and `gains` have an entry for each of its columns.
    """
    count = 0
    for k in range(len(larger)):
        base = notes[uint64(bases[found[0, k]])]
        # A parent that says nothing alone can still help beside another, so the empty set condemns none.
        if gains[k] < -useless_loss and base[MASK]:
            base[USELESS] |= uint64(1 << found[1, k])
    for k in range(len(larger)):
        base, note = notes[uint64(bases[found[0, k]])], notes[uint64(larger[k])]
        note[USELESS] |= base[USELESS]
        if gains[k] > least_gain and note[STANDING] == UNOFFERED:
            note[MASK], note[STANDING] = base[MASK] | uint64(1 << found[1, k]), LISTED
            offered[count] = larger[k]
            count += 1
    return count


@kernel
def list_options(
    notes: np.ndarray,
    ranked: np.ndarray,
    children: np.ndarray,
    starts: np.ndarray,
    masks: np.ndarray,
    families: np.ndarray,
) -> None:
    """Fill the `starts` and `masks` of `Lists`, and each entry's family, from families that are `ranked` by child.

    A family that scores no better than a subset is left out, and noted as beaten.
    """
    entry = i = 0
    for v in range(len(starts) - 1):
        starts[v] = entry
        while i < len(ranked) and children[i] == v:
            family, subsets, i = ranked[i], 0, i + 1
            mask = notes[family, MASK]
            for better in range(uint64(starts[v]), uint64(entry)):
                subsets += masks[better] & ~mask == 0
            masks[entry], families[entry], notes[family, STANDING] = mask, family, BEATEN if subsets else LISTED
            entry += subsets == 0
        masks[entry], families[entry], entry = 0, BARRED, entry + 1
    starts[-1] = entry


@kernel
def keep_first(groups: np.ndarray, priority: np.ndarray, count: int, kept: np.ndarray) -> int:
    """Write to `kept` the places of the `count` highest priorities in each run of `groups`, and return how many."""
    start = end = 0
    for i in range(len(groups)):
        if groups[i] != groups[i - 1]:
            start = end
        place = end
        while place > start and priority[kept[place - 1]] < priority[i]:
            kept[place] = kept[place - 1]
            place -= 1
        kept[place] = i
        end += end - start < count
    return end
