"""Stages 1 and 2: from the complete graph to a skeleton, by tests of conditional independence.

Dropping an edge once some set of neighbours separates its ends is the first half of the PC algorithm (Spirtes, Glymour
and Scheines 2000). PC tries every set. Trying only a few, of the neighbours that say most about both ends, is our own.

Tests run in waves, from small conditioning sets to large, so that one kernel call serves many edges. A wave's verdicts
are applied from the weakest edge up, and one only counts while its set is still among the pair's neighbours: of three
identical columns, each separates the other two, yet only one of the three edges may go.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..kernels.matrices import rank_neighbours
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.independence import IndependenceTest, Verdicts
from ..statistics.counting import padded

# Each wave draws its sets from this many of the neighbours that say most. The first removes most edges, so the wider
# ones are left with few.
SINGLE_WAVES = (1, 4, 16)
PAIR_WAVES = (2, 6)
_BATCH_EDGES = 1 << 14  # tested at a time, which bounds the memory
_RANKED_CELLS = 1 << 20  # read by one call that ranks neighbours, about a millisecond


@dataclass
class Skeleton:
    """The pruned graph. Pairs are keyed as (lower id, higher id)."""

    adjacent: np.ndarray  # bool [variable, variable]
    strength: np.ndarray  # the same shape; above the diagonal, the lowest information that any test found
    independent: np.ndarray  # likewise: the pairs whose separating set is empty
    separations: dict[tuple[int, int], tuple[int, ...]] = field(default_factory=dict)

    def edges(self, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's lower and higher end. `among` is a symmetric matrix of the pairs to list."""
        adjacent = self.adjacent if among is None else self.adjacent & among
        x, y = np.divmod(np.flatnonzero(adjacent), len(adjacent))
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
        x, y = skeleton.edges(among=~untested)
        weakest_first = np.argsort(test.information[x, y], kind="stable")
        for start in range(0, len(weakest_first), _BATCH_EDGES):
            batch = weakest_first[start : start + _BATCH_EDGES]
            edges, given = wave(x[batch], y[batch])
            if len(edges):
                tests = x[batch[edges]], y[batch[edges]], given
                _drop_separated(skeleton, *tests, test.conditional(*tests))
            progress.advance(len(batch) / len(weakest_first) / len(waves))
    return skeleton


def _drop_separated(skeleton: Skeleton, x: np.ndarray, y: np.ndarray, given: np.ndarray, verdicts: Verdicts) -> None:
    np.minimum.at(skeleton.strength, (x, y), verdicts.information)
    adjacent = skeleton.adjacent.data  # a memoryview reads single cells quickest
    passed = (array[verdicts.independent].tolist() for array in (x, y, given, verdicts.vacuous))
    for a, b, members, vacuous in zip(*passed, strict=True):
        if adjacent[a, b]:
            separator = tuple([z for z in members if z >= 0])
            if _still_separates(adjacent, a, b, separator, vacuous):
                adjacent[a, b] = adjacent[b, a] = False
                skeleton.separations[a, b] = separator


def _still_separates(adjacent: memoryview, a: int, b: int, separator: tuple[int, ...], vacuous: bool) -> bool:
    """Each member must still be a neighbour. A set that would separate anything must also still link the two ends."""
    for z in separator:
        if not (adjacent[a, z] or adjacent[b, z]):
            return False
    return not vacuous or all(any(adjacent[end, z] for z in separator) for end in (a, b))


def _waves(adjacent: np.ndarray, information: np.ndarray, max_cond_vars: int, workers: Workers) -> Iterator[Wave]:
    """Each wave reads `adjacent` as it is when its turn comes."""
    for size, widths in ((1, SINGLE_WAVES), (2, PAIR_WAVES)):
        if size <= max_cond_vars:
            for among in widths:
                yield partial(_small_sets, adjacent, information, workers, size, among)
                if among >= len(adjacent) - 2:  # a wider wave would only repeat this one
                    break
    if max_cond_vars >= 3:
        yield partial(_neighbourhoods, adjacent, max_cond_vars)


def _small_sets(
    adjacent: np.ndarray, information: np.ndarray, workers: Workers, size: int, among: int, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every set of `size` from the `among` neighbours that say most about both ends."""
    ranked, step = np.full((len(x), among), -1), 1 + _RANKED_CELLS // len(adjacent)

    def rank(start: int) -> None:
        part = slice(start, start + step)
        rank_neighbours(adjacent, information, x[part], y[part], np.empty(among), ranked[part])

    workers.map(rank, range(0, len(x), step), seconds=len(x) * len(adjacent) * 1e-9)
    sets = ranked[:, list(combinations(range(among), size))]  # [edge, set, member]
    complete = sets[:, :, -1] >= 0
    return np.nonzero(complete)[0], sets[complete]


def _neighbourhoods(
    adjacent: np.ndarray, max_cond_vars: int, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each end's other neighbours less one, then all of them, where that is more than a pair."""
    others = adjacent.sum(axis=1) - 1
    usable = np.flatnonzero((others > 2) & (others - 1 <= max_cond_vars)).tolist()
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
