"""The training rows, as integer codes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..network.tables import row_keys


class Variable(NamedTuple):
    """A column that the class is predicted from. Its states may be the ranges of a measurement."""

    totals: np.ndarray  # [state]: the observations of it
    positions: np.ndarray | None = None  # [state]: the mean value, rising; None if the states have no order
    may_be_labels: bool = False  # each state is a single number, which could be a district's as well as an amount

    @property
    def states(self) -> int:
        return len(self.totals)

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.totals / self.totals.sum())

    @property
    def quantiles(self) -> np.ndarray:
        """`[state]`: the share of the observations below its middle."""
        return np.asarray(self.shares.cumsum() - self.shares / 2)

    def strength(self, effect: np.ndarray) -> float:
        """The standard deviation of `effect[state, class]` as log odds, for the class that it moves most."""
        odds = effect - effect.mean(axis=1, keepdims=True)
        return 2 * float(np.sqrt(self.shares @ (odds - self.shares @ odds) ** 2).max())

    def groups(self, most: int) -> np.ndarray:
        """`[state]`: its group, of at most so many. Neighbours go together or, with no order, the rarest states."""
        if self.states <= most:
            return np.arange(self.states)
        if self.positions is None:
            return np.minimum(np.argsort(-self.totals, kind="stable").argsort(), most - 1)
        return np.unique((self.quantiles * most).astype(int).clip(max=most - 1), return_inverse=True)[1]


class Rows(NamedTuple):
    variables: list[Variable]
    codes: np.ndarray  # uint16 [variable, row]; the number of its states for a gap
    classes: np.ndarray  # [row]
    weights: np.ndarray  # [row]: the observations that it stands for

    @property
    def class_totals(self) -> np.ndarray:
        return np.bincount(self.classes, self.weights)

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    def merged(self) -> Rows:
        """Each distinct row once, in an order that their values decide. So a weight is the same as repeats."""
        keys = row_keys(np.vstack([self.codes, self.classes.astype(np.uint16)]))
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        codes = np.ascontiguousarray(self.codes[:, first])
        return Rows(self.variables, codes, self.classes[first], np.bincount(copies, self.weights))

    def cells(self, members: tuple[int, ...]) -> np.ndarray:
        """`[row]`: its cell in the table of these variables, in which each axis ends with a place for gaps."""
        cells = np.zeros(len(self.classes), np.int32)
        for v in members:
            cells = cells * (self.variables[v].states + 1) + self.codes[v]
        return cells
