"""Count the contingency tables that one base makes with each of several extra variables.

A base is some parents and then a child, and a base cell is one joint value of those. Sorting rows into base cells is
most of the work, and all the extras share it. A cell that holds many rows becomes a bitset, and is counted by AND and
popcount. The rows of all other cells are listed, and counted in one pass over the codes.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uint64

from .bitsets import popcount, shared_units
from .jit import helper, inlined
from .table import WORD_GROUP, Table

BLOCK = 256  # words of 64 rows counted at a time, so that the bitsets stay in cache
MAX_MASKS = 128  # a bitset is kept only for a cell with this share of a block, or more
MAX_DENSE_CELLS = 1 << 20  # 8 MB of counts; a larger table misses the cache so often that sorting is quicker
_LARGEST_TOGETHER = 4  # tables of the largest size that can share the work on their base
_MANY_CELLS = 128  # from this many base cells, it pays to leave out the strata that hold no row
_WEIGHING_COST = 10  # adding up the weights of a word's rows costs this many popcounts
_VECTOR_GAIN = 6  # vector code finds the cells of this many rows while scalar code finds one


class CountScratch(NamedTuple):
    """One thread's working memory for counting. Rows are numbered from the start of their block."""

    most_cells: int  # in a table that is laid out; a larger one is sorted
    counts: np.ndarray  # int64 [extra, base cell, extra's code], flat: the result, in units
    masks: np.ndarray  # uint64 [mask, word]: a full cell's rows. Each split reads one half and writes the other
    mask_cells: np.ndarray  # int64 [mask]: its base cell
    mask_sizes: np.ndarray  # int64 [mask]: its rows and then, once the rest are listed, their units
    weights: np.ndarray  # int64 [row]: the block's weights, with room for `shared_units` to read whole words
    rest: np.ndarray  # uint64 [word]: the rows that are in no mask
    rest_rows: np.ndarray  # uint32 [listed row]: the same, as a list
    rest_cells: np.ndarray  # uint32 [listed row]: its base cell
    places: np.ndarray  # uint32 [row]: its cell, where vector code works out all rows' at once
    renumbered: np.ndarray  # uint32 [base cell]: its place once the empty strata are left out


