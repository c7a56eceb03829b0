"""Keep only the distinctions that matter to the class: merge thin ranges, and drop negligible effects."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from .rows import Rows, Variable
from .terms import Effects

# Both are log odds, shared out among the variables so that their squares add up. Each costs under 0.001 nats a row.
_RANGE_SPREAD, _NEGLIGIBLE = 0.3, 0.08
_WIDEST_SHARE = 0.08  # of the rows; a wider range would say little about a neighbour's gap


class Merger:
    """`groups[variable][state]` is its state in `rows`. Only the `measured` variables have any merged."""

    def __init__(self, thin: Rows, effects: Effects, measured: Collection[int]) -> None:
        self._thin, self._share = thin.variables, 1 / math.sqrt(max(len(thin.variables), 1))
        self.groups = [
            self._runs(v, effects) if v in measured else np.arange(own.states) for v, own in enumerate(thin.variables)
        ]
        variables, codes = list(thin.variables), thin.codes.copy()
        for v in measured:
            own, groups = variables[v], self.groups[v]
            variables[v] = Variable(np.bincount(groups, own.totals), self._means(v, np.asarray(own.positions), 0))
            codes[v] = np.append(groups, groups[-1] + 1)[codes[v]]
        self.rows = thin._replace(variables=variables, codes=codes)

    def effects(self, thin: Effects) -> Effects:
        merged: Effects = {(): thin[()].copy()}
        for members, effect in thin.items():
            if len(members) == 1 and self._thin[members[0]].strength(effect) < _NEGLIGIBLE * self._share:
                merged[()] += self._thin[members[0]].shares @ effect
            elif members:
                for axis, v in enumerate(members):
                    effect = self._means(v, effect, axis)
                merged[members] = effect
        return merged

    def _means(self, v: int, values: np.ndarray, axis: int) -> np.ndarray:
        """The mean of each group, along the variable's axis."""
        groups, totals = self.groups[v], self._thin[v].totals
        if groups[-1] == len(groups) - 1:
            return values
        weighted = values.swapaxes(axis, -1) * (totals / np.bincount(groups, totals)[groups])
        return np.add.reduceat(weighted, groups.searchsorted(np.unique(groups)), axis=-1).swapaxes(axis, -1)

    def _runs(self, v: int, effects: Effects) -> np.ndarray:
        """Each range joins the last, unless it differs too much from the first of that run, in any of its effects."""
        shares = self._thin[v].shares
        own = [effect.swapaxes(0, members.index(v)) for members, effect in effects.items() if v in members]
        profiles = np.hstack([np.zeros((len(shares), 1)), *(effect.reshape(len(shares), -1) for effect in own)])
        is_first, first = np.zeros(len(shares), bool), 0
        for state in range(1, len(shares)):
            differs = np.abs(profiles[state] - profiles[first]).max() > _RANGE_SPREAD * self._share
            if differs or shares[first : state + 1].sum() > _WIDEST_SHARE:
                is_first[state], first = True, state
        return is_first.cumsum()
