"""Fill in missing values by stochastic EM: fit tables to the filled data, redraw each hole, and repeat.

Scoring each family on its own complete rows fails, because families are then compared on different rows.
"""

from __future__ import annotations

import math
from collections import defaultdict
from threading import get_ident

import numpy as np

from ..graph.dag import Parents
from ..graph.layout import layout_of
from ..kernels.gibbs import DrawScratch, resample
from ..kernels.inference_types import Layout
from ..runtime.workers import Workers
from ..scores.probabilities import choose_smoothing
from ..statistics.counts import family_counts
from ..statistics.keys import content_keys, frequency_ranks
from ..statistics.table import Table, build_table, new_codes, reweighted, take_rows

MAX_SPLIT_ROWS = 1_000_000
_BLOCK_CELLS = 1 << 16
_MAX_SWEEPS = 15


class Imputer:
    """Holds a copy of a table in which every hole has a value. It starts with draws from each variable's margin."""

    def __init__(self, table: Table, workers: Workers) -> None:
        self._known, self._workers, self._states = table, workers, table.states[:-1]
        self._random = np.random.default_rng(0)
        self.parents: Parents = [()] * table.variables  # the graph of the last sweep
        rows, frequencies = np.arange(table.rows), np.ones(table.rows)
        if (weights := table.frequencies) is not None:
            rows, frequencies = split_rows(weights * split_scale(table))
        # Draws follow the states by frequency, and the rows by content, so the data's encoding does not matter.
        ranks, keys = frequency_ranks(table), content_keys(table, workers)[rows]
        self._by_frequency = [rank[:-1].argsort() for rank in ranks]
        by_content = np.lexsort((frequencies, keys))
        self.rows = rows[by_content]  # each filled row's place in `table`
        self._frequencies = frequencies[by_content]
        self.sample_size = float(self._frequencies.sum())  # of the filled rows
        self._codes = new_codes(table.variables, len(rows))
        workers.map(
            lambda v: ranks[v].take(table.column(v).take(self.rows), out=self._codes[v], mode="clip"),
            range(table.variables),
            self._codes.size * 2e-9,
        )
        step = max(64, _BLOCK_CELLS // table.variables)
        self._blocks = workers.map(
            lambda start: self._open_holes(start, start + step), range(0, len(rows), step), self._codes.size * 2e-9
        )
        margins = [table.state_totals(v)[order] for v, order in enumerate(self._by_frequency)]
        self.least_known = min(margin.sum() for margin in margins) / table.sample_size  # a share of the rows
        # EM closes in on the answer by the share that is known, each sweep.
        self.sweeps = min(_MAX_SWEEPS, math.ceil(2.5 / self.least_known) + 2)
        alone = layout_of(self.parents, self._states.tolist())
        self._draw(alone, [margin / margin.sum() for margin in margins], np.empty(0, np.int64))

    def table(self) -> Table:
        """The filled rows, with states numbered by frequency. The table is valid until the next sweep."""
        return build_table(self._codes, self._states, self._states, self._frequencies, self._workers)

    def known_sample(self, step: int) -> Table:
        """Every `step`-th row in the order of their content, with its holes."""
        rows = take_rows(self._known, self.rows[::step], self._workers)
        return reweighted(rows, self._frequencies[::step], self._workers)

    def sweep(self, parents: Parents, times: int) -> list[np.ndarray]:
        """Fit and redraw `times` times. Return the mean of the counts that were fitted, in the data's own states."""
        self.parents = parents
        table, layout = self.table(), layout_of(parents, self._states.tolist())
        first = self._workers.map(
            lambda v: family_counts(table, v, parents[v]), range(len(parents)), (table.rows > 50_000) * 1.0
        )
        smoothing, flat = choose_smoothing(first), np.concatenate([found.ravel() for found in first])
        pieces = np.split(flat, layout.table_starts[1:-1])
        counts = [piece.reshape(found.shape) for piece, found in zip(pieces, first, strict=True)]  # views of `flat`
        sums = np.zeros_like(flat)
        for _ in range(times):
            sums += flat
            tables = [how.table(found) for how, found in zip(smoothing, counts, strict=True)]
            flat += self._draw(layout, tables, table.weights) * table.unit
        flat[:] = sums / times
        places = [order.argsort() for order in self._by_frequency]
        return [counts[v][np.ix_(*(places[u] for u in (*members, v)))] for v, members in enumerate(parents)]

    def _open_holes(self, start: int, stop: int) -> np.ndarray:
        """`[hole]`: the variable and the row, for those in a block of rows. Each gets the first state for now."""
        block = self._codes[:-1, start:stop]
        missing = block == self._states[:, None].astype(np.uint16)
        block *= ~missing
        variables, rows = np.divmod(np.flatnonzero(missing).astype(np.uint32), np.uint32(missing.shape[1]))
        return np.column_stack([variables, rows + np.uint32(start)])

    def _draw(self, layout: Layout, tables: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
        """Redraw every hole. Return what that adds to the count of each cell, in units."""
        probabilities, widest = np.concatenate([table.ravel() for table in tables]), int(self._states.max())
        seeds = self._random.integers(2**63, size=len(self._blocks)).tolist()
        by_thread: dict[int, DrawScratch] = defaultdict(
            lambda: DrawScratch(
                np.empty(widest), np.empty(len(layout.members), np.int64), np.zeros(len(probabilities), np.int64)
            )
        )

        def draw_block(i: int) -> None:
            resample(layout, probabilities, self._codes, weights, self._blocks[i], seeds[i], by_thread[get_ident()])

        self._workers.map(draw_block, range(len(self._blocks)), sum(map(len, self._blocks)) * 2e-8)
        return np.asarray(sum(scratch.changes for scratch in by_thread.values()))


def split_scale(table: Table) -> float:
    """Weights that add up to more than MAX_SPLIT_ROWS, and to more than there are rows, are scaled down to that."""
    return min(1.0, max(MAX_SPLIT_ROWS, table.rows) / table.sample_size)


def split_rows(weights: np.ndarray, most_copies: float = math.inf) -> tuple[np.ndarray, np.ndarray]:
    """Each copy's row, and its weight of 1 at most: one draw for a heavy row would look like strong evidence."""
    copies = np.minimum(np.ceil(weights), most_copies).astype(np.int64)
    return np.arange(len(weights)).repeat(copies), (weights / copies).repeat(copies)
