"""Plan variable elimination for each row, over the variables that are unknown in it.

Each variable gets a step, which multiplies the tables and messages that wait for it and passes on a message. That is
bucket elimination (Dechter, 1999). No table is touched here, so a row's size is known before any memory is set aside.
"""

from __future__ import annotations

import numpy as np
from numba import int64

from .elimination_order import TAKEN, WAITING, choose_order, mark_needed
from .inference_types import (
    AVERAGE,
    CELLS,
    DIRECT,
    END,
    END_STEP,
    FIRST_STEP,
    HAS_TARGET,
    INPUTS,
    KIND,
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


@kernel
def plan_rows(
    layout: Layout, question: Question, codes: np.ndarray, work: Planner, plans: Plans, max_steps: int, max_items: int
) -> int:
    """Plan the rows of `codes` until more than `max_steps` or `max_items` are used. Return how many were planned."""
    states, steps, first, cells = layout.states, int64(0), int64(0), 0  # a literal would compile helpers twice
    for row in range(len(codes)):
        same_gaps = row > 0
        for v in range(len(states)):
            same_gaps &= (codes[row, v] == states[v]) == (codes[row - 1, v] == states[v])
        if not same_gaps:
            if steps > max_steps or (steps > 0 and plans.steps[steps - 1, END] > max_items):
                return row
            first, cells = steps, TOO_LARGE
            mark_needed(layout, question, codes[row], work)
            count = choose_order(layout, question, codes[row], work)
            if count != TOO_LARGE:
                steps, cells = _write_steps(layout, question, codes[row], work, plans, count, first)
        plans.rows[row, FIRST_STEP], plans.rows[row, END_STEP], plans.rows[row, CELLS] = first, steps, cells
    return len(codes)


@helper
def _write_steps(
    layout: Layout, question: Question, codes: np.ndarray, work: Planner, plans: Plans, count: int, first: int
) -> tuple[int, int]:
    """Write the steps for `work.order[:count]` from step `first` on. Return their end and their cells."""
    states, steps, items, nothing = layout.states, plans.steps, plans.items, len(work.needed)
    for place in range(count):
        work.place[work.order[place]], work.first_input[work.order[place]] = place, -1
    for family in range(nothing):
        if work.status[family] == TAKEN or (question.with_known and work.status[family] == WAITING):
            _hand_on(layout, codes, work, plans, family)
    step, cells, item = first, 0, steps[first - 1, END] if first else 0
    for place in range(count):
        v, more = work.order[place], True
        while more:
            steps[step, INPUTS] = item
            item, width, size = _take_inputs(layout, question, codes, work, plans, v, item)
            has_own_table, steps[step, HAS_TARGET] = False, v != nothing and question.is_target[v]
            for i in range(steps[step, INPUTS], item):
                has_own_table |= items[i] == v
                if items[i] >= nothing:
                    steps[step, HAS_TARGET] |= steps[items[i] - nothing, HAS_TARGET]
            sums_to_one = question.split and has_own_table and item - steps[step, INPUTS] == 1
            steps[step, SCOPE], steps[step, END] = item, item + width
            for i in range(width):
                items[item + i], work.in_scope[work.near[i]] = work.near[i], False
            item += width
            steps[step, KIND] = SUM
            if sums_to_one and size > question.limit:
                steps[step, KIND], size = DIRECT, 0
            steps[step, TABLE], steps[step, MESSAGE] = cells, cells + size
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
