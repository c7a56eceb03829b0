"""Anneal an order of the variables, given each one's ranked list of parent sets.

A parent set is 64 bits, one for each of its child's candidate parents. Given an order, a variable takes the first set
in its list that lies wholly before it. A move takes one variable and draws its new place in proportion to
exp(total score / temperature). Only its place among its neighbours matters, so a move costs only its degree.

Gap i lies just before neighbour i, and the last gap after them all. Indices are unsigned to spare Numba's check for
negative ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from .bitsets import popcount
from .jit import helper, kernel
from .scalars import greater

# The columns of `Chain.links`: a neighbour, its bit among the variable's candidates, and the variable's among its.
NEIGHBOUR, OWN_BIT, THEIR_BIT = 0, 1, 2
# The rows of `Chain.work`: neighbour i's set with the moved variable before it, and after it; the moved variable's own
# set in gap i; and the candidates that lie before variable i, as bits.
_IF_BEFORE, _IF_AFTER, _OWN, _BEFORE = range(4)
_NEGLIGIBLE = -20.0  # a gap with a lower log weight is never drawn


class Lists(NamedTuple):
    """Each variable's parent sets, best first. Each list ends with a barrier: the empty set, as a barred family."""

    starts: np.ndarray  # int64 [variable + 1]: its first entry
    masks: np.ndarray  # uint64 [entry]
    scores: np.ndarray  # float64 [entry]
    link_rows: np.ndarray  # int64 [variable, 2]: its first row in `Chain.links`, and the one after its last


class Chain(NamedTuple):
    """One run of the annealer."""

    places: np.ndarray  # float64 [variable]: real numbers, so that a move shifts nothing else
    chosen: np.ndarray  # uint64 [variable]: the entry of its present set
    visits: np.ndarray  # int64 [entry]: how often it was the best set for a place that a move weighed
    links: np.ndarray  # uint64 [link, 3]: variables are neighbours where one is in a listed set of the other
    gaps: np.ndarray  # float64 [gap]: working memory for scores, then cumulative weights
    work: np.ndarray  # uint64 [4, gap or variable]


@kernel
def link_neighbours(candidates: np.ndarray, used: np.ndarray, rows: np.ndarray, links: np.ndarray) -> None:
    """Fill `Lists.link_rows` and `Chain.links`, which start as zeros, for the candidates in the bits of `used[child]`.

    Each arc has room at both its ends. One whose reverse is used too shares that one's links.
    """
    for is_laid_out in range(2):  # first count each variable's arcs, and then link them
        for child in range(len(used)):
            left = used[child]
            while left:
                bit = left & (~left + uint64(1))  # its lowest
                parent, left = candidates[child, popcount(bit - uint64(1))], left ^ bit
                if is_laid_out:
                    links[_link_between(rows, links, child, parent), OWN_BIT] = bit
                    links[_link_between(rows, links, parent, child), THEIR_BIT] = bit
                else:
                    rows[child, 1] += 1
                    rows[parent, 1] += 1
        start = 0
        for v in range(0 if is_laid_out else len(used)):
            rows[v, 0], rows[v, 1], start = start, start, start + rows[v, 1]


@helper
def _link_between(rows: np.ndarray, links: np.ndarray, v: int, neighbour: int) -> int:
    """Its row among v's links, which is added if it is not there."""
    link = rows[v, 0]
    while link < rows[v, 1] and links[link, NEIGHBOUR] != uint64(neighbour):
        link += 1
    links[link, NEIGHBOUR], rows[v, 1] = neighbour, greater(rows[v, 1], link + 1)
    return link


@kernel
def anneal(lists: Lists, moving: np.ndarray, chain: Chain, temperatures: np.ndarray, draws: np.ndarray) -> None:
    """Move each of `moving` once at each temperature. `draws[sweep, i]` is uniform between 0 and 1."""
    for v in range(len(chain.places)):
        before = uint64(0)
        for link in range(lists.link_rows[v, 0], lists.link_rows[v, 1]):
            if chain.places[chain.links[link, NEIGHBOUR]] < chain.places[v]:
                before |= chain.links[link, OWN_BIT]
        chain.work[_BEFORE, v] = before
        chain.chosen[v] = _first_within(lists.masks, chain.visits, uint64(lists.starts[v]), before)
    for sweep in range(len(temperatures)):
        for i in range(len(moving)):
            v = moving[i]
            near = chain.links[lists.link_rows[v, 0] : lists.link_rows[v, 1]]
            if len(near) == 0:
                continue
            _sort_by_place(near, chain.places)
            _score_neighbours(lists, chain, near)
            _add_own_scores(lists, chain, near, v)
            gap = _draw_gap(chain.gaps[: len(near) + 1], temperatures[sweep], draws[sweep, i])
            if gap >= 0:
                _move(chain, near, v, gap, draws[sweep, i])


