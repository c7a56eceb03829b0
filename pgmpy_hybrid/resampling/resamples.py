"""Draw a resample of the rows, as a frame that any learner can fit."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..measurements.forms import prepare
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..tree.repeats import row_worth

# An ordinary bootstrap sample holds this share, 1 - 1/e, of the distinct rows. Its repeats are left out: they look like
# evidence of dependence, and measured many times more false edges.
KEPT_SHARE = 0.632


@dataclass(frozen=True)
class Rows:
    """A data set without its frame and its index for counting, which another process would not use."""

    labels: list[Hashable]
    states: list[list[Hashable]]
    codes: np.ndarray  # [variable, row]
    weights: np.ndarray  # [row]
    are_respondents: bool  # a row is then one observation, whatever its weight
    worth: float = 1.0  # the share of an independent observation that a row is: 1/2 where every row is there twice
    values: dict[int, np.ndarray] = field(default_factory=dict)  # these three are as in `Dataset`
    ignored: set[int] = field(default_factory=set)
    intervened: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, workers: Workers) -> Rows:
        table, worth = dataset.table, 1.0
        if dataset.weight_kind is None:
            sample = prepare(table, dataset.values, None, workers, Progress())
            worth = row_worth(sample, None, workers)
        weights = np.ones(table.rows) if table.frequencies is None else table.frequencies
        counted = dataset.labels, dataset.states, table.codes[:-1], weights, dataset.weight_kind == "survey", worth
        return cls(*counted, dataset.values, dataset.ignored, dataset.intervened)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Each row's weight in a resample that keeps each observation with probability `KEPT_SHARE`."""
        copies = round(1 / self.worth)
        if self.are_respondents or (copies == 1 and (self.weights == 1).all()):
            drawn = self.weights * (random.random(len(self.weights)) < KEPT_SHARE)
        elif copies == 1:
            drawn = _thinned(self.weights, 1, random)
        else:  # the copies of an observation stay or go together, and equal rows are used up from the first on
            group, before = self._equal_rows
            drawn = np.clip(_thinned(np.bincount(group, self.weights), copies, random)[group] - before, 0, self.weights)
        kept = drawn > 0
        for v, (codes, states) in enumerate(zip(self.codes, self.states, strict=True)):
            known = ~np.isnan(self.values[v]) if v in self.values else codes < len(states)
            if not (kept & known).any():  # a wholly empty column could not have the arcs that are required of it
                row = random.choice(np.flatnonzero(known))
                drawn[row] = self.weights[row] if self.are_respondents else min(self.weights[row], 1)
                kept[row] = True
        return drawn

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """Measurements as floats, states as categories, whose text is not tidied again, and ignored columns empty."""
        columns = {}
        for v, dtype in enumerate(self._dtypes):
            if v in self.values:
                columns[v] = self.values[v][rows]
            else:
                gap = 0 if v in self.ignored else len(self.states[v])
                codes = self.codes[v].take(rows).astype(np.min_scalar_type(-1 - gap))
                np.putmask(codes, codes == gap, -1)
                columns[v] = pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        frame = pd.DataFrame(columns, copy=False)
        frame.columns = pd.Index(self.labels, tupleize_cols=False)
        return frame

    def masks(self, rows: np.ndarray) -> dict[Hashable, np.ndarray]:
        return {self.labels[v]: mask[rows] for v, mask in self.intervened.items()}

    @cached_property
    def _dtypes(self) -> list[pd.CategoricalDtype]:
        return [pd.CategoricalDtype(pd.Index(states, dtype=object, tupleize_cols=False)) for states in self.states]

    @cached_property
    def _equal_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group of equal rows, and the weight of those before it in the group."""
        group = np.unique(self.codes, axis=1, return_inverse=True)[1].ravel()
        for column in (*self.values.values(), *self.intervened.values()):
            levels = np.unique(column, return_inverse=True)[1]
            group = np.unique(group * len(group) + levels, return_inverse=True)[1]
        return group, pd.Series(self.weights).groupby(group).cumsum().to_numpy() - self.weights


def _thinned(counts: np.ndarray, unit: int, random: np.random.Generator) -> np.ndarray:
    """Keep or drop each whole `unit` of a count, and what is left over: 2.5 is two observations and a half."""
    units, rest = np.divmod(counts, unit)
    return unit * random.binomial(units.astype(np.int64), KEPT_SHARE) + rest * (random.random(len(rest)) < KEPT_SHARE)
