"""Count contingency tables and reduce each to a score or to mutual information.

A request is a base, which is some parents and then a child, and a run of extra variables. Each extra makes one table
with the base, so the work of sorting rows into the base's cells is shared. There are three ways to count:

- a cell that holds many rows is a bitset, counted by AND and popcount;
- the rows of all other cells are counted in one pass over the codes;
- a table with far more cells than there are rows is never laid out: its rows are sorted instead.

Counts are integers and every term of a sum is rounded to one binary grid. Sums are therefore exact, and no result
depends on the order of rows, states or parents. Rows that lack the child or the extra are left out.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import int64, uint32, uint64
from numba.extending import intrinsic

from .jit import helper, kernel

if TYPE_CHECKING:
    from ..statistics.table import Table
    from .count_types import Measure, Requests, Scratch

BLOCK = 256  # words of 64 rows counted at a time, so that the bitsets stay in cache
WORD_GROUP = 16  # bitsets are padded to whole groups, which the vector loops take with no remainder
MAX_MASKS = 128  # a bitset is kept only for a cell with this share of a block, or more
PSEUDO_STEPS = 32  # pseudo-counts are multiples of 1/32, so one look-up table of log-gamma serves them all
SMALL_COUNTS = 32
CENTRE_PRECISION = 2.5
INFORMATION, PENALISED, DIRICHLET, BDEU = range(4)
# The lists of non-zero counts that a table is reduced to. A stratum is one joint value of the base's parents.
CELLS, BY_EXTRA, BY_CHILD, STRATA = range(4)


def _type_popcount(typing_context: Any, word: Any) -> Any:
    return int64(uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_type_popcount)


@helper
def _split_into_masks(table: Table, scratch: Scratch, depth: int, start: int, words: int, least: int) -> Any:
    """Split a block by each base variable in turn. Cells under `least` rows go to `rest`; return the others' range."""
    bits, masks, cells, sizes, rest = table.bits, scratch.masks, scratch.mask_cells, scratch.mask_sizes, scratch.rest
    everything = bits[table.first_bit[-1], start:]
    for w in range(words):
        masks[0, w] = everything[w]
        rest[w] = everything[w]
    cells[0] = 0
    low, high = 0, int(least <= 64 * words)
    for level in range(depth):
        variable = scratch.base[level]
        width = table.widths[variable]
        new_low = new_high = MAX_MASKS + 1 - low
        needed = least  # a cell that later splits will shatter is not worth splitting
        for later in range(level + 1, depth):
            needed += needed * (table.widths[scratch.base[later]] - 1) // 3
        for m in range(low, high):
            mask = masks[m]
            for state in range(width):
                holds, part, size = bits[table.first_bit[variable] + state, start:], masks[new_high], 0
                for w in range(words):
                    both = mask[w] & holds[w]
                    part[w] = both
                    size += _popcount(both)
                cells[new_high], sizes[new_high] = cells[m] * width + state, size
                new_high += size >= needed
        low, high = new_low, new_high
    for m in range(low, high):
        mask = masks[m]
        for w in range(words):
            rest[w] ^= mask[w]
    return low, high


@helper
def _list_rest(table: Table, scratch: Scratch, depth: int, start: int, words: int, count: int) -> None:
    """List the `count` rows of `rest`, from the block's start, with their base cells."""
    rows, cells, first, place = scratch.listed[0], scratch.listed[1], 64 * start, uint64(0)
    span = min(64 * words, table.codes.shape[1] - first)
    if count < span:
        for w in range(words):
            word = scratch.rest[w]
            while word:
                below = word - uint64(1)
                rows[place] = 64 * w + _popcount(~word & below)
                place += uint64(1)
                word &= below
    # Vector code finds the cells of all rows sooner than scalar code finds those of many.
    many = 6 * count > span
    found = scratch.listed[2] if many and count < span else cells
    for i in range(span if many else count):
        found[i] = 0
    for level in range(depth):
        codes, width = (
            table.codes[table.columns[scratch.base[level]], first:],
            uint32(table.widths[scratch.base[level]]),
        )
        if many:
            for i in range(span):
                found[i] = found[i] * width + codes[i]
        else:
            for i in range(count):
                found[i] = found[i] * width + codes[rows[i]]
    if many and count < span:
        for i in range(count):
            cells[i] = found[rows[i]]


