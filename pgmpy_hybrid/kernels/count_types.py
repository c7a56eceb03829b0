"""What the counting kernel is given."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .counts import BLOCK, MAX_MASKS, SMALL_COUNTS, WORD_GROUP

_MAX_DENSE_CELLS = 1 << 20


class Requests(NamedTuple):
    """Request r pairs `parents[r]`, padded with -1, and `children[r]` with `extras[starts[r]:starts[r + 1]]`."""

    children: np.ndarray
    parents: np.ndarray
    starts: np.ndarray
    extras: np.ndarray


class Priors(NamedTuple):
    """Dirichlet priors, in steps of 1 / PSEUDO_STEPS."""

    steps: np.ndarray  # [prior, state]
    row_steps: np.ndarray  # [prior, variable]: the sum over its states
    flat: int  # the priors after this many are centred on the child's distribution


class Measure(NamedTuple):
    """What to compute from each table."""

    kind: int
    constant: float  # PENALISED: nats a parameter. BDEU: the equivalent sample size
    grid: float  # adding and subtracting this rounds a term
    lookup: np.ndarray  # n ln n or, for DIRICHLET, log-gamma in steps of 1 / PSEUDO_STEPS
    priors: Priors
    ignore_extra: bool  # score the base alone, on the rows that hold the extra


class Scratch(NamedTuple):
    """One thread's working memory."""

    counts: np.ndarray
    base: np.ndarray
    masks: np.ndarray
    mask_cells: np.ndarray
    mask_sizes: np.ndarray
    rest: np.ndarray
    listed: np.ndarray
    order: np.ndarray
    breaks: np.ndarray
    tally: np.ndarray
    seen: np.ndarray
    lists: np.ndarray
    list_states: np.ndarray
    repeats: np.ndarray
    places: np.ndarray


def new_scratch(rows: int, max_width: int, sorting: bool) -> Scratch:
    """Tall data gets the room to sort its rows only for `sorting`, since that is rarely needed."""
    room = rows if sorting else min(rows, _MAX_DENSE_CELLS)
    return Scratch(
        counts=np.empty(min(max(3 * rows, 1 << 12), _MAX_DENSE_CELLS), np.int64),
        base=np.empty(1 << 15, np.int64),  # more than there can be variables
        masks=np.empty((2 * MAX_MASKS + 2, min(BLOCK, rows // 64 + WORD_GROUP)), np.uint64),
        mask_cells=np.empty(2 * MAX_MASKS + 2, np.int64),
        mask_sizes=np.empty(2 * MAX_MASKS + 2, np.int64),
        rest=np.empty(BLOCK, np.uint64),
        listed=np.empty((3, min(64 * BLOCK, rows)), np.uint32),
        order=np.empty((2, room), np.uint32),
        breaks=np.empty(room + 1, np.uint8),
        tally=np.zeros((3, max_width + 1), np.int64),
        seen=np.empty((2, max_width + 1), np.uint32),
        lists=np.empty((4, room + 1), np.int64),
        list_states=np.empty((4, room + 1), np.uint16),
        repeats=np.empty((2, room + 1), np.uint32),
        places=np.zeros(max_width * SMALL_COUNTS, np.uint32),
    )
