"""Anneal an order of the variables, given each one's ranked list of parent sets.

A parent set is 64 bits, one for each of its child's candidate parents. Given an order, a variable takes the first set
in its list that lies wholly before it. A move takes one variable and draws its new place among its neighbours in
proportion to exp(total score / temperature), so it costs only that variable's degree.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from .jit import kernel

_NEGLIGIBLE = -20.0


class Lists(NamedTuple):
    """Variable v's sets are `starts[v]:starts[v + 1]`, best first. Each list ends with a barrier of score -inf."""

    starts: np.ndarray
    masks: np.ndarray
    scores: np.ndarray
    link_starts: np.ndarray  # likewise for each variable's neighbours


class Chain(NamedTuple):
    """One run of the annealer."""

    places: np.ndarray  # real numbers, so that a move shifts nothing else
    before: np.ndarray  # each variable's candidates that lie before it, as bits
    chosen: np.ndarray  # each variable's present set
    links: np.ndarray  # [neighbour, its bit among the variable's candidates, the variable's bit among its candidates]
    visits: np.ndarray  # how often each set was the best for a place that a move weighed
    gaps: np.ndarray  # working memory, as long as the largest degree
    options: np.ndarray


@kernel
def anneal(lists: Lists, chain: Chain, temperatures: np.ndarray, draws: np.ndarray) -> None:
    """Move every variable once at each temperature. `draws` holds a uniform number for each move."""
    masks, scores, places, before, chosen = lists.masks, lists.scores, chain.places, chain.before, chain.chosen
    links, gaps, options, visits, one = chain.links, chain.gaps, chain.options, chain.visits, uint64(1)
    for sweep in range(len(temperatures)):
        coldness = 1.0 / temperatures[sweep]
        for v in range(len(places)):
            near = links[lists.link_starts[v] : lists.link_starts[v + 1]]
            degree = len(near)
            if degree == 0:
                continue
            # Neighbours stay nearly sorted from one sweep to the next.
            for i in range(1, degree):
                u, own_bit, their_bit, j = near[i, 0], near[i, 1], near[i, 2], uint64(i)
                while j > 0 and places[near[j - one, 0]] > places[u]:
                    near[j, 0], near[j, 1], near[j, 2] = near[j - one, 0], near[j - one, 1], near[j - one, 2]
                    j -= one
                near[j, 0], near[j, 1], near[j, 2] = u, own_bit, their_bit
            # Gap i lies just before neighbour i. Each neighbour that v passes loses v as a parent.
            loss, available = 0.0, uint64(0)
            for i in range(degree):
                gaps[i] = loss
                u, bit = near[i, 0], near[i, 2]
                available |= near[i, 1]
                keeping = losing = chosen[u]
                if masks[losing] & bit:
                    barred = ~before[u] | bit
                    while masks[losing] & barred:
                        losing += one
                    visits[losing] += 1
                elif bit & ~before[u]:
                    keeping, barred = uint64(lists.starts[u]), ~(before[u] | bit)
                    while masks[keeping] & barred:
                        keeping += one
                    visits[keeping] += 1
                options[i, 0], options[i, 1] = keeping, losing
                loss += scores[losing] - scores[keeping]
            gaps[degree] = loss
            own, top = uint64(lists.starts[v]), -math.inf
            for i in range(degree, -1, -1):
                while masks[own] & ~available:
                    own += one
                visits[own] += 1
                options[i, 2] = own
                gaps[i] += scores[own]
                top = max(top, gaps[i])
                if i:
                    available &= ~near[i - 1, 1]
            total, last, weight = 0.0, math.inf, 0.0
            for i in range(degree + 1):
                if gaps[i] != last:
                    last = gaps[i]
                    exponent = (last - top) * coldness
                    weight = math.exp(exponent) if exponent > _NEGLIGIBLE else 0.0
                total += weight
                gaps[i] = total
            draw, gap = draws[sweep, v] * total, 0
            while gap < degree and gaps[gap] <= draw:
                gap += 1
            low = places[near[gap - 1, 0]] if gap else places[near[0, 0]] - 1.0
            high = places[near[gap, 0]] if gap < degree else low + 1.0
            place = low + (high - low) * (0.25 + 0.5 * (draws[sweep, v] * 4096.0 % 1.0))
            if not (low < place < high and draw < total):
                continue  # the gap is too narrow for floating point
            places[v], chosen[v], before[v] = place, options[gap, 2], 0
            for i in range(degree):
                u = near[i, 0]
                if i < gap:
                    before[v] |= near[i, 1]
                    before[u] &= ~near[i, 2]
                    chosen[u] = options[i, 1]
                else:
                    before[u] |= near[i, 2]
                    chosen[u] = options[i, 0]
