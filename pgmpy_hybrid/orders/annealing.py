"""Anneal orders over the scored families, and keep the best of each region of the graph."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..graph.dag import Parents, ancestors_first
from ..kernels.orders import Chain, Lists, anneal
from ..runtime.workers import Workers
from .families import BITS, Families

_MOVES_A_CALL = 1 << 15  # compiled code ignores Ctrl-C


class Annealer:
    """The annealer's view of the families as they are now."""

    def __init__(self, families: Families) -> None:
        size = len(families.candidates)
        ranked = families.ranked()
        children = families.children[ranked]
        self._ranked, self._entries = ranked, np.arange(len(ranked)) + children  # a barrier follows each list
        starts = children.searchsorted(np.arange(size + 1)) + np.arange(size + 1)
        self._ids = np.full(starts[-1], -1)
        self._ids[self._entries] = ranked
        masks, scores = np.zeros(starts[-1], np.uint64), np.full(starts[-1], -np.inf)
        masks[self._entries], scores[self._entries] = families.masks[ranked], families.scores[ranked]
        self._owners = np.repeat(np.arange(size), starts[1:] - starts[:-1])

        # Two variables are neighbours where one is in a listed set of the other.
        child, slot = np.nonzero(np.bitwise_or.reduceat(masks, starts[:-1])[:, None] & BITS)
        parent = families.candidates[child, slot]
        pairs, link = np.unique(np.concatenate([child * size + parent, parent * size + child]), return_inverse=True)
        self._links = np.zeros((len(pairs), 3), np.uint64)
        self._links[:, 0] = pairs % size
        self._links[link[: len(child)], 1] = self._links[link[len(child) :], 2] = BITS[slot]
        self._arcs = parent, child, BITS[slot]
        self._lists = Lists(starts, masks, scores, pairs.searchsorted(np.arange(size + 1) * size))

    def run(
        self, order: list[int], schedules: list[np.ndarray], random: np.random.Generator, workers: Workers
    ) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """Anneal the order once through each schedule of temperatures. The schedules are equally long.

        Return each run's family for every variable, then the families that moves weighed, and how often.
        """
        first, size = self._chain(order), len(order)
        chains = [Chain(*(array.copy() for array in first)) for _ in schedules]
        step = max(1, _MOVES_A_CALL // size)
        for start in range(0, len(schedules[0]), step):
            parts = [schedule[start : start + step] for schedule in schedules]
            calls = [
                partial(anneal, self._lists, chain, part, random.random((len(part), size)))
                for chain, part in zip(chains, parts, strict=True)
            ]
            workers.map(lambda call: call(), calls, seconds=len(calls) * len(parts[0]) * len(self._links) * 4e-8)
        visits = np.sum([chain.visits for chain in chains], axis=0)[self._entries]
        return [self._ids[chain.chosen] for chain in chains], self._ranked[visits > 0], visits[visits > 0]

    def _chain(self, order: list[int]) -> Chain:
        lists, size = self._lists, len(order)
        places = np.empty(size)
        places[order] = np.arange(size) / size
        parent, child, bit = self._arcs
        before = np.zeros(size, np.uint64)
        np.add.at(before, child, bit * (places[parent] < places[child]))
        fitting = np.flatnonzero(lists.masks & ~before[self._owners] == 0)
        chosen = fitting[fitting.searchsorted(lists.starts[:-1])].astype(np.uint64)
        visits, gaps, options = np.zeros(len(lists.masks), np.int64), np.empty(size), np.empty((size, 3), np.uint64)
        return Chain(places, before, chosen, self._links, visits, gaps, options)


def adopt_better_regions(
    best: np.ndarray, parents: Parents, other: np.ndarray, families: Families, least: float
) -> float:
    """Copy into `best` and `parents` each region where `other` gains over `least`, and return the total gain.

    A region is a set of changed families tied together by arcs that turned round. A large graph is never at its best
    everywhere at once, so whole graphs would rarely win.
    """
    changed = np.flatnonzero(best != other)
    gains = dict(zip(changed.tolist(), (families.scores[other] - families.scores[best])[changed].tolist(), strict=True))
    if max(gains.values(), default=0) <= least:
        return 0.0
    new = {v: families.parents(family) for v, family in zip(gains, other[changed].tolist(), strict=True)}
    regions = {v: [v] for v in new}

    def join(a: int, b: int) -> None:
        small, large = sorted((regions[a], regions[b]), key=len)
        if small is not large:
            large += small
            regions.update(dict.fromkeys(small, large))

    for v, members in new.items():
        for parent in members:
            if parent in new and v in parents[parent]:
                join(v, parent)
    total = 0.0
    for v in sorted(new, key=lambda v: -gains[v]):
        while v in regions and regions[v][0] in new and (gain := sum(gains[u] for u in regions[v])) > least:
            region, trial = regions[v], list(parents)
            for u in region:
                trial[u] = new[u]
            cycle = ancestors_first(trial, region)[1]
            if not cycle:
                parents[:], best[region], total = trial, other[region], total + gain
                for u in region:
                    del regions[u]
                break
            # `other` is acyclic, so the cycle has an arc that it lacks. That arc's child must change too.
            blockers = [
                u for u, p in zip(cycle, cycle[1:] + cycle[:1], strict=True) if u in regions and p not in new[u]
            ]
            join(v, max(blockers, key=lambda u: sum(gains[w] for w in regions[u])))
    return total
