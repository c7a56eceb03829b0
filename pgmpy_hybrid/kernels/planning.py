"""Plan variable elimination for each row, over the variables that are unknown in it.

Known variables cut the network apart, and unknown ones with no known or wanted descendant drop out. What remains is
ordered by least weighted fill-in. Each variable then gets a step, which multiplies the tables and messages that wait
for it and passes on a message (Dechter's bucket elimination, 1999). No table is touched here, so a row's size is known
before any memory is set aside for it.
"""

from __future__ import annotations

import math

import numpy as np

from .inference_types import (
    AVERAGE,
    CELLS,
    END,
    END_STEP,
    FIRST_STEP,
    INPUTS,
    KIND,
    MAX_SCOPE,
    MAXIMUM,
    MESSAGE,
    SCOPE,
    SUM,
    TABLE,
    TOO_LARGE,
    Layout,
    Planner,
    Plans,
    Question,
)
from .jit import helper, kernel

UNUSED, WAITING, TAKEN = range(3)
STALE = -1.0
WORD = 32  # bits used of each word of `links`, which keeps the arithmetic in signed integers
_BIT_PLACES = np.zeros(37, np.int64)  # the first 32 powers of two all differ modulo 37
_BIT_PLACES[2 ** np.arange(WORD) % 37] = np.arange(WORD)


@kernel
def plan_rows(
    layout: Layout, question: Question, codes: np.ndarray, work: Planner, plans: Plans, max_steps: int, max_items: int
) -> int:
    """Plan the rows of `codes` until more than `max_steps` or `max_items` are used. Return how many were planned."""
    states, steps, first, cells = layout.states, 0, 0, 0
    for row in range(len(codes)):
        same_gaps = row > 0
        for v in range(len(states)):
            same_gaps &= (codes[row, v] == states[v]) == (codes[row - 1, v] == states[v])
        if not same_gaps:
            if steps > max_steps or (steps > 0 and plans.steps[steps - 1, END] > max_items):
                return row
            first, cells = steps, TOO_LARGE
            _mark_needed(layout, question, codes[row], work)
            count = _choose_order(layout, question, codes[row], work)
            if count != TOO_LARGE:
                steps, cells = _write_steps(layout, question, codes[row], work, plans, count, first)
        plans.rows[row, FIRST_STEP], plans.rows[row, END_STEP], plans.rows[row, CELLS] = first, steps, cells
    return len(codes)


@helper
def _mark_needed(layout: Layout, question: Question, codes: np.ndarray, work: Planner) -> None:
    for v in range(len(work.needed)):
        work.needed[v] = question.is_target[v] or codes[v] != layout.states[v]
        work.status[v], work.place[v] = UNUSED, -1
    for v in layout.children_first:
        if work.needed[v] and not question.is_set[v]:
            work.status[v] = WAITING
            for m in range(layout.member_starts[v], layout.member_starts[v + 1]):
                work.needed[layout.members[m]] = True


@helper
def _choose_order(layout: Layout, question: Question, codes: np.ndarray, work: Planner) -> int:
    """Fill in `work.order`, and return its length or TOO_LARGE."""
    count = 0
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
        count = 0
        for v in layout.children_first:
            if work.place[v] >= 0:
                work.order[count] = v
                count += 1
    work.order[count] = len(work.needed)
    return count + 1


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


@helper
def _write_steps(
    layout: Layout, question: Question, codes: np.ndarray, work: Planner, plans: Plans, count: int, first: int
) -> tuple[int, int]:
    """Write the steps for `work.order[:count]` from step `first` on. Return their end and their cells."""
    states, steps, items, nothing = layout.states, plans.steps, plans.items, len(work.needed)
    for place in range(count):
        work.place[work.order[place]], work.first_input[work.order[place]] = place, -1
    for family in range(nothing):
        if work.status[family] == TAKEN or (question.whole and work.status[family] == WAITING):
            _hand_on(layout, codes, work, plans, family)
    step, cells, item = first, 0, steps[first - 1, END] if first else 0
    for place in range(count):
        v, more = work.order[place], True
        while more:
            steps[step, INPUTS] = item
            item, width, size = _take_inputs(layout, question, codes, work, plans, v, item)
            has_own_table = False
            for i in range(steps[step, INPUTS], item):
                has_own_table |= items[i] == v
            sums_to_one = question.split and has_own_table and item - steps[step, INPUTS] == 1
            steps[step, SCOPE], steps[step, END] = item, item + width
            for i in range(width):
                items[item + i], work.in_scope[work.near[i]] = work.near[i], False
            item += width
            steps[step, TABLE], steps[step, MESSAGE], steps[step, KIND] = cells, cells + size, SUM
            cells += size + size // states[v]
            if cells > question.limit and not question.split:
                return first, TOO_LARGE
            more = work.first_input[v] >= 0
            if v != nothing:
                if question.maximise and question.is_target[v]:
                    steps[step, KIND] = MAXIMUM
                elif question.split and not has_own_table:
                    steps[step, KIND] = AVERAGE
                if not sums_to_one:
                    _hand_on(layout, codes, work, plans, nothing + step)
            step += 1
    return step, cells


@helper
def _take_inputs(
    layout: Layout, question: Question, codes: np.ndarray, work: Planner, plans: Plans, v: int, item: int
) -> tuple[int, int, int]:
    """Write v's inputs from `item` on, and their scope to `work.near`. Return the next item, its width and cells.

    With `question.split`, inputs that would make the table too large go on waiting for another step of v.
    """
    states, start = layout.states, item
    work.near[0], work.in_scope[v] = v, True
    width, size = 1, states[v]
    source, work.first_input[v] = work.first_input[v], -1
    while source >= 0:
        following, grown = work.next_input[source], size
        variables = work.listed[: _list_unknowns(layout, codes, plans, source, work.listed)]
        for u in variables:
            if not work.in_scope[u]:
                grown *= states[u]
        if question.split and item > start and grown > max(size, question.limit):
            work.next_input[source], work.first_input[v] = work.first_input[v], source
        else:
            plans.items[item], size = source, grown
            item += 1
            for u in variables:
                if not work.in_scope[u]:
                    work.near[width], work.in_scope[u] = u, True
                    width += 1
        source = following
    return item, width, size


@helper
def _list_unknowns(layout: Layout, codes: np.ndarray, plans: Plans, source: int, out: np.ndarray) -> int:
    """The unknown variables of an input: a family or a message."""
    count, step = 0, source - len(layout.children_first)
    if step < 0:
        variables, start, end = layout.members, layout.member_starts[source], layout.member_starts[source + 1]
    else:
        variables, start, end = plans.items, plans.steps[step, SCOPE] + 1, plans.steps[step, END]
    for i in range(start, end):
        out[count] = variables[i]
        count += codes[variables[i]] == layout.states[variables[i]]
    return count


@helper
def _hand_on(layout: Layout, codes: np.ndarray, work: Planner, plans: Plans, source: int) -> None:
    """Make an input wait for the first of its unknown variables to be eliminated."""
    first = len(work.needed)
    for i in range(_list_unknowns(layout, codes, plans, source, work.listed)):
        if work.place[work.listed[i]] < work.place[first]:
            first = work.listed[i]
    work.next_input[source], work.first_input[first] = work.first_input[first], source
