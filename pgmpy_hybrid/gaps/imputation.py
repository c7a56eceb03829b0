"""Fill in missing values by stochastic EM: fit tables to the filled data, redraw each hole, and repeat.

Scoring each family on its own complete rows fails, because families are then compared on different rows.
"""

from __future__ import annotations

import math

import numpy as np

from ..graph.dag import Parents
from ..kernels.gibbs import Network, resample
from ..runtime.workers import Workers
from ..scores.probabilities import Smoothing, choose_smoothing
from ..statistics.counts import family_counts
from ..statistics.keys import content_keys, frequency_ranks
from ..statistics.table import Table, build_table, new_codes

MAX_SPLIT_ROWS = 1_000_000
_BLOCK_CELLS = 1 << 16
_MAX_SWEEPS = 15


class Imputer:
    """Holds a copy of a table in which every hole has a value. It starts with draws from each variable's margin."""

    def __init__(self, table: Table, workers: Workers) -> None:
        self._workers, self._states = workers, table.states[:-1]
        self._random = np.random.default_rng(0)
        rows, self._frequencies = _single_rows(table)
        # Draws follow the states by frequency, and the rows by content, so the data's encoding does not matter.
        ranks, keys = frequency_ranks(table), content_keys(table, workers)
        self._by_frequency = [rank[:-1].argsort() for rank in ranks]
        by_content = np.argsort(keys[rows], kind="stable")
        rows, self._frequencies = rows[by_content], self._frequencies[by_content]
        self.rows = rows  # each filled row's place in `table`
        self._codes = new_codes(table.variables, len(rows))
        for v, rank in enumerate(ranks):
            self._codes[v] = rank[table.column(v)[rows]]
        step, self._blocks = max(64, _BLOCK_CELLS // table.variables), []
        for start in range(0, len(rows), step):
            holes = np.argwhere(self._codes[:-1, start : start + step] == self._states[:, None])
            self._blocks.append((holes + np.array([0, start])).astype(np.uint32, order="C"))
        margins = [table.state_totals(v)[order] for v, order in enumerate(self._by_frequency)]
        self.least_known = min(margin.sum() for margin in margins) / table.sample_size  # a share of the rows
        # EM closes in on the answer by the share that is known, each sweep.
        self.sweeps = min(_MAX_SWEEPS, math.ceil(2.5 / self.least_known) + 2)
        self._draw([()] * table.variables, [margin / margin.sum() for margin in margins])

    def table(self) -> Table:
        """The filled rows, with states numbered by frequency. The table is valid until the next sweep."""
        return build_table(self._codes, self._states, self._states, self._frequencies, self._workers)

    def sweep(self, parents: Parents, times: int) -> list[np.ndarray]:
        """Fit and redraw `times` times. Return the mean of the counts that were fitted, in the data's own states."""
        table = self.table()
        smoothing: list[Smoothing] = []
        sums = [np.zeros(())] * len(parents)
        for _ in range(times):
            # Only the codes are read here, and those are redrawn in place.
            counts = self._workers.map(
                lambda v: family_counts(table, v, parents[v]), range(len(parents)), (table.rows > 50_000) * 1.0
            )
            sums = [total + found for total, found in zip(sums, counts, strict=True)]
            smoothing = smoothing or choose_smoothing(counts)
            self._draw(parents, [how.table(found) for how, found in zip(smoothing, counts, strict=True)])
        places = [order.argsort() for order in self._by_frequency]
        return [sums[v][np.ix_(*(places[u] for u in (*members, v)))] / times for v, members in enumerate(parents)]

    def _draw(self, parents: Parents, tables: list[np.ndarray]) -> None:
        members = np.array([u for v, found in enumerate(parents) for u in (*found, v)])
        sizes = [len(found) + 1 for found in parents]
        by_member = np.argsort(members, kind="stable")
        network = Network(
            states=self._states,
            probabilities=np.concatenate([table.ravel() for table in tables]),
            table_starts=np.cumsum([0, *(table.size for table in tables)]),
            member_starts=np.cumsum([0, *sizes]),
            members=members,
            strides=np.array([math.prod(table.shape[axis + 1 :]) for table in tables for axis in range(table.ndim)]),
            family_starts=members[by_member].searchsorted(np.arange(len(parents) + 1)),
            families=np.repeat(np.arange(len(parents)), sizes)[by_member],
        )
        seeds, widest = self._random.integers(2**63, size=len(self._blocks)).tolist(), int(self._states.max())

        def draw_block(i: int) -> None:
            resample(network, self._codes, self._blocks[i], seeds[i], np.empty(widest))

        self._workers.map(draw_block, range(len(self._blocks)), sum(map(len, self._blocks)) * 5e-8)


def _single_rows(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Split rows into copies of weight 1 at most: one draw for a heavy row would look like strong evidence.

    Weights that add up to more than MAX_SPLIT_ROWS, and to more than there are rows, are scaled down to that.
    """
    weights = table.frequencies
    if weights is None:
        return np.arange(table.rows), np.ones(table.rows)
    weights = weights * min(1.0, max(MAX_SPLIT_ROWS, table.rows) / table.sample_size)
    copies = np.ceil(weights).astype(np.int64)
    return np.arange(table.rows).repeat(copies), (weights / copies).repeat(copies)
