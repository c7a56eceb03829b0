"""Anneal orders over the options (simulated annealing: Kirkpatrick, Gelatt and Vecchi 1983).

This lays the options out as `kernels/orders.py` reads them, and shares the runs out.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ..kernels.options import list_options
from ..kernels.orders import Chain, Lists, anneal, link_neighbours
from ..runtime.workers import Workers
from .options import Options

SWEEPS = 12  # of cooling. Many short, hot runs measured better than a few long ones
# Starting temperatures, in nats a row, since an arc's worth grows with the rows. Runs take them in turn: the hottest
# can turn strong arcs round, and the coolest keeps them while it mends weak ones.
HEATS = (0.1, 0.01, 0.03)
COLD = 1.5  # nats; below this, little moves
QUENCH = (0.3, 0.05, 1e-6)  # last sweeps, which settle near-ties
_MOVES_A_CALL = 1 << 15  # compiled code ignores Ctrl-C
_LINK_SECONDS = 3e-8  # what a sweep takes for each end of each arc


@lru_cache(maxsize=8)
def cooling_schedules(runs: int, rows: float) -> np.ndarray:
    """`[run, sweep]`: temperatures that fall geometrically."""
    hot = np.maximum(rows * np.resize(HEATS, runs), 2 * COLD)[:, None]
    return np.hstack([hot * (COLD / hot) ** np.linspace(0, 1, SWEEPS), np.tile(QUENCH, (runs, 1))])


class Annealer:
    """The annealer's view of the options as they are now. It moves only the variables that `moving` lists."""

    def __init__(self, options: Options, moving: np.ndarray) -> None:
        self._size = size = len(options.candidates)
        self._moving = moving
        families, ranked = options.families, options.ranked()
        room = len(ranked) + size
        starts, masks, self._numbers = np.empty(size + 1, np.int64), np.empty(room, np.uint64), np.empty(room, np.int64)
        list_options(options.notes, ranked, families.children[ranked], starts, masks, self._numbers)
        masks, self._numbers = masks[: starts[-1]], self._numbers[: starts[-1]]  # [entry]: its family

        # Only the arcs that occur in some listed set matter to the order.
        used = np.bitwise_or.reduceat(masks, starts[:-1])
        self._links = np.zeros((2 * int(np.bitwise_count(used).sum()), 3), np.uint64)
        self.lists = Lists(starts, masks, families.scores[self._numbers], np.zeros((size, 2), np.int64))
        link_neighbours(options.candidates, used, self.lists.link_rows, self._links)
        self._visits = np.zeros(len(masks), np.int64)

    def run(self, order: list[int], schedules: np.ndarray, random: np.random.Generator, workers: Workers) -> np.ndarray:
        """Anneal the order once through each row of temperatures. Return each run's family for every variable."""
        runs, size, moving = len(schedules), self._size, self._moving
        places, visits = np.empty((runs, size)), np.zeros((runs, len(self._numbers)), np.int64)
        places[:, order] = np.arange(size) / size
        chosen = np.empty((runs, size), np.uint64)
        chains = [
            Chain(places[i], chosen[i], visits[i], self._links.copy(), np.empty(size), np.empty((4, size), np.uint64))
            for i in range(runs)
        ]
        step = max(1, _MOVES_A_CALL // size)
        for start in range(0, schedules.shape[1], step):
            part = schedules[:, start : start + step]
            calls = list(zip(chains, part, random.random((*part.shape, len(moving))), strict=True))
            seconds = part.size * len(self._links) * len(moving) / size * _LINK_SECONDS
            workers.map(lambda call: anneal(self.lists, moving, *call), calls, seconds)
        self._visits += visits.sum(axis=0)
        return np.asarray(self._numbers[chosen])

    def visited(self) -> tuple[np.ndarray, np.ndarray]:
        """The families that the moves of all runs weighed, and how often."""
        self._visits[self.lists.starts[1:] - 1] = 0  # the barriers
        entries = self._visits.nonzero()[0]
        return self._numbers[entries], self._visits[entries].astype(float)