def new_count_scratch(rows: int) -> CountScratch:
    masks, words, listed = 2 * (MAX_MASKS + 1), min(BLOCK, rows // 64 + WORD_GROUP), min(64 * BLOCK, rows)
    # With over three cells a row, clearing and reading a table takes longer than sorting its rows. In a table of one
    # block, empty strata cost little, and the large families that a search reaches have many.
    most_cells = min(max((12 if rows <= 64 * BLOCK else 3) * rows, 1 << 12), MAX_DENSE_CELLS)
    return CountScratch(
        most_cells=most_cells,
        counts=np.empty(min(_LARGEST_TOGETHER * most_cells, MAX_DENSE_CELLS), np.int64),
        masks=np.empty((masks, words), np.uint64),
        mask_cells=np.empty(masks, np.int64),
        mask_sizes=np.empty(masks, np.int64),
        weights=np.empty(64 * words, np.int64),
        rest=np.empty(BLOCK, np.uint64),
        rest_rows=np.empty(listed, np.uint32),
        rest_cells=np.empty(listed, np.uint32),
        places=np.empty(listed, np.uint32),
        renumbered=np.empty(most_cells, np.uint32),
    )


@helper
def count_dense(table: Table, scratch: CountScratch, base: np.ndarray, base_cells: int, extras: np.ndarray) -> int:
    """Lay out one [base cell, extra's code] table after another in `scratch.counts`, and return their base cells.

    Those may be fewer than `base_cells`: where no parent has gaps, strata that hold no row may be left out.
    """
    counts, popcounts, has_bits = scratch.counts, 0, True
    for extra in extras:
        popcounts += table.widths[extra] - 1
        has_bits &= table.first_bit[extra] >= 0
    shrinks = base_cells >= _MANY_CELLS and table.bits.shape[1] <= BLOCK  # a later block could fill an empty stratum
    for variable in base:
        has_bits &= table.first_bit[variable] >= 0
        shrinks &= table.widths[variable] == table.states[variable]
    # A bitset pays off where its words cost less than its rows would. In popcounts, a listed row costs about 3 an
    # extra, and making either a word or a listed row about 5. No cell has 65 rows a word.
    word_cost = popcounts * (_WEIGHING_COST if table.weights.size else 1) + 5
    rows_a_word = max(64 / MAX_MASKS, word_cost / (3 * extras.size + 5)) if has_bits else 65.0
    largest = -1  # this cell is not counted: it is what the others leave of each extra's totals
    for start in range(0, table.bits.shape[1], BLOCK):
        words = min(BLOCK, table.bits.shape[1] - start)
        low, high = _split_into_masks(table, scratch, base, start, words, int(rows_a_word * words) + 1)
        span = listed = min(64 * words, table.codes.shape[1] - 64 * start)
        for m in range(low, high):
            listed -= scratch.mask_sizes[m]
        _list_rest(table, scratch, base, start, span, listed)
        if shrinks:
            base_cells = _drop_empty_strata(scratch, base_cells, table.widths[base[-1]], listed, low, high)
        if start == 0:
            for i in range(base_cells * (popcounts + extras.size)):
                counts[i] = 0
            most = 0
            for m in range(low, high):
                if scratch.mask_sizes[m] > most:
                    largest, most = scratch.mask_cells[m], scratch.mask_sizes[m]
        weights, offset = scratch.weights[: span if table.weights.size else 0], 0
        for i in range(weights.size):
            weights[i] = table.weights[uint64(64 * start + i)]
        for m in range(low, high if weights.size else low):
            scratch.mask_sizes[m] = shared_units(scratch.masks[m], scratch.masks[m], weights, words)
        for extra in extras:
            width, out = table.widths[extra], counts[offset:]
            offset += base_cells * width
            _count_listed(scratch, table.codes[table.columns[extra], 64 * start :], width, weights, span, listed, out)
            for m in range(low, high):
                if scratch.mask_cells[m] != largest:
                    mask, left, first = scratch.masks[m], scratch.mask_sizes[m], scratch.mask_cells[m] * width
                    for code in range(width - 1):
                        size = shared_units(mask, table.bits[table.first_bit[extra] + code, start:], weights, words)
                        out[first + code] += size
                        left -= size
                    out[first + width - 1] += left
    offset = 0
    for extra in extras:
        width = table.widths[extra]
        for code in range(width if largest >= 0 else 0):
            left = table.totals[table.first_state[extra] + code]
            for cell in range(base_cells):
                left -= counts[uint64(offset + cell * width + code)]
            counts[offset + largest * width + code] += left
        offset += base_cells * width
    return base_cells


@inlined
def _drop_empty_strata(scratch: CountScratch, base_cells: int, width: int, listed: int, low: int, high: int) -> int:
    """Renumber the cells of the listed rows and of these masks, and return how many cells are left.

    A stratum is the `width` cells that differ only in the child's code.
    """
    renumbered, cells, mask_cells, kept = scratch.renumbered, scratch.rest_cells, scratch.mask_cells, 0
    for cell in range(base_cells):
        renumbered[cell] = 0
    for i in range(listed):
        renumbered[cells[i]] = 1
    for m in range(low, high):
        renumbered[mask_cells[m]] = 1
    for first in range(0, base_cells, width):
        is_met = 0
        for code in range(width):
            is_met |= renumbered[uint64(first + code)]
            renumbered[uint64(first + code)] = kept + code
        kept += is_met * width
    for i in range(listed):
        cells[i] = renumbered[cells[i]]
    for m in range(low, high):
        mask_cells[m] = renumbered[mask_cells[m]]
    return kept


@inlined
def _split_into_masks(table: Table, scratch: CountScratch, base: np.ndarray, start: int, words: int, least: int) -> Any:
    """Split a block by each base variable in turn. Cells under `least` rows go to `rest`; return the others' range."""
    bits, masks, cells, sizes, rest = table.bits, scratch.masks, scratch.mask_cells, scratch.mask_sizes, scratch.rest
    everything = bits[table.first_bit[-1], start:]
    for w in range(words):
        masks[0, w] = everything[w]
        rest[w] = everything[w]
    cells[0] = 0
    low, high = 0, int(least <= 64 * words)
    for level in range(base.size):
        variable = base[level]
        width = table.widths[variable]
        new_low = new_high = MAX_MASKS + 1 - low  # the other half of `masks`
        # A cell that later splits will shatter is not worth splitting. States are uneven, so each further one is
        # taken to shrink the largest part only by a third.
        needed = least
        for later in range(level + 1, base.size):
            needed += needed * (table.widths[base[later]] - 1) // 3
        for m in range(low, high):
            mask = masks[m]
            for code in range(width):
                holds, part, size = bits[table.first_bit[variable] + code, start:], masks[new_high], 0
                for w in range(words):
                    both = mask[w] & holds[w]
                    part[w] = both
                    size += popcount(both)
                cells[new_high], sizes[new_high] = cells[m] * width + code, size
                new_high += size >= needed
        low, high = new_low, new_high
    for m in range(low, high):
        mask = masks[m]
        for w in range(words):
            rest[w] ^= mask[w]
    return low, high


@inlined
def _list_rest(table: Table, scratch: CountScratch, base: np.ndarray, start: int, span: int, listed: int) -> None:
    """Fill `rest_rows` and `rest_cells` for the `listed` rows of `rest`, among a block's `span`."""
    rows, cells, place = scratch.rest_rows, scratch.rest_cells, uint64(0)
    if listed < span:
        for w in range((span + 63) // 64):
            word = scratch.rest[w]
            while word:
                below = word - uint64(1)
                rows[place] = 64 * w + popcount(~word & below)  # its lowest set bit
                place += uint64(1)
                word &= below
    all_rows = _VECTOR_GAIN * listed > span
    found = scratch.places if all_rows and listed < span else cells
    for i in range(span if all_rows else listed):
        found[i] = 0
    for variable in base:
        codes, width = table.codes[table.columns[variable], 64 * start :], uint32(table.widths[variable])
        if all_rows:
            for i in range(span):
                found[i] = found[i] * width + codes[i]
        else:
            for i in range(listed):
                found[i] = found[i] * width + codes[rows[i]]
    if all_rows and listed < span:
        for i in range(listed):
            cells[i] = found[rows[i]]


@inlined
def _count_listed(
    scratch: CountScratch, codes: np.ndarray, width: int, weights: np.ndarray, span: int, listed: int, out: np.ndarray
) -> None:
    """Add the listed rows to one extra's table."""
    rows, cells, places = scratch.rest_rows, scratch.rest_cells, scratch.places
    if listed < span:
        for i in range(listed):
            out[uint64(cells[i] * width + codes[rows[i]])] += weights[rows[i]] if weights.size else 1
        return
    for i in range(span):  # apart from the additions, this loop is vectorised
        places[i] = cells[i] * uint32(width) + codes[i]
    if weights.size:
        for i in range(span):
            out[places[i]] += weights[i]
    else:
        for i in range(span):
            out[places[i]] += 1


@helper
def clear_missing_parents(table: Table, parents: np.ndarray, counts: np.ndarray) -> None:
    """Take the rows that lack a parent's value out of a laid-out table."""
    outer = counts.size  # the cells that all codes of the present parent span together
    for parent in parents:
        inner = outer // table.widths[parent]
        if table.widths[parent] > table.states[parent]:
            for end in range(outer, counts.size + 1, outer):
                for cell in range(end - inner, end):
                    counts[cell] = 0
        outer = inner
