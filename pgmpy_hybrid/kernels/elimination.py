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
    TABLE,
    Layout,
    Plans,
    Scratch,
)
from .jit import helper, inlined, kernel
from .lanes import LANES, Lanes, lanewise, load, store

_exp = lanewise(Lanes.exp)
_LEAST_SHARE = 1e-300  # `_exp` stops just below this, but what is impossible must get zero
_BLOCK = 128  # cells: enough to outweigh the start of a loop, and few enough for their offsets to stay in cache


@kernel
def normalise_rows(layout: Layout, values: np.ndarray) -> None:
    """Make each distribution in `values[variant, cell]` add up to one."""
    for own in values:
        for v in range(len(layout.children_first)):
            for start in range(layout.table_starts[v], layout.table_starts[v + 1], layout.states[v]):
                row, total = own[start : start + layout.states[v]], 0.0
                for state in range(len(row)):
                    total += row[state]
                for state in range(len(row)):
                    row[state] /= total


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
            if len(counts) == 0 and not steps[step, HAS_TARGET]:
                continue
            # The message's place now holds the distribution of the rest of the scope.
            v, table, message = plans.items[steps[step, SCOPE]], steps[step, TABLE], steps[step, MESSAGE]
            states, size = layout.states[v], message - table
            column = columns[v]
            for rest in range(size // states):
                chance = cells[uint64(message + rest)]
                for state in range(states):
                    cell = uint64(table + rest * states + state)
                    cells[cell] *= chance
                    if column >= 0:
                        marginals[row, uint64(column + state)] += cells[cell]
            for item in range(steps[step, INPUTS], steps[step, SCOPE]):
                source = plans.items[item]
                if len(counts) == 0 and (source < families or not steps[source - families, HAS_TARGET]):
                    continue
                block = _locate(layout, codes[row], plans, step, source, scratch)
                out, weight = counts, 1.0
                if source < families:
                    weight = weights[row]
                else:
                    out, sender = cells, source - families
                    for cell in range(steps[sender, MESSAGE], steps[sender + 1, TABLE]):
                        cells[uint64(cell)] = 0.0
                start, outer = table, block
                while start < message:
                    shift = offsets[outer]
                    for cell in range(block):
                        out[shift + offsets[cell]] += weight * cells[uint64(start + cell)]
                    start, outer = start + block, outer + 1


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

    A block of draws takes each step together, which the processor's vectors can do.
    """
    steps, items, block, count = plans.steps, plans.items, len(scratch.totals), log_weights.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        first, end, random = plans.rows[row, FIRST_STEP], plans.rows[row, END_STEP], seeds[row]
        estimate = _pass_up(layout, logs[variants[row]], guesses, codes[row], plans, first, end, scratch)
        for start in range(0, count, block):
            own_logs, step = log_weights[i, start : start + block], end - 2
            size = len(own_logs)
            for d in range(size):
                own_logs[d], scratch.weights[d] = estimate, 1.0
            while step >= first:
                v = items[steps[step, SCOPE]]
                for state in range(layout.states[v]):
                    for d in range(size):
                        scratch.chances[state, d] = scratch.totals[d] = 1.0
                while step >= first and items[steps[step, SCOPE]] == v:
                    if steps[step, KIND] == DIRECT:
                        _copy_rows(layout, logs[variants[row]], v, draws, i, start, size, scratch)
                    else:
                        _find_rows(layout, plans, step, draws, i, start, size, scratch.places)
                    _multiply_in(layout, guesses, v, steps[step, KIND], own_logs, scratch)
                    step -= 1
                random = _pick(layout.states[v], random, scratch, draws[v, i, start : start + size])
            for d in range(size):
                own_logs[d] += math.log(scratch.weights[d])


@inlined
def _find_rows(
    layout: Layout, plans: Plans, step: int, draws: np.ndarray, i: int, start: int, size: int, places: np.ndarray
) -> None:
    """For a block of draws, the first cell of the row that they have reached in the step's table."""
    steps = plans.steps
    stride, table = layout.states[plans.items[steps[step, SCOPE]]], steps[step, TABLE]
    for d in range(size):
        places[d] = table
    for item in range(steps[step, SCOPE] + 1, steps[step, END]):
        drawn = draws[plans.items[item], i, start:]
        for d in range(size):
            places[d] += stride * drawn[d]
        stride *= layout.states[plans.items[item]]


@inlined
def _copy_rows(
    layout: Layout, logs: np.ndarray, v: int, draws: np.ndarray, i: int, start: int, size: int, scratch: Scratch
) -> None:
    """The same for a direct step. The rows that are reached are copied to the end of `scratch.cells`."""
    states = layout.states[v]
    for d in range(size):
        row = layout.table_starts[v]
        for m in range(layout.member_starts[v], layout.member_starts[v + 1] - 1):
            row += layout.strides[m] * draws[layout.members[m], i, start + d]
        scratch.places[d] = place = len(scratch.cells) - (d + 1) * states
        for state in range(states):
            scratch.cells[place + state] = math.exp(logs[row + state])


@inlined
def _multiply_in(layout: Layout, guesses: np.ndarray, v: int, kind: int, logs: np.ndarray, scratch: Scratch) -> None:
    """Multiply the normalised chances by those rows, and the weights by the new totals."""
    cells, places, totals, scales, weights = (
        scratch.cells,
        scratch.places,
        scratch.totals,
        scratch.scales,
        scratch.weights,
    )
    for d in range(len(logs)):
        scales[d], totals[d] = 1.0 / totals[d] if totals[d] > 0 else 0.0, 0.0
    for state in range(layout.states[v]):
        chances, factor = scratch.chances[state], 1 / guesses[layout.first_state[v] + state] if kind == AVERAGE else 1.0
        for d in range(len(logs)):
            chances[d] *= scales[d] * factor * cells[uint64(places[d] + state)]
            totals[d] += chances[d]
    for d in range(len(logs)):
        weights[d] *= totals[d]
        if not 1e-100 < weights[d] < 1e100:  # a logarithm for every factor would be slow
            logs[d] += math.log(weights[d]) if weights[d] > 0 else -math.inf
            weights[d] = 1.0


@inlined
def _pick(states: int, random: np.uint64, scratch: Scratch, out: np.ndarray) -> np.uint64:
    """Draw a state by each column of chances. Return the next state of the generator, which is SplitMix64."""
    left = scratch.totals
    for d in range(len(out)):
        random += uint64(0x9E3779B97F4A7C15)
        mixed = (random ^ random >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ mixed >> uint64(27)) * uint64(0x94D049BB133111EB)
        left[d] *= (mixed >> uint64(11)) * 2.0**-53
        out[d] = 0
    for state in range(states - 1):
        chances = scratch.chances[state]
        for d in range(len(out)):
            left[d] -= chances[d]
            out[d] += left[d] >= 0
    return random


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
        if steps[step, KIND] == DIRECT:
            continue
        v, table, message = plans.items[steps[step, SCOPE]], steps[step, TABLE], steps[step, MESSAGE]
        for cell in range(table, message):
            cells[uint64(cell)] = 0.0
        for item in range(steps[step, INPUTS], steps[step, SCOPE]):
            source = plans.items[item]
            block = _locate(layout, codes, plans, step, source, scratch)
            values = logs if source < len(layout.children_first) else cells
            start, outer = table, block
            while start < message:
                shift = offsets[outer]
                for cell in range(block):
                    cells[uint64(start + cell)] += values[shift + offsets[cell]]
                start, outer = start + block, outer + 1
        _eliminate(
            cells[table:message], cells[message:], layout.states[v], steps[step, KIND], guesses[layout.first_state[v] :]
        )
    return float(cells[steps[end - 1, MESSAGE]])


@inlined
def _eliminate(table: np.ndarray, message: np.ndarray, states: int, kind: int, guesses: np.ndarray) -> None:
    """Turn each row of logarithms into a distribution, and write the logarithm of its total to `message`."""
    size = len(table)
    for rest in range(size // states):
        start, top = rest * states, -math.inf
        for state in range(states):
            top = max(top, table[uint64(start + state)])
        message[rest], top = top, top if top > -math.inf else 0.0
        for state in range(states):
            table[uint64(start + state)] -= top
    for place in range(size // LANES):
        store(table, place, _exp(load(table, place)))
    for cell in range(size - size % LANES, size):
        table[uint64(cell)] = math.exp(table[uint64(cell)])
    for rest in range(size // states):
        start, total = rest * states, 0.0
        for state in range(states):
            share = table[uint64(start + state)]
            if share < _LEAST_SHARE or (kind == MAXIMUM and (share < 1 or total > 0)):
                share = 0.0
            elif kind == AVERAGE:
                share *= guesses[state]
            table[uint64(start + state)] = share
            total += share
        if total > 0:
            message[rest] += math.log(total)
            scale = 1 / total
            for state in range(states):
                table[uint64(start + state)] *= scale


@helper
def _locate(layout: Layout, codes: np.ndarray, plans: Plans, step: int, source: int, scratch: Scratch) -> int:
    """Say where each cell of a step's table lies in `logs` or, for a message, in `cells`. Return a block's cells.

    `scratch.offsets` gets the places of the table's first block of cells, and then each block's shift from those.
    """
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
    offsets[0], filled, block = base, 1, 0
    for item in range(steps[step, SCOPE], steps[step, END]):
        if block == 0 and filled >= _BLOCK:
            offsets[filled], filled, block = 0, 1, filled
        # Each further state of this variable repeats the offsets so far, one stride on.
        u = uint64(plans.items[uint64(item)])
        for cell in range(block, block + filled * (states[u] - 1)):
            offsets[uint64(filled + cell)] = offsets[uint64(cell)] + uint64(stride_of[u])
        filled *= states[u]
        stride_of[u] = 0
    if block == 0:
        offsets[filled], block = 0, filled
    return block
