"""Choose which of a row's unknown variables to eliminate, and in what order.

Known variables cut the network apart, and unknown ones with no known or wanted descendant drop out. Each group that
remains is ordered greedily, by least weighted fill-in.
"""

from __future__ import annotations

import math

import numpy as np
from numba import int64

from .inference_types import MAX_SCOPE, TOO_LARGE, Layout, Planner, Question
from .jit import helper

UNUSED, WAITING, TAKEN = range(3)
STALE = -1.0
WORD = 32  # bits used of each word of `links`, which keeps the arithmetic in signed integers
_BIT_PLACES = np.zeros(37, np.int64)  # the first 32 powers of two all differ modulo 37
_BIT_PLACES[2 ** np.arange(WORD) % 37] = np.arange(WORD)


@helper
def mark_needed(layout: Layout, question: Question, codes: np.ndarray, work: Planner) -> None:
    for v in range(len(work.needed)):
        work.needed[v] = question.is_target[v] or codes[v] != layout.states[v]
        work.status[v], work.place[v] = UNUSED, -1
    for v in layout.children_first:
        if work.needed[v] and not question.is_set[v]:
            work.status[v] = WAITING
            for m in range(layout.member_starts[v], layout.member_starts[v + 1]):
                work.needed[layout.members[m]] = True


@helper
def choose_order(layout: Layout, question: Question, codes: np.ndarray, work: Planner) -> int:
    """Fill in `work.order`, and return its length or TOO_LARGE."""
    count = int64(0)
    for v in range(len(work.needed)):
        wanted = work.needed[v] if question.whole else question.is_target[v]
        if wanted and codes[v] == layout.states[v] and work.place[v] < 0:
            size = _find_group(layout, codes, v, work)
            if size == 1:
                work.order[count] = v
            elif not question.split and not _order_group(layout, question, codes, work, size, count):
                return TOO_LARGE
            count += size
    if question.split:  # drawn parents first, the proposal is the network itself wherever no evidence lies below
        count = int64(0)
        for v in layout.children_first:
            if work.place[v] >= 0:
                work.order[count] = v
                count += 1
    work.order[count] = len(work.needed)
    return int(count + 1)


@helper
def _find_group(layout: Layout, codes: np.ndarray, start: int, work: Planner) -> int:
    """List in `work.group` the unknown variables that tables tie to `start`, and take those tables."""
    work.group[0], work.place[start] = start, 0
    size, visited = 1, 0
    while visited < size:
        v = work.group[visited]
        visited += 1
        for k in range(layout.family_starts[v], layout.family_starts[v + 1]):
            family = layout.families[k]
            if work.status[family] == WAITING:
                work.status[family] = TAKEN
                for m in range(layout.member_starts[family], layout.member_starts[family + 1]):
                    u = layout.members[m]
                    if codes[u] == layout.states[u] and work.place[u] < 0:
                        work.group[size], work.place[u] = u, size
                        size += 1
    return size


@helper
def _order_group(layout: Layout, question: Question, codes: np.ndarray, work: Planner, size: int, count: int) -> bool:
    """Add the group to `work.order` from `count` on, cheapest first. Return False if a table would be too large."""
    links, near, words = work.links, work.near, (size + WORD - 1) // WORD
    to_sum = 0
    for slot in range(size):
        v = work.group[slot]
        work.costs[slot], work.remaining[slot] = STALE, slot
        to_sum += question.maximise and not question.is_target[v]
        for word in range(words):
            links[slot * words + word] = 0
        for k in range(layout.family_starts[v], layout.family_starts[v + 1]):
            family = layout.families[k]
            if work.status[family] == TAKEN:
                for m in range(layout.member_starts[family], layout.member_starts[family + 1]):
                    u = layout.members[m]
                    if u != v and codes[u] == layout.states[u]:
                        links[slot * words + work.place[u] // WORD] |= 1 << work.place[u] % WORD
    for left in range(size, 0, -1):
        best, least = -1, math.inf
        for i in range(left - 1, -1, -1):
            slot = work.remaining[i]
            if to_sum > 0 and question.is_target[work.group[slot]]:
                continue
            if work.costs[slot] == STALE:
                work.costs[slot] = _cost(layout.states, work, slot, words, question.limit)
            if work.costs[slot] < least:
                best, least = i, work.costs[slot]
                if least < 1:  # it adds no link, and so can do no harm
                    break
        if best < 0:
            return False
        slot = work.remaining[best]
        work.remaining[best] = work.remaining[left - 1]
        work.order[count + size - left] = work.group[slot]
        to_sum -= 1
        degree = _list_neighbours(links, slot, words, near)
        for i in range(degree):
            a = near[i]
            for word in range(words):
                links[a * words + word] |= links[slot * words + word]
            links[a * words + a // WORD] &= ~(1 << a % WORD)
            links[a * words + slot // WORD] &= ~(1 << slot % WORD)
            work.costs[a] = STALE  # costs further off can only have fallen, and are left as they are
    return True


@helper
def _cost(states: np.ndarray, work: Planner, slot: int, words: int, limit: int) -> float:
    """The links that eliminating `slot` would add, each weighted by its states. The table's size settles ties."""
    degree, cells, fill = _list_neighbours(work.links, slot, words, work.near), states[work.group[slot]], 0
    for i in range(degree):
        a = work.near[i]
        cells *= states[work.group[a]]
        if cells > limit:
            return math.inf
        for j in range(i):
            b = work.near[j]
            if not work.links[a * words + b // WORD] >> b % WORD & 1:
                fill += states[work.group[a]] * states[work.group[b]]
    return float(fill + cells / (limit + 1))


@helper
def _list_neighbours(links: np.ndarray, slot: int, words: int, out: np.ndarray) -> int:
    """Stops once there are more than any table could hold."""
    count = 0
    for word in range(words):
        bits = links[slot * words + word]
        while bits:
            lowest = bits & -bits
            out[count] = word * WORD + _BIT_PLACES[lowest % 37]
            count += 1
            bits ^= lowest
        if count > MAX_SCOPE:
            break
    return count