@helper
def _sort_by_place(near: np.ndarray, places: np.ndarray) -> None:
    """Insertion sort, since neighbours stay nearly sorted from one sweep to the next."""
    one = uint64(1)
    for i in range(1, len(near)):
        u, own_bit, their_bit, j = near[i, NEIGHBOUR], near[i, OWN_BIT], near[i, THEIR_BIT], uint64(i)
        while j > 0 and places[near[j - one, NEIGHBOUR]] > places[u]:
            for column in range(3):
                near[j, column] = near[j - one, column]
            j -= one
        near[j, NEIGHBOUR], near[j, OWN_BIT], near[j, THEIR_BIT] = u, own_bit, their_bit


@helper
def _first_within(masks: np.ndarray, visits: np.ndarray, entry: np.uint64, available: np.uint64) -> np.uint64:
    """The first entry from this one on that has only available parents. The barrier always has."""
    while masks[entry] & ~available:
        entry += uint64(1)
    visits[entry] += 1
    return entry


@helper
def _score_neighbours(lists: Lists, chain: Chain, near: np.ndarray) -> None:
    """Set each gap to what the neighbours before it lose, by not having the moved variable as a parent."""
    change = 0.0
    for i in range(len(near)):
        chain.gaps[i] = change
        u, bit = near[i, NEIGHBOUR], near[i, THEIR_BIT]
        if_before = if_after = chain.chosen[u]
        if lists.masks[if_after] & bit:
            if_after = _first_within(lists.masks, chain.visits, if_after, chain.work[_BEFORE, u] & ~bit)
        elif bit & ~chain.work[_BEFORE, u]:
            if_before = _first_within(lists.masks, chain.visits, uint64(lists.starts[u]), chain.work[_BEFORE, u] | bit)
        chain.work[_IF_BEFORE, i], chain.work[_IF_AFTER, i] = if_before, if_after
        change += lists.scores[if_after] - lists.scores[if_before]
    chain.gaps[len(near)] = change


@helper
def _add_own_scores(lists: Lists, chain: Chain, near: np.ndarray, v: int) -> None:
    """Add to each gap v's best score there. Going backwards v only loses parents, so its list is read once."""
    entry, available = uint64(lists.starts[v]), ~uint64(0)
    for gap in range(len(near), -1, -1):
        entry = _first_within(lists.masks, chain.visits, entry, available)
        chain.work[_OWN, gap] = entry
        chain.gaps[gap] += lists.scores[entry]
        if gap:
            available &= ~near[gap - 1, OWN_BIT]


@helper
def _draw_gap(gaps: np.ndarray, temperature: float, draw: float) -> int:
    """A gap, in proportion to exp(score / temperature), or -1 where rounding leaves none."""
    top, coldness = -math.inf, 1.0 / temperature
    for i in range(len(gaps)):
        top = greater(top, gaps[i])
    total, last_score, weight = 0.0, math.inf, 0.0
    for i in range(len(gaps)):
        if gaps[i] != last_score:  # most gaps tie with the one before, and exp is slow
            last_score = gaps[i]
            exponent = (last_score - top) * coldness
            weight = math.exp(exponent) if exponent > _NEGLIGIBLE else 0.0
        total += weight
        gaps[i] = total
    for i in range(len(gaps)):
        if gaps[i] > draw * total:
            return i
    return -1


@helper
def _move(chain: Chain, near: np.ndarray, v: int, gap: int, draw: float) -> None:
    places, before, chosen = chain.places, chain.work[_BEFORE], chain.chosen
    low = places[near[gap - 1, NEIGHBOUR]] if gap else places[near[0, NEIGHBOUR]] - 1.0
    high = places[near[gap, NEIGHBOUR]] if gap < len(near) else low + 1.0
    # The draw's later digits pick a place in the gap's middle half, so that no two variables share one.
    place = low + (high - low) * (0.25 + 0.5 * (draw * 4096.0 % 1.0))
    if not low < place < high:
        return  # the gap is too narrow for floating point
    places[v], chosen[v], before[v] = place, chain.work[_OWN, gap], 0
    for i in range(len(near)):
        u = near[i, NEIGHBOUR]
        if i < gap:
            before[v] |= near[i, OWN_BIT]
            before[u] &= ~near[i, THEIR_BIT]
            chosen[u] = chain.work[_IF_AFTER, i]
        else:
            before[u] |= near[i, THEIR_BIT]
            chosen[u] = chain.work[_IF_BEFORE, i]
