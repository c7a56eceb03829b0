"""Carry out the plans of `planning`.

The pass up works in logarithms, so nothing underflows. It leaves in each step's table the distribution of its variable
given the rest of its scope. The pass down multiplies those into marginals and expected counts, or draws from them.

`logs[variant, cell]` holds one or more sets of tables, and `variants[row]` says which set each row uses.
"""

from __future__ import annotations

import math

import numpy as np
from numba import uint64

from .inference_types import (
    AVERAGE,
    END,
    END_STEP,
    FIRST_STEP,
    INPUTS,
    KIND,
    MAXIMUM,
    MESSAGE,
    SCOPE,
    TABLE,
    Layout,
    Plans,
    Scratch,
)
from .jit import helper, kernel


@kernel
def solve_rows(
    layout: Layout,
    logs: np.ndarray,
    variants: np.ndarray,
    codes: np.ndarray,
    plans: Plans,
    rows: np.ndarray,
    scratch: Scratch,
    likelihoods: np.ndarray,
    columns: np.ndarray,
    marginals: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """For each of `rows`, write the logarithm of its likelihood, and do what the outputs have room for.

    An unknown variable's distribution is added to `marginals[row]` from `columns[variable]` on, unless that is -1.
    Each family's is added to `counts[cell]`, times `weights[row]`.
    """
    cells, offsets, steps, families = scratch.cells, scratch.offsets, plans.steps, len(layout.children_first)
    for row in rows:
        first, end = plans.rows[row, FIRST_STEP], plans.rows[row, END_STEP]
        likelihoods[row] = _pass_up(layout, logs[variants[row]], weights, codes[row], plans, first, end, scratch)
        if marginals.shape[1] == 0 and len(counts) == 0:
            continue
        cells[steps[end - 1, MESSAGE]] = 1.0
        for step in range(end - 1, first - 1, -1):
            # The message's place now holds the distribution of the rest of the scope.
            v, table, message = plans.items[steps[step, SCOPE]], steps[step, TABLE], steps[step, MESSAGE]
            states, size = layout.states[v], message - table
            for state in range(states):
                total = 0.0
                for rest in range(size // states):
                    cell = uint64(table + rest * states + state)
                    cells[cell] *= cells[uint64(message + rest)]
                    total += cells[cell]
                if columns[v] >= 0:
                    marginals[row, columns[v] + state] = total
            for item in range(steps[step, INPUTS], steps[step, SCOPE]):
                source = plans.items[item]
                if source < families and len(counts) == 0:
                    continue
                _locate(layout, codes[row], plans, step, source, scratch)
                out, weight = counts, 1.0
                if source < families:
                    weight = weights[row]
                else:
                    out = cells
                    for cell in range(size):
                        cells[offsets[cell]] = 0.0
                for cell in range(size):
                    out[offsets[cell]] += weight * cells[uint64(table + cell)]


@kernel
def draw_rows(
    layout: Layout,
    logs: np.ndarray,
    variants: np.ndarray,
    codes: np.ndarray,
    plans: Plans,
    rows: np.ndarray,
    scratch: Scratch,
    guesses: np.ndarray,
    seeds: np.ndarray,
    draws: np.ndarray,
    log_weights: np.ndarray,
) -> None:
    """Draw the plan's variables of `rows[i]` into `draws[variable, i, draw]`, with `log_weights[i, draw]`.

    The weights' mean estimates the likelihood. They are all equal to it unless the plan is split. A maximised variable
    always takes its best state. `guesses[state]` are the positive weights of the averaging steps.
    """
    cells, steps, items, chances = scratch.cells, plans.steps, plans.items, scratch.chances
    for i in range(len(rows)):
        row = rows[i]
        first, end, random = plans.rows[row, FIRST_STEP], plans.rows[row, END_STEP], seeds[row]
        estimate = _pass_up(layout, logs[variants[row]], guesses, codes[row], plans, first, end, scratch)
        for draw in range(log_weights.shape[1]):
            log_weight, weight, step = estimate, 1.0, end - 2
            while step >= first:
                v = items[steps[step, SCOPE]]
                states, total = layout.states[v], 1.0
                for state in range(states):
                    chances[state] = 1.0
                while step >= first and items[steps[step, SCOPE]] == v:
                    cell, stride = steps[step, TABLE], states
                    for item in range(steps[step, SCOPE] + 1, steps[step, END]):
                        cell += stride * scratch.drawn[items[item]]
                        stride *= layout.states[items[item]]
                    scale, total = 1.0 / total if total > 0 else 0.0, 0.0
                    for state in range(states):
                        chances[state] *= scale * cells[uint64(cell + state)]
                        if steps[step, KIND] == AVERAGE:
                            chances[state] /= guesses[layout.first_state[v] + state]
                        total += chances[state]
                    weight *= total
                    if not 1e-100 < weight < 1e100:
                        log_weight, weight = log_weight + (math.log(weight) if weight > 0 else -math.inf), 1.0
                    step -= 1
                random += uint64(0x9E3779B97F4A7C15)  # SplitMix64
                mixed = (random ^ random >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
                mixed = (mixed ^ mixed >> uint64(27)) * uint64(0x94D049BB133111EB)
                left, chosen = (mixed >> uint64(11)) * 2.0**-53 * total, 0
                for state in range(states - 1):
                    left -= chances[state]
                    chosen += left >= 0
                scratch.drawn[v] = draws[v, i, draw] = chosen
            log_weights[i, draw] = log_weight + math.log(weight)


@helper
def _pass_up(
    layout: Layout,
    logs: np.ndarray,
    guesses: np.ndarray,
    codes: np.ndarray,
    plans: Plans,
    first: int,
    end: int,
    scratch: Scratch,
) -> float:
    """Return the last message. Only a split plan reads `guesses`."""
    cells, offsets, steps = scratch.cells, scratch.offsets, plans.steps
    for step in range(first, end):
        v, table, message = plans.items[steps[step, SCOPE]], steps[step, TABLE], steps[step, MESSAGE]
        states, size = layout.states[v], message - table
        for cell in range(table, message):
            cells[uint64(cell)] = 0.0
        for item in range(steps[step, INPUTS], steps[step, SCOPE]):
            source = plans.items[item]
            _locate(layout, codes, plans, step, source, scratch)
            values = logs if source < len(layout.children_first) else cells
            for cell in range(size):
                cells[uint64(table + cell)] += values[offsets[cell]]
        for rest in range(size // states):
            start = table + rest * states
            best, top, total = start, cells[uint64(start)], 0.0
            for cell in range(start + 1, start + states):
                if cells[uint64(cell)] > top:
                    best, top = cell, cells[uint64(cell)]
            for cell in range(start, start + states):
                if top == -math.inf:
                    share = 0.0
                elif cell == best:
                    share = 1.0
                else:
                    share = 0.0 if steps[step, KIND] == MAXIMUM else math.exp(cells[uint64(cell)] - top)
                if steps[step, KIND] == AVERAGE:
                    share *= guesses[layout.first_state[v] + cell - start]
                cells[uint64(cell)] = share
                total += share
            if total > 0:
                top += math.log(total)
                for cell in range(start, start + states):
                    cells[uint64(cell)] /= total
            cells[uint64(message + rest)] = top
    return float(cells[steps[end - 1, MESSAGE]])


@helper
def _locate(layout: Layout, codes: np.ndarray, plans: Plans, step: int, source: int, scratch: Scratch) -> None:
    """Fill in `scratch.offsets`: where each cell of a step's table lies in `logs` or, for a message, in `cells`."""
    states, offsets, stride_of, steps = layout.states, scratch.offsets, scratch.stride_of, plans.steps
    sender = source - len(layout.children_first)
    if sender < 0:
        base = layout.table_starts[source]
        for m in range(layout.member_starts[source], layout.member_starts[source + 1]):
            u = uint64(layout.members[uint64(m)])
            if codes[u] == states[u]:
                stride_of[u] = layout.strides[uint64(m)]
            else:
                base += layout.strides[uint64(m)] * codes[u]
    else:
        base, stride = steps[sender, MESSAGE], 1
        for item in range(steps[sender, SCOPE] + 1, steps[sender, END]):
            u = uint64(plans.items[uint64(item)])
            stride_of[u] = stride
            stride *= states[u]
    offsets[0], filled = base, 1
    for item in range(steps[step, SCOPE], steps[step, END]):
        # Each further state of this variable repeats the offsets so far, one stride on.
        u = uint64(plans.items[uint64(item)])
        for cell in range(filled * (states[u] - 1)):
            offsets[uint64(filled + cell)] = offsets[uint64(cell)] + uint64(stride_of[u])
        filled *= states[u]
        stride_of[u] = 0
