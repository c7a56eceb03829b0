"""Count the contingency tables that one base makes with each of several extra variables.

A base is some parents and then a child, and a base cell is one joint value of those. Sorting rows into base cells is
most of the work, and all the extras share it. A cell that holds many rows becomes a bitset, and is counted by AND and
popcount. The rows of all other cells are listed, and counted in one pass over the codes.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uint64

from .bitsets import intersect, list_rows, remove, shared_units
from .jit import helper, inlined
from .scalars import columns_in, lesser, signed
from .table import WORD_GROUP, Table, aligned_empty

BLOCK = 512  # words of 64 rows counted at a time, so that the bitsets stay in cache
MAX_MASKS = 128  # further cells are listed, whatever their size
MAX_DENSE_CELLS = 1 << 20  # 8 MB of counts; a larger table misses the cache so often that sorting is quicker
_LARGEST_TOGETHER = 4  # tables of the largest size that can share the work on their base
_MANY_CELLS = 128  # from this many base cells, it pays to leave out the strata that hold no row
# Costs in popcounts of a word, midway between processors with vector popcount and without.
_WEIGHING_COST, _MASK_COST = 40, 3  # of adding up the weights of a word's rows, and of making a word of a mask
_COUNTING_COST, _LISTING_COST = 10, 40  # of adding a listed row to a table, and of listing it
_VECTOR_GAIN = 6  # vector code finds the cells of this many rows while scalar code finds one


class CountScratch(NamedTuple):
    """One thread's working memory for counting. Rows are numbered from the start of their block."""

    most_cells: int  # in a table that is laid out; a larger one is sorted
    may_shrink: bool  # empty strata may be left out, since the counts are not to be added to others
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
    masks, words, listed = (
        2 * (MAX_MASKS + 1),
        min(BLOCK, (rows // (64 * WORD_GROUP) + 1) * WORD_GROUP),
        min(64 * BLOCK, rows),
    )
    # With over three cells a row, clearing and reading a table takes longer than sorting its rows. In a table of one
    # block, empty strata cost little, and the large families that a search reaches have many.
    most_cells = min(max((12 if rows <= 64 * BLOCK else 3) * rows, 1 << 12), MAX_DENSE_CELLS)
    return CountScratch(
        most_cells=most_cells,
        may_shrink=True,
        counts=np.empty(min(_LARGEST_TOGETHER * most_cells, MAX_DENSE_CELLS), np.int64),
        masks=aligned_empty((masks, words), np.uint64),
        mask_cells=np.empty(masks, np.int64),
        mask_sizes=np.empty(masks, np.int64),
        weights=aligned_empty((64 * words,), np.int64),
        rest=aligned_empty((BLOCK,), np.uint64),
        rest_rows=np.empty(listed + 1, np.uint32),
        rest_cells=np.empty(listed, np.uint32),
        places=np.empty(listed, np.uint32),
        renumbered=np.empty(most_cells, np.uint32),
    )


@helper
def count_dense(table: Table, scratch: CountScratch, base: np.ndarray, base_cells: int, extras: np.ndarray) -> Any:
    """Lay out a [base cell, extra's code] table for each of the first extras, end to end in `scratch.counts`.

    Return the base cells of a table, and how many extras there was room for, which may be none. The cells may be fewer
    than `base_cells`: where no parent has gaps, strata that hold no row may be left out.
    """
    counts, has_bits = scratch.counts, table.first_bit[extras[0]] >= 0
    shrinks = base_cells >= _MANY_CELLS and columns_in(table.bits) <= BLOCK  # a later block could fill an empty stratum
    shrinks &= scratch.may_shrink
    for variable in base:
        has_bits &= table.first_bit[variable] >= 0
        shrinks &= table.widths[variable] == table.states[variable]
    taken, codes = _room_for(table, scratch, extras, 1 if shrinks else base_cells)
    if taken == 0:
        return base_cells, 0
    # A bitset pays off where its words cost less than its rows would. No cell has 65 rows a word.
    word_cost = (codes - taken) * (_WEIGHING_COST if table.weights.size else 1) + _MASK_COST
    rows_a_word = word_cost / (_COUNTING_COST * taken + _LISTING_COST) if has_bits else 65.0
    largest = -1  # this cell is not counted: it is what the others leave of each extra's totals
    for start in range(0, columns_in(table.bits), BLOCK):
        words = lesser(BLOCK, columns_in(table.bits) - start)
        low, high = _split_into_masks(table, scratch, base, start, words, signed(rows_a_word * words) + 1)
        span = listed = lesser(64 * words, columns_in(table.codes) - 64 * start)
        for m in range(low, high):
            listed -= scratch.mask_sizes[m]
        if listed:
            _list_rest(table, scratch, base, start, span, listed, low, high)
        if start == 0:
            if shrinks:
                base_cells = _drop_empty_strata(scratch, base_cells, table.widths[base[-1]], listed, low, high)
            taken, codes = _room_for(table, scratch, extras[:taken], base_cells)
            extras = extras[:taken]
            for i in range(base_cells * codes):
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
    return base_cells, taken


@inlined
def _room_for(table: Table, scratch: CountScratch, extras: np.ndarray, base_cells: int) -> Any:
    """How many of these extras in a row fit `scratch` and agree in having bitsets, and their codes in all."""
    has_bits, codes = table.first_bit[extras[0]] >= 0, 0
    for i in range(extras.size):
        width = table.widths[extras[i]]
        fits = base_cells * width <= scratch.most_cells and base_cells * (codes + width) <= scratch.counts.size
        if not fits or (table.first_bit[extras[i]] >= 0) != has_bits:
            return i, codes
        codes += width
    return extras.size, codes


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
    """Split a block by each base variable in turn. Return the range of masks of the cells with `least` rows."""
    bits, masks, cells, sizes = table.bits, scratch.masks, scratch.mask_cells, scratch.mask_sizes
    everything = bits[table.first_bit[-1], start:]
    cells[0] = 0
    low, high = 0, signed(least <= 64 * words)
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
            mask = masks[m] if level else everything
            for code in range(width):
                size = intersect(mask, bits[table.first_bit[variable] + code, start:], masks[new_high], words)
                cells[new_high], sizes[new_high] = cells[m] * width + code, size
                new_high += size >= needed and new_high - new_low < MAX_MASKS
        low, high = new_low, new_high
    return low, high


@inlined
def _list_rest(
    table: Table, scratch: CountScratch, base: np.ndarray, start: int, span: int, listed: int, low: int, high: int
) -> None:
    """Fill `rest_rows` and `rest_cells` for the `listed` rows, among a block's `span`, that these masks lack."""
    rows, cells = scratch.rest_rows, scratch.rest_cells
    if listed < span:
        words = lesser(BLOCK, columns_in(table.bits) - start)
        rest = table.bits[table.first_bit[-1], start:]
        for m in range(low, high):
            remove(rest, scratch.masks[m], scratch.rest, words)
            rest = scratch.rest
        list_rows(rest, words, rows)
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
