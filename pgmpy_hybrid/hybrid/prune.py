"""Stages 1 and 2: from the complete graph to a skeleton, by tests of conditional independence.

Tests run in waves, from small conditioning sets to large, so that one kernel call serves many edges. A wave's verdicts
are applied from the weakest edge up, and one only counts while its set is still among the pair's neighbours: of three
identical columns, each separates the other two, yet only one of the three edges may go.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..kernels.matrices import rank_neighbours
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.counting import padded

# A separator must say much about both ends, so small sets are drawn from the neighbours that say most.
SINGLE_WAVES = (1, 4, 16)
PAIR_WAVES = (2, 6)
_BATCH_EDGES = 1 << 14


class Verdicts(NamedTuple):
    """Arrays with an entry for each test."""

    independent: np.ndarray
    information: np.ndarray
    vacuous: np.ndarray  # the set fixes one end's value, so it would separate that end from anything


class IndependenceTest(Protocol):
    @property
    def information(self) -> np.ndarray:
        """The mutual information of every pair."""

    def marginal(self) -> tuple[np.ndarray, np.ndarray]:
        """Two matrices: the pairs that are independent outright, and those too sparse to test."""

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        """Test `x[i]` and `y[i]` given `given[i]`, which is padded with -1."""


@dataclass
class Skeleton:
    """The pruned graph. Pairs are keyed as (lower id, higher id)."""

    adjacent: np.ndarray
    strength: np.ndarray  # above the diagonal: the lowest information that any test found
    independent: np.ndarray  # the pairs whose separating set is empty
    separations: dict[tuple[int, int], tuple[int, ...]] = field(default_factory=dict)

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.divmod(np.flatnonzero(self.adjacent), len(self.adjacent))
        return x[x < y], y[x < y]

    def separating_set(self, a: int, b: int) -> tuple[int, ...] | None:
        """None for a pair that no test separated."""
        return () if self.independent[a, b] else self.separations.get((a, b) if a < b else (b, a))


# Given the edges' ends: which edge each test is for, in ascending order, and its conditioning set.
Wave = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def complete_graph(constraints: Constraints) -> np.ndarray:
    """Stage 1: every pair that prior knowledge allows in some direction."""
    return constraints.allowed | constraints.allowed.T


def prune(
    adjacent: np.ndarray,
    test: IndependenceTest,
    constraints: Constraints,
    max_cond_vars: int,
    workers: Workers,
    progress: Progress,
) -> Skeleton:
    """Stage 2: drop each edge whose ends some set of neighbours separates. Required edges stay."""
    independent, untested = test.marginal()
    for parent, child in arcs(constraints.required):
        independent[parent, child] = independent[child, parent] = False
        untested[parent, child] = untested[child, parent] = True
    skeleton = Skeleton(adjacent & ~independent, test.information.copy(), independent)
    waves = list(_waves(skeleton.adjacent, test.information, max_cond_vars, workers))
    for wave in waves:
        x, y = skeleton.edges()
        weakest_first = np.argsort(test.information[x, y], kind="stable")
        weakest_first = weakest_first[~untested[x, y][weakest_first]]
        for start in range(0, len(weakest_first), _BATCH_EDGES):
            batch = weakest_first[start : start + _BATCH_EDGES]
            edges, given = wave(x[batch], y[batch])
            if len(edges):
                _apply(skeleton, test, x[batch[edges]], y[batch[edges]], given)
            progress.advance(len(batch) / len(weakest_first) / len(waves))
    return skeleton


def _apply(skeleton: Skeleton, test: IndependenceTest, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> None:
    verdicts = test.conditional(x, y, given)
    np.minimum.at(skeleton.strength, (x, y), verdicts.information)
    adjacent, found = skeleton.adjacent.data, verdicts.independent  # a memoryview reads single cells quickest
    for a, b, members, vacuous in zip(
        *(array[found].tolist() for array in (x, y, given, verdicts.vacuous)), strict=True
    ):
        if adjacent[a, b]:
            separator, reaches_a, reaches_b = tuple([z for z in members if z >= 0]), False, False
            for z in separator:
                near_a, near_b = bool(adjacent[a, z]), bool(adjacent[b, z])
                if not (near_a or near_b):
                    break
                reaches_a, reaches_b = reaches_a or near_a, reaches_b or near_b
            else:
                if not vacuous or (reaches_a and reaches_b):
                    adjacent[a, b] = adjacent[b, a] = False
                    skeleton.separations[a, b] = separator


def _waves(adjacent: np.ndarray, information: np.ndarray, max_cond_vars: int, workers: Workers) -> Iterator[Wave]:
    def small_sets(size: int, among: int, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranked, step = np.full((len(x), among), -1), 1 + (1 << 20) // len(adjacent)

        def rank(start: int) -> None:
            part = slice(start, start + step)
            rank_neighbours(adjacent, information, x[part], y[part], np.empty(among), ranked[part])

        workers.map(rank, range(0, len(x), step), seconds=len(x) * len(adjacent) * 1e-9)
        sets = ranked[:, list(combinations(range(among), size))]
        possible = sets[:, :, -1] >= 0
        return np.nonzero(possible)[0], sets[possible]

    def neighbourhoods(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        degrees = adjacent.sum(axis=1)
        usable = np.flatnonzero((degrees > 3) & (degrees <= max_cond_vars + 2)).tolist()
        neighbours = {v: np.flatnonzero(adjacent[v]).tolist() for v in usable}
        edges, sets = [], []
        for edge, (a, b) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
            sides = [[z for z in neighbours[v] if z != other] for v, other in ((a, b), (b, a)) if v in neighbours]
            all_but_one = [members for side in sides for members in combinations(side, len(side) - 1)]
            for members in (*all_but_one, *sides):
                if 2 < len(members) <= max_cond_vars:
                    edges.append(edge)
                    sets.append(members)
        return np.array(edges, np.int64), padded(sets)

    if max_cond_vars >= 1:
        yield from (partial(small_sets, 1, among) for among in SINGLE_WAVES)
    if max_cond_vars >= 2:
        yield from (partial(small_sets, 2, among) for among in PAIR_WAVES)
    if max_cond_vars >= 3:
        yield neighbourhoods
