"""Anneal orders over the scored families (simulated annealing: Kirkpatrick, Gelatt and Vecchi 1983).

This lays the families out as `kernels/orders.py` reads them, and shares the runs out.
"""

from __future__ import annotations

from functools import lru_cache, partial

import numpy as np

from ..kernels.orders import NEIGHBOUR, OWN_BIT, THEIR_BIT, Chain, Lists, anneal
from ..runtime.workers import Workers
from .families import BITS, Families

SWEEPS = 12  # of cooling. Many short, hot runs measured better than a few long ones
# Starting temperatures, in nats a row, since an arc's worth grows with the rows. Runs take them in turn: the hottest
# can turn strong arcs round, and the coolest keeps them while it mends weak ones.
HEATS = (0.1, 0.03, 0.01)
COLD = 1.5  # nats; below this, little moves
QUENCH = (0.3, 0.05, 1e-6)  # last sweeps, which settle near-ties
_MOVES_A_CALL = 1 << 15  # compiled code ignores Ctrl-C
_LINK_SECONDS = 4e-8  # what a sweep takes for each neighbour of each variable


@lru_cache(maxsize=8)
def cooling_schedules(runs: int, rows: float) -> np.ndarray:
    """`[run, sweep]`: temperatures that fall geometrically."""
    hot = np.maximum(rows * np.resize(HEATS, runs), 2 * COLD)[:, None]
    return np.hstack([hot * (COLD / hot) ** np.linspace(0, 1, SWEEPS), np.tile(QUENCH, (runs, 1))])


class Annealer:
    """The annealer's view of the families as they are now."""

    def __init__(self, families: Families) -> None:
        self._size = len(families.candidates)
        self._ids, starts = _ranked_lists(families)  # [entry]: its family, or -1 for the barrier that ends a list
        self._owners = np.repeat(np.arange(self._size), np.diff(starts))  # [entry]: whose list it is in
        masks = np.where(self._ids >= 0, families.masks[self._ids], np.uint64(0))
        scores = np.where(self._ids >= 0, families.scores[self._ids], -np.inf)

        # Only the arcs that occur in some listed set matter to the order.
        used = np.bitwise_or.reduceat(masks, starts[:-1])
        children, slots = np.nonzero(used[:, None] & BITS)
        self._arcs = families.candidates[children, slots], children, BITS[slots]
        self._links, link_starts = _links(*self._arcs, self._size)
        self._lists = Lists(starts, masks, scores, link_starts)

    def run(
        self, order: list[int], schedules: np.ndarray, random: np.random.Generator, workers: Workers
    ) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """Anneal the order once through each row of temperatures.

        Return each run's family for every variable, then the families that moves weighed, and how often.
        """
        first = self._chain(order)
        chains = [Chain(*(array.copy() for array in first)) for _ in schedules]
        step = max(1, _MOVES_A_CALL // self._size)
        for start in range(0, schedules.shape[1], step):
            part = schedules[:, start : start + step]
            draws = random.random((*part.shape, self._size))
            calls = [partial(anneal, self._lists, *arguments) for arguments in zip(chains, part, draws, strict=True)]
            workers.map(lambda call: call(), calls, seconds=part.size * len(self._links) * _LINK_SECONDS)
        visits = np.sum([chain.visits for chain in chains], axis=0)
        visited = (visits > 0) & (self._ids >= 0)
        return [self._ids[chain.chosen] for chain in chains], self._ids[visited], visits[visited]

    def _chain(self, order: list[int]) -> Chain:
        lists, size = self._lists, self._size
        places = np.empty(size)
        places[order] = np.arange(size) / size
        parents, children, bits = self._arcs
        before = np.zeros(size, np.uint64)
        np.add.at(before, children, bits * (places[parents] < places[children]))
        fitting = np.flatnonzero(lists.masks & ~before[self._owners] == 0)
        first_fitting = fitting[fitting.searchsorted(lists.starts[:-1])]
        return Chain(
            places=places,
            before=before,
            chosen=first_fitting.astype(np.uint64),
            links=self._links,
            visits=np.zeros(len(lists.masks), np.int64),
            gaps=np.empty(size),
            options=np.empty((size, 3), np.uint64),
        )


def _ranked_lists(families: Families) -> tuple[np.ndarray, np.ndarray]:
    """Each variable's useful families, best first and followed by -1, end to end; and where each list starts."""
    ranked, variables = families.ranked(), np.arange(len(families.candidates) + 1)
    bounds = families.children[ranked].searchsorted(variables)
    return np.insert(ranked, bounds[1:], -1), bounds + variables


def _links(parents: np.ndarray, children: np.ndarray, bits: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`Chain.links` and `Lists.link_starts` for these arcs. An arc links both its ends, and its reverse shares that."""
    at_child, at_parent = children * size + parents, parents * size + children  # variable * size + neighbour
    keys = np.union1d(at_child, at_parent)
    links = np.zeros((len(keys), 3), np.uint64)
    links[:, NEIGHBOUR] = keys % size
    links[keys.searchsorted(at_child), OWN_BIT] = bits
    links[keys.searchsorted(at_parent), THEIR_BIT] = bits
    return links, keys.searchsorted(np.arange(size + 1) * size)
