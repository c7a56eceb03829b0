"""Stages 1 and 2: from the complete graph to a skeleton, by tests of conditional independence.

Dropping an edge once some set of neighbours separates its ends is the first half of the PC algorithm (Spirtes, Glymour
and Scheines 2000). PC tries every set. Trying only a few, of the neighbours that say most about both ends, is our own.

Tests run in waves, from small conditioning sets to large, so that one kernel call serves many edges. A wave's verdicts
are applied from the weakest edge up, and one only counts while its set is still among the pair's neighbours: of three
identical columns, each separates the other two, yet only one of the three edges may go.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..graph.skeleton import Skeleton
from ..kernels.neighbours import drop_separated, rank_neighbours
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.independence import IndependenceTest


class Wave(NamedTuple):
    """An edge's neighbours are ranked by how much they say about both its ends."""

    singles: int  # this many of the first are each tried alone
    paired: int  # every pair of this many is tried
    neighbourhoods: bool = False  # each end's other neighbours are tried, less one and all together


# The first removes most edges, so the wider ones are left with few. On tables, twice the sets gave no better graphs.
WAVES = (Wave(1, 0), Wave(8, 2), Wave(0, 4, neighbourhoods=True))
CHEAP_WAVES = (Wave(1, 0), Wave(16, 2), Wave(0, 6, neighbourhoods=True))  # for regressions they did, at little cost
_FEW_EDGES = 50  # the first wave would cost them more than it saves the second, which tries its sets too
_BATCH_EDGES = 1 << 14  # tested at a time, which bounds the memory
_RANKED_CELLS = 1 << 20  # read by one call that ranks neighbours, about a millisecond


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
    information = np.ascontiguousarray(test.information)
    skeleton = Skeleton(np.ascontiguousarray(adjacent & ~independent), information.copy(), independent)
    edges = np.array(skeleton.edges(among=~untested))
    edges = edges[:, information[edges[0], edges[1]].argsort(kind="stable")]
    waves: Sequence[Wave] = CHEAP_WAVES if test.is_cheap else WAVES
    if edges.shape[1] <= _FEW_EDGES:
        waves = waves[1:]
    for wave in waves if max_cond_vars else ():
        edges = edges[:, skeleton.adjacent[edges[0], edges[1]]]
        for start in range(0, edges.shape[1], _BATCH_EDGES):
            x, y = edges[:, start : start + _BATCH_EDGES].copy()
            tested, given = _small_sets(skeleton.adjacent, information, x, y, wave, max_cond_vars, workers)
            if wave.neighbourhoods and max_cond_vars > 2:
                tested, given = _with_neighbourhoods(skeleton.adjacent, x, y, max_cond_vars, tested, given)
            if len(tested):
                _drop_separated(skeleton, test, x[tested], y[tested], given)
            progress.advance(len(x) / edges.shape[1] / len(waves))
    return skeleton


def _drop_separated(
    skeleton: Skeleton, test: IndependenceTest, x: np.ndarray, y: np.ndarray, given: np.ndarray
) -> None:
    passed, information, vacuous = test.conditional(x, y, given)
    np.minimum.at(skeleton.strength.reshape(-1), x * len(skeleton.strength) + y, information)
    skeleton.strength[y, x] = skeleton.strength[x, y]
    drop_separated(skeleton.adjacent, x, y, given, vacuous, passed)
    skeleton.note_separators(x[passed], y[passed], given[passed])


def _small_sets(
    adjacent: np.ndarray,
    information: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    wave: Wave,
    max_cond_vars: int,
    workers: Workers,
) -> tuple[np.ndarray, np.ndarray]:
    """The edge that each test is for, in ascending order, and its conditioning set."""
    among, step = max(wave.singles, wave.paired), 1 + _RANKED_CELLS // len(adjacent)
    ranked = np.empty((len(x), among + 1), np.int64)

    def rank(start: int) -> None:
        part = slice(start, start + step)
        rank_neighbours(adjacent, information, x[part], y[part], np.empty(among + 2), ranked[part])

    workers.map(rank, range(0, len(x), step), seconds=len(x) * len(adjacent) * 1e-9)
    ranked[:, -1] = -1  # the padding
    ranks, last_ranks = _ranks_of_sets(wave.singles, wave.paired if max_cond_vars > 1 else 0)
    tested, sets = (ranked[:, last_ranks] >= 0).nonzero()
    return tested, ranked[tested[:, None], ranks[sets]]


@lru_cache
def _ranks_of_sets(singles: int, paired: int) -> tuple[np.ndarray, np.ndarray]:
    """`[set, member]`, padded with -1, and the last rank in each set."""
    ranks = np.array([*((rank, -1) for rank in range(singles)), *combinations(range(paired), 2)], np.int64)
    ranks = ranks.reshape(-1, 2)[:, : 2 if paired else 1]
    return ranks, ranks.max(axis=1)


def _with_neighbourhoods(
    adjacent: np.ndarray, x: np.ndarray, y: np.ndarray, max_cond_vars: int, tested: np.ndarray, given: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add to the tests each end's other neighbours less one, then all of them, where that is more than a pair."""
    others = adjacent.sum(axis=1) - 1
    usable = ((others > 2) & (others - 1 <= max_cond_vars)).nonzero()[0].tolist()
    neighbours = {v: adjacent[v].nonzero()[0].tolist() for v in usable}
    width, found = max([2, *(min(len(near) - 1, max_cond_vars) for near in neighbours.values())]), []
    for edge, (a, b) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
        for end, other in (a, b), (b, a):
            if end in neighbours:
                side = [z for z in neighbours[end] if z != other]
                for size in range(max(len(side) - 1, 3), min(len(side), max_cond_vars) + 1):
                    found += [(edge, *members, *[-1] * (width - size)) for members in combinations(side, size)]
    if not found:
        return tested, given
    tests = np.full((len(tested) + len(found), 1 + width), -1)
    tests[: len(tested), 0], tests[: len(tested), 1:3], tests[len(tested) :] = tested, given, found
    tests = tests[tests[:, 0].argsort(kind="stable")]
    return tests[:, 0], tests[:, 1:].copy()