@helper
def _count_dense(table: Table, scratch: Scratch, depth: int, base_cells: int, extras: np.ndarray) -> None:
    """Lay out one [base cell, extra's state] table after another in `scratch.counts`."""
    counts, bits, passes, has_bits = scratch.counts, table.bits, 0, True
    for extra in extras:
        passes += table.widths[extra] - 1
        has_bits &= table.first_bit[extra] >= 0
    for level in range(depth):
        has_bits &= table.first_bit[scratch.base[level]] >= 0
    for i in range(base_cells * (passes + extras.size)):
        counts[i] = 0
    # A bitset pays off where its words cost less than its rows would.
    rows_a_word = max(64 / MAX_MASKS, (passes + 5) / (3 * extras.size + 5)) if has_bits else 65.0
    largest = -1  # this cell is not counted: it is what the others leave of each extra's totals
    for start in range(0, bits.shape[1], BLOCK):
        words = min(BLOCK, bits.shape[1] - start)
        low, high = _split_into_masks(table, scratch, depth, start, words, int(rows_a_word * words) + 1)
        span = listed = min(64 * words, table.codes.shape[1] - 64 * start)
        for m in range(low, high):
            listed -= scratch.mask_sizes[m]
        _list_rest(table, scratch, depth, start, words, listed)
        if start == 0:
            most = 0
            for m in range(low, high):
                if scratch.mask_sizes[m] > most:
                    largest, most = scratch.mask_cells[m], scratch.mask_sizes[m]
        rows, cells, places = scratch.listed[0], scratch.listed[1], scratch.listed[2]
        weights, offset = table.weights[64 * start :], 0
        for extra in extras:
            width, codes, out = table.widths[extra], table.codes[table.columns[extra], 64 * start :], counts[offset:]
            offset += base_cells * width
            if listed == span:
                for i in range(span):  # apart from the additions, this loop is vectorised
                    places[i] = cells[i] * uint32(width) + codes[i]
                if weights.size:  # weighted tables have no bitsets, so every row is listed
                    for i in range(span):
                        out[places[i]] += weights[i]
                else:
                    for i in range(span):
                        out[places[i]] += 1
            else:
                for i in range(listed):
                    out[uint64(cells[i] * width + codes[rows[i]])] += 1
            for m in range(low, high):
                if scratch.mask_cells[m] != largest:
                    mask, left, first = scratch.masks[m], scratch.mask_sizes[m], scratch.mask_cells[m] * width
                    for state in range(width - 1):
                        holds, size = bits[table.first_bit[extra] + state, start:], 0
                        for w in range(words):
                            size += _popcount(mask[w] & holds[w])
                        out[first + state] += size
                        left -= size
                    out[first + width - 1] += left
    offset = 0
    for extra in extras:
        width = table.widths[extra]
        for state in range(width if largest >= 0 else 0):
            left = table.totals[table.first_state[extra] + state]
            for cell in range(base_cells):
                left -= counts[uint64(offset + cell * width + state)]
            counts[offset + largest * width + state] += left
        offset += base_cells * width


@helper
def _list_dense(table: Table, scratch: Scratch, counts: np.ndarray, child: int, extra: int) -> Any:
    """Fill the four lists from a laid-out table. Return their lengths and the area of non-empty rows and columns."""
    lists, states, by_extra, one = scratch.lists, scratch.list_states, scratch.tally[0], uint64(1)
    width, extra_states = table.widths[extra], table.states[extra]
    cells = columns = rows = strata = area = uint64(0)
    for start in range(0, counts.size, table.widths[child] * width):
        total, rows_before, columns_before = 0, rows, columns
        for state in range(table.states[child]):
            row, row_total = counts[start + state * width :], 0
            for x in range(extra_states):
                row_total += row[x]
            if row_total:
                for x in range(extra_states):
                    count = row[x]
                    lists[CELLS, cells], states[CELLS, cells] = count, state
                    cells += uint64(count > 0)
                    by_extra[x] += count
                lists[BY_CHILD, rows], states[BY_CHILD, rows] = row_total, state
                rows += one
                total += row_total
        if total:
            for x in range(extra_states):
                lists[BY_EXTRA, columns] = by_extra[x]
                columns += uint64(by_extra[x] > 0)
                by_extra[x] = 0
            lists[STRATA, strata] = total
            strata += one
            area += (rows - rows_before) * (columns - columns_before)
    return int64(cells), int64(columns), int64(rows), int64(strata), int64(area)


@helper
def _sort_rows(table: Table, scratch: Scratch, depth: int) -> None:
    """Radix-sort the rows by the base. `breaks[i]` is 2 where row i opens a stratum, 1 where it opens a cell."""
    rows, places, breaks = table.codes.shape[1], scratch.tally[2], scratch.breaks
    for i in range(rows):
        scratch.order[depth % 2, i] = i
        breaks[i] = 0
    for level in range(depth - 1, -1, -1):
        codes, width = table.codes[table.columns[scratch.base[level]]], table.widths[scratch.base[level]]
        source, target, place = scratch.order[(level + 1) % 2], scratch.order[level % 2], 0
        for state in range(width):
            places[state] = place
            place += table.row_counts[table.first_state[scratch.base[level]] + state]
        for i in range(rows):
            code = codes[source[i]]
            target[uint64(places[code])] = source[i]
            places[code] += 1
    order = scratch.order[0]
    for level in range(depth):
        codes, mark = table.codes[table.columns[scratch.base[level]]], 1 + (level < depth - 1)
        for i in range(1, rows):
            breaks[i] = max(breaks[i], mark * (codes[order[i]] != codes[order[i - 1]]))
    breaks[rows] = 2


