"""Stages 7 and 8: add the arcs that pruning lost, and delete those that it kept in vain."""

from __future__ import annotations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, Parents, without_parent
from ..scores.base import Score
from ..statistics.counting import padded, requests

_BATCH_FAMILIES = 1 << 19


class ArcGains:
    """What adding or deleting one arc would gain. Only families that have changed are scored again."""

    def __init__(self, score: Score, constraints: Constraints) -> None:
        self.score, self.constraints = score, constraints
        size = constraints.size
        self._additions = np.empty((size, size))
        self._added_to: list[tuple[int, ...] | None] = [None] * size
        self._deletions: dict[tuple[int, tuple[int, ...]], tuple[float, int]] = {}

    def additions(self, parents: Parents) -> np.ndarray:
        """`[child, new parent]`, whether or not the arc would close a cycle; -inf where the constraints bar it."""
        constraints, size = self.constraints, self.constraints.size
        stale = [v for v in range(size) if self._added_to[v] != parents[v]]
        step = max(1, _BATCH_FAMILIES // size)
        for start in range(0, len(stale), step):
            children = np.array(stale[start : start + step])
            bases = padded([parents[v] for v in stale[start : start + step]])
            wanted = np.empty((len(children), size + 1), bool)  # the last column is the family as it is
            wanted[:, :-1] = constraints.permits_extras(children, bases, np.arange(size))
            wanted[np.arange(len(children))[:, None], bases] = False
            wanted[:, -1] = True
            owners, extras = np.nonzero(wanted)
            values = np.full(wanted.shape, -np.inf)
            values[wanted] = self.score.extended(requests(children, bases, extras, owners))
            self._additions[children] = values[:, :-1] - values[:, -1:]
        self._added_to = list(parents)
        return self._additions

    def best_deletions(self, parents: Parents) -> list[tuple[float, int]]:
        """For each child, the most that deleting an arc gains, and that arc's parent."""
        stale = {
            (v, members): [p for p in members if p not in self.constraints.required[v]]
            for v, members in enumerate(parents)
            if (v, members) not in self._deletions
        }
        families = [
            (v, without_parent(members, p)) for (v, members), free in stale.items() if free for p in (-1, *free)
        ]
        values = iter(self.score.families(*zip(*families, strict=True)).tolist() if families else ())
        for family, free in stale.items():
            whole = next(values) if free else 0.0
            self._deletions[family] = max(((next(values) - whole, p) for p in free), default=(-np.inf, -1))
        return [self._deletions[family] for family in enumerate(parents)]


def add_missing_arcs(parents: Parents, gains: ArcGains) -> Parents:
    """Stage 7: give each variable the new parent that shortens the description most, if it closes no cycle."""
    table = gains.additions(parents)
    children, extras = np.nonzero(table > gains.score.tolerance)
    best_first = np.argsort(-table[children, extras], kind="stable")
    dag, served = GrowingDag(parents), set()
    for child, parent in zip(children[best_first].tolist(), extras[best_first].tolist(), strict=True):
        if child not in served and not dag.leads_to(child, parent):
            dag.add(parent, child)
            served.add(child)
    return dag.parents


def delete_redundant_arcs(parents: Parents, gains: ArcGains) -> Parents:
    """Stage 8: delete arcs, the most wasteful of each family first, while that shortens the description."""
    while True:
        fewer = [
            without_parent(members, parent) if gain > gains.score.tolerance else members
            for members, (gain, parent) in zip(parents, gains.best_deletions(parents), strict=True)
        ]
        if fewer == parents:
            return parents
        parents = fewer


def repair(parents: Parents, gains: ArcGains) -> Parents:
    """Stages 8 and 7 in turn, until neither changes anything."""
    while (better := add_missing_arcs(delete_redundant_arcs(parents, gains), gains)) != parents:
        parents = better
    return parents
