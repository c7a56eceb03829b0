"""Turn log odds into the tables of a tree-augmented network that has exactly those odds.

Multiplying a joint distribution by any function of the other variables leaves the class's posterior as it was. So the
odds are first normalised into tables, and iterative proportional fitting then brings each variable, and each pair that
an arc joins, to its distribution in the data. That is what makes it sensible to sum out a gap. Last, a little of
that fit is given up, so that the class has its shares in the data.
"""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.special import logsumexp, xlogy

from .growth import MOST_PAIR_CELLS
from .rows import Rows
from .terms import Effects

Tables: TypeAlias = dict[int, np.ndarray]  # each variable's `[class, parent's state, state]`; a root has one such state

_BALANCING_STEPS, _SHARE_ERROR = 10, 0.005  # the error is relative
_LARGEST_MIX = 0.1  # in one step; beyond it, the means no longer predict the change
_SWEEPS = 40
_CLOSE_ENOUGH = 0.002  # total variation between a pair's distribution and its target
_PSEUDO_ROWS = 2.0  # are spread over each pair's table, as if the two were independent
_ARC_GROUPS, _ARC_ROWS = 4, 20_000  # a rough measure of dependence is enough to choose the arcs
_MOST_LINKED = 1000  # variables; any more depend on the class alone
_TINY = 1e-280


class TreeTables(NamedTuple):
    """A network on integer ids, whose last variable is the class."""

    parents: list[tuple[int, ...]]
    tables: list[np.ndarray]  # an axis for each parent, and then the child's


class Forest:
    """The arcs between the variables, and the distribution that each should have with its parent."""

    def __init__(self, rows: Rows, effects: Effects) -> None:
        # Trees grow from their first nodes. Rooted in a variable with an effect, fewer others need the class.
        graph = nx.empty_graph([*(v for members in effects for v in members), *range(len(rows.variables))])
        graph.add_weighted_edges_from(_dependences(rows))
        graph.add_edges_from((members for members in effects if len(members) == 2), weight=math.inf)
        trees = nx.maximum_spanning_tree(graph)
        self.parents: dict[int, int | None] = {}  # ancestors first
        self.tour: list[tuple[int, bool]] = []  # depth first: each variable on the way down, and on the way back
        for u, v, way in nx.dfs_labeled_edges(trees):
            if way != "nontree":
                self.parents.setdefault(v, None if u == v else u)
                self.tour.append((v, way == "forward"))
        self._class_shares = rows.class_totals / rows.size
        self.targets = {v: _target(rows, parent, v) for v, parent in self.parents.items()}  # [parent's state, state]

    def families(self, effects: Effects) -> TreeTables:
        unaffected = {v: (target / target.sum(axis=1, keepdims=True))[None] for v, target in self.targets.items()}
        prior, tables = self._multiplied(np.ones(len(self._class_shares)), unaffected, effects)
        for _ in range(_SWEEPS):
            prior, distance = self._sweep(prior, tables)
            if distance < _CLOSE_ENOUGH:
                break
        prior, tables = self._balanced(prior, tables, effects)
        # The class is a parent of each variable that has an effect, and of their ancestors.
        telling: set[int | None] = {v for members in effects for v in members}
        for v, parent in reversed(self.parents.items()):
            if v in telling:
                telling.add(parent)
        families, the_class = TreeTables([], []), len(tables)
        for v, parent in sorted(self.parents.items()):
            table = tables[v][:, 0] if parent is None else tables[v]
            others = () if parent is None else (parent,)
            families.parents.append((the_class, *others) if v in telling else others)
            families.tables.append(table if v in telling else table[prior.argmax()])
        return TreeTables([*families.parents, ()], [*families.tables, prior / prior.sum()])

    def _own_effect(self, v: int, effects: Effects) -> np.ndarray:
        """The part of the effects that belongs in this variable's table; it broadcasts to that."""
        parent, own = self.parents[v], np.zeros((len(effects[()]), 1, self.targets[v].shape[1]))
        if (v,) in effects:
            own = effects[v,].T[:, None]
        if parent is not None and (pair := (min(parent, v), max(parent, v))) in effects:
            own = own + effects[pair].transpose((2, 0, 1) if parent < v else (2, 1, 0))
        return own

    def _multiplied(self, prior: np.ndarray, old: Tables, effects: Effects) -> tuple[np.ndarray, Tables]:
        """The joint distribution times the exponential of the effects, as tables again.

        From the leaves up, each table hands what it had to be divided by to its parent.
        """
        class_logs, tables = np.log(prior) + effects[()], {}
        handed = {v: np.zeros((len(prior), target.shape[1])) for v, target in self.targets.items()}
        for v, parent in reversed(self.parents.items()):
            logs = np.log(old[v]) + self._own_effect(v, effects) + handed[v][:, None]
            top = logs.max(axis=2, keepdims=True)
            raised = np.exp(logs - top) + _TINY
            totals = raised.sum(axis=2, keepdims=True)
            tables[v], divisors = raised / totals, (top + np.log(totals))[..., 0]
            if parent is None:
                class_logs += divisors[:, 0]
            else:
                handed[parent] += divisors
        return np.exp(class_logs - logsumexp(class_logs)) + _TINY, tables

    def _sweep(self, prior: np.ndarray, tables: Tables) -> tuple[np.ndarray, float]:
        """Scale each family to its target. Returns the new prior, and the furthest that any family had been."""
        margins: dict[int | None, np.ndarray] = {None: prior[:, None]}  # [class, state], along the present path
        joints, distance = {}, 0.0
        for v, going_down in self.tour:
            parent = self.parents[v]
            if going_down:
                joint = tables[v] * margins[parent][..., None] + _TINY
                present = joint.sum(axis=0)
                distance = max(distance, np.abs(present - self.targets[v]).sum() / 2)
                joints[v] = joint * (self.targets[v] / present)
                margins[v] = joints[v].sum(axis=1)
            else:  # the descendants have moved this variable's margin since
                joint = joints.pop(v)
                joint *= (margins.pop(v) / joint.sum(axis=1))[:, None]
                margins[parent] = joint.sum(axis=2)
                tables[v] = joint / margins[parent][..., None]
        return margins[None][:, 0], distance

    def _balanced(self, prior: np.ndarray, tables: Tables, effects: Effects) -> tuple[np.ndarray, Tables]:
        """Bring the class to its shares in the data, from which it drifts where a forest misses some dependence.

        The log odds are functions of the other variables too, so Newton's method can mix a little of each class's in.
        """
        for _ in range(_BALANCING_STEPS):
            errors = np.log(self._class_shares / prior)
            if (error := np.abs(errors).max()) < _SHARE_ERROR:
                break
            means = self._mean_odds(tables, effects)
            mix = np.linalg.lstsq(means - prior @ means, errors - prior @ errors, rcond=1e-6)[0]
            mix *= min(1, _LARGEST_MIX / (np.abs(mix).max() + _TINY))
            tilt = {members: (effect @ mix)[..., None] for members, effect in effects.items()}
            new_prior, new_tables = self._multiplied(prior, tables, tilt)
            if np.abs(np.log(self._class_shares / new_prior)).max() >= error:
                break
            prior, tables = new_prior, new_tables
        return prior, tables

    def _mean_odds(self, tables: Tables, effects: Effects) -> np.ndarray:
        """`[class, class]`: within the first, the mean log odds of the second, less the constant."""
        classes = len(self._class_shares)
        margins: dict[int | None, np.ndarray] = {None: np.ones((classes, 1))}
        means = np.zeros((classes, classes))
        for v, parent in self.parents.items():
            joint, effect = tables[v] * margins[parent][..., None], self._own_effect(v, effects)
            margins[v] = joint.sum(axis=1)
            means += np.tensordot(joint if effect.shape[1] > 1 else margins[v][:, None], effect, ((1, 2), (1, 2)))
        return means