@helper
def _list_sorted(table: Table, scratch: Scratch, child: int, extra: int) -> Any:
    """As `_list_dense`, from sorted rows."""
    lists, states, by_extra, in_cell = scratch.lists, scratch.list_states, scratch.tally[0], scratch.tally[1]
    codes, child_codes, seen = table.codes[table.columns[extra]], table.codes[table.columns[child]], scratch.seen
    cells = columns = rows = strata = area = rows_before = in_row = in_stratum = total = 0
    for i in range(codes.size):
        row = scratch.order[0, i]
        x = codes[row]
        if x < table.states[extra]:
            seen[0, in_row] = x
            in_row += in_cell[x] == 0
            in_cell[x] += table.weights[row] if table.weights.size else 1
        if scratch.breaks[i + 1]:
            state, row_total = child_codes[row], 0
            for j in range(in_row):
                y = seen[0, j]
                if state < table.states[child]:
                    lists[CELLS, cells], states[CELLS, cells] = in_cell[y], state
                    cells += 1
                    seen[1, in_stratum] = y
                    in_stratum += by_extra[y] == 0
                    by_extra[y] += in_cell[y]
                    row_total += in_cell[y]
                in_cell[y] = 0
            lists[BY_CHILD, rows], states[BY_CHILD, rows] = row_total, state
            rows, total, in_row = rows + (row_total > 0), total + row_total, 0
            if scratch.breaks[i + 1] == 2 and total:
                for j in range(in_stratum):
                    lists[BY_EXTRA, columns + j] = by_extra[seen[1, j]]
                    by_extra[seen[1, j]] = 0
                lists[STRATA, strata] = total
                area += (rows - rows_before) * in_stratum
                columns, strata, rows_before, in_stratum, total = columns + in_stratum, strata + 1, rows, 0, 0
    return cells, columns, rows, strata, area


@helper
def _sum_n_log_n(counts: np.ndarray, unit: float, lookup: np.ndarray, grid: float) -> float:
    total = 0.0
    for i in range(counts.size):
        if counts[i] < lookup.size:
            total += lookup[uint64(counts[i])]
        else:
            total += (counts[i] * unit * math.log(counts[i] * unit) + grid) - grid
    return total


@helper
def _log_rising(count: float, pseudo: float, grid: float) -> float:
    return (math.lgamma(count + pseudo) - math.lgamma(pseudo) + grid) - grid


@helper
def _merge_repeats(scratch: Scratch, which: int, length: int, by_state: int) -> Any:
    """Shorten a list by giving equal small counts one entry and their number in `repeats`. Sparse tables have many."""
    counts, states, places, kept = scratch.lists[which], scratch.list_states[which], scratch.places, uint64(0)
    repeats = scratch.repeats[which % 2]
    for i in range(length):
        count, state = counts[i], states[i] * by_state
        key = uint64(state * SMALL_COUNTS + min(count, SMALL_COUNTS) % SMALL_COUNTS)
        place = places[key]
        if place < kept and counts[place] == count and states[place] == state:
            repeats[place] += 1
        else:
            places[key], counts[kept], states[kept], repeats[kept] = kept, count, state, 1
            kept += uint64(1)
    return int64(kept)


@helper
def _dirichlet(
    table: Table, measure: Measure, scratch: Scratch, which: int, cells: int, rows: int, child: int
) -> float:
    """The log marginal likelihood, averaged over the priors, from the lists `which` and `which + 1`."""
    priors, lookup, states, top, scaled = measure.priors, measure.lookup, table.states[child], -math.inf, 0.0
    lengths = _merge_repeats(scratch, which, cells, int64(1)), _merge_repeats(scratch, which + 1, rows, int64(0))
    for prior in range(len(priors.steps)):
        row_steps, total = priors.row_steps[prior, child], 0.0
        limit = (lookup.size - row_steps) // PSEUDO_STEPS
        for side in range(2):
            counts, kinds, repeats = (
                scratch.lists[which + side],
                scratch.list_states[which + side],
                scratch.repeats[side],
            )
            pseudo = priors.row_steps[prior, child:] if side else priors.steps[prior, table.first_state[child] :]
            part = 0.0
            for i in range(lengths[side]):
                steps = pseudo[kinds[i]]
                if counts[i] < limit:
                    term = lookup[uint64(counts[i] * PSEUDO_STEPS + steps)] - lookup[uint64(steps)]
                else:
                    term = _log_rising(counts[i] * table.unit, steps / PSEUDO_STEPS, measure.grid)
                part += term * repeats[i]
            total += -part if side else part
        if prior >= priors.flat:
            # A centre comes from the data, so it is paid for, as precisely as this many rows pin it down.
            evidence = min(rows * (row_steps / PSEUDO_STEPS + 1), table.totals[-1] * table.unit)
            total -= (states - 1) / 2 * math.log(1 + CENTRE_PRECISION * evidence / states)
        share = math.exp(-abs(total - top))
        top, scaled = (total, scaled * share + 1.0) if total > top else (top, scaled + share)
    return top + math.log(scaled / len(priors.steps))


