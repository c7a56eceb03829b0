"""Decide how many ranges each measurement can have, so that tables stay small and inference exact."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import networkx as nx

from ..graph.dag import Parents

MAX_MEASURED_CELLS = 1 << 22  # of a table that holds measurements, at two ranges each: 32 MB, and 80 MB in a file
# (Cells, ranges): a table is brought within so many cells, as far as that leaves each measurement so many ranges.
_FAMILY_LIMITS = (1 << 17, 8), (1 << 19, 5), (1 << 20, 2)
_CLIQUE_LIMITS = (1 << 18, 8), (1 << 20, 5), (1 << 21, 4)
_EXACT_CELLS = 1 << 23  # a larger clique is sampled anyway, so its ranges may as well stay


def range_counts(parents: Parents, wanted: Sequence[int], needed: Mapping[int, int]) -> list[int]:
    """Each variable's states. `needed` has the measurements, with how many of their ranges tell about neighbours."""
    counts = list(wanted)

    def shrink(members: Collection[int], cells: int, fewest: int) -> None:
        while math.prod(counts[v] for v in members) > cells:
            if not (spare := [v for v in members if v in needed and counts[v] > fewest]):
                return
            counts[max(spare, key=lambda v: (counts[v] - min(needed[v], counts[v]) / 2, v))] -= 1

    families = [(*own, v) for v, own in enumerate(parents)]
    for limit in _FAMILY_LIMITS:
        for family in families:
            shrink(family, *limit)
    moral = nx.Graph(pair for family in families for pair in combinations(family, 2))
    cliques = sorted(nx.approximation.treewidth_min_degree(moral)[1], key=len, reverse=True)
    fewest = _CLIQUE_LIMITS[-1][1]
    if all(math.prod(min(counts[v], fewest) if v in needed else counts[v] for v in c) <= _EXACT_CELLS for c in cliques):
        for limit in _CLIQUE_LIMITS:
            for clique in cliques:
                shrink(clique, *limit)
    return counts