def _dependences(rows: Rows) -> list[tuple[int, int, float]]:
    """The best forest of pairs whose mutual information pays for a table, with their gains in nats."""
    linked = [v for v, variable in enumerate(rows.variables) if variable.states > 1][:_MOST_LINKED]
    if len(linked) < 2:
        return []
    part = slice(None, None, math.ceil(len(rows.weights) / _ARC_ROWS))
    marks = np.eye(_ARC_GROUPS + 1, _ARC_GROUPS, dtype=np.float32)  # a gap is in no group
    groups = [rows.variables[v].groups(_ARC_GROUPS) for v in linked]
    pairs = zip(linked, groups, strict=True)
    held = np.hstack([marks[np.append(own, _ARC_GROUPS)][rows.codes[v, part]] for v, own in pairs])
    held *= np.sqrt(rows.weights[part, None]).astype(np.float32)
    counts = (held.T @ held).reshape(len(linked), _ARC_GROUPS, len(linked), _ARC_GROUPS)
    freedoms, gains = np.array([own.max() for own in groups]), np.zeros((len(linked), len(linked)))
    for place, own in enumerate(counts):
        for sign, axes in ((1, ()), (-1, 0), (-1, 2), (1, (0, 2))):
            sums = own.sum(axis=axes, keepdims=True, dtype=float)
            gains[place] += sign * xlogy(sums, sums).sum(axis=(0, 2))
    gains -= np.outer(freedoms, freedoms) * math.log(max(rows.size, 2)) / 2 + 2 * math.log(len(linked))
    states = np.array([rows.variables[v].states for v in linked])
    gains[np.outer(states, states) > MOST_PAIR_CELLS] = 0
    best = sparse.csgraph.minimum_spanning_tree(-np.triu(gains.clip(min=0), 1)).tocoo()
    return [(linked[a], linked[b], -cost) for a, b, cost in zip(best.row, best.col, best.data, strict=True)]


def _target(rows: Rows, parent: int | None, v: int) -> np.ndarray:
    """`[parent's state, state]`: the pair's shares. Thin ranges depend on each other only through wider groups."""
    shares = _smoothed(rows.variables[v].totals)
    if parent is None:
        return shares[None]
    pair, parent_shares = [rows.variables[parent], rows.variables[v]], _smoothed(rows.variables[parent].totals)
    most = int(np.clip(math.sqrt(rows.size / 6), 3, 24))  # some six rows to a cell
    first, second = (own.groups(own.states if own.positions is None else most) for own in pair)
    shape = (pair[0].states + 1, pair[1].states + 1)
    counts = np.bincount(rows.cells((parent, v)), rows.weights, math.prod(shape)).reshape(shape)[:-1, :-1]
    cells = first[:, None] * (second.max() + 1) + second
    independent = np.outer(parent_shares, shares)
    ratios = np.bincount(cells.ravel(), counts.ravel()) / np.bincount(cells.ravel(), independent.ravel())
    target = independent * (ratios[cells] + _PSEUDO_ROWS * math.sqrt(len(ratios)))
    for _ in range(20):  # gaps and smoothing have moved the margins, on which all pairs must agree
        target *= shares / target.sum(axis=0)
        target *= (parent_shares / target.sum(axis=1))[:, None]
    return np.asarray(target)


def _smoothed(totals: np.ndarray) -> np.ndarray:
    return np.asarray((totals + 1 / len(totals)) / (totals.sum() + 1))