@kernel
def measure_tables(
    table: Table,
    requests: Requests,
    measure: Measure,
    scratch: Scratch,
    low: int,
    high: int,
    request: int,
    out: np.ndarray,
) -> bool:
    """Measure the tables of `requests.extras[low:high]`, the first of which belongs to `request`.

    A score fills `out[0]`. INFORMATION fills five rows: N times the mutual information of child and extra given the
    parents, its degrees of freedom, the area of the non-empty rows and columns, N, and N times the two entropies' sum.
    Return False, with the work unfinished, on meeting a table that needs sorting while `scratch` has no room for that.
    """
    extras, lists, unit, lookup, grid = requests.extras, scratch.lists, table.unit, measure.lookup, measure.grid
    while low < high:
        while requests.starts[request + 1] <= low:
            request += 1
        child, depth, configurations, cells = requests.children[request], 0, 1.0, 1.0
        for parent in requests.parents[request]:
            if parent >= 0:
                scratch.base[depth] = parent
                depth += 1
                configurations *= table.states[parent]
                cells *= table.widths[parent]
        scratch.base[depth] = child
        depth, cells = depth + 1, cells * table.widths[child]
        # Take the extras that are counted the same way as the first, and that fit in memory together.
        dense = cells * table.widths[extras[low]] <= scratch.counts.size
        stop, room, narrow = low, float(scratch.counts.size), table.first_bit[extras[low]] >= 0
        while stop < min(high, requests.starts[request + 1]):
            room -= cells * table.widths[extras[stop]]
            if dense and (room < 0 or (table.first_bit[extras[stop]] >= 0) != narrow):
                break
            stop += 1
        if dense:
            _count_dense(table, scratch, depth, int(cells), extras[low:stop])
        elif scratch.order.shape[1] < table.codes.shape[1]:
            return False
        else:
            _sort_rows(table, scratch, depth)
        offset = 0
        for i in range(low, stop):
            extra = extras[i]
            if dense:
                size = int(cells) * table.widths[extra]
                lengths = _list_dense(table, scratch, scratch.counts[offset : offset + size], child, extra)
                offset += size
            else:
                lengths = _list_sorted(table, scratch, child, extra)
            inner, outer = (BY_CHILD, STRATA) if measure.ignore_extra else (CELLS, BY_EXTRA)
            joint, margin = lists[inner, : lengths[inner]], lists[outer, : lengths[outer]]
            table_rows = configurations * (1 if measure.ignore_extra else table.states[extra])
            if measure.kind == DIRICHLET:
                value = _dirichlet(table, measure, scratch, inner, joint.size, margin.size, child)
            elif measure.kind == BDEU:
                value = 0.0
                for count in joint:
                    value += _log_rising(count * unit, measure.constant / (table_rows * table.states[child]), grid)
                for count in margin:
                    value -= _log_rising(count * unit, measure.constant / table_rows, grid)
            else:
                by_extra = _sum_n_log_n(margin, unit, lookup, grid)
                value = _sum_n_log_n(joint, unit, lookup, grid) - by_extra
                if measure.kind == PENALISED:
                    value -= measure.constant * table_rows * (table.states[child] - 1)
                else:
                    strata, area, total = lists[STRATA, : lengths[STRATA]], lengths[4], 0
                    whole = _sum_n_log_n(strata, unit, lookup, grid)
                    child_entropy = whole - _sum_n_log_n(lists[BY_CHILD, : lengths[BY_CHILD]], unit, lookup, grid)
                    for count in strata:
                        total += count
                    freedom = area - lengths[BY_CHILD] - lengths[BY_EXTRA] + lengths[STRATA]
                    value = max(value + child_entropy, 0.0)
                    out[1, i], out[2, i], out[3, i] = freedom, area, total * unit
                    out[4, i] = child_entropy + (whole - by_extra)
            out[0, i] = value
        low = stop
    return True
