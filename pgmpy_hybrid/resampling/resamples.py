"""Draw a resample of the rows, as a frame that any learner can fit."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.dataset import Dataset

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

    @classmethod
    def of(cls, dataset: Dataset) -> Rows:
        table = dataset.table
        weights = np.ones(table.rows) if table.frequencies is None else table.frequencies
        return cls(dataset.labels, dataset.states, table.codes[:-1], weights, dataset.weight_kind == "survey")

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Each row's weight in a resample that keeps each observation with probability `KEPT_SHARE`."""
        # A count of 2.5 is two observations and a half, each of which is kept or not.
        parts, whole = (self.weights, 0 * self.weights) if self.are_respondents else np.modf(self.weights)
        drawn = random.binomial(whole.astype(np.int64), KEPT_SHARE) + parts * (random.random(len(parts)) < KEPT_SHARE)
        for codes, states in zip(self.codes, self.states, strict=True):
            known = codes < len(states)
            if not drawn.any(where=known):  # a wholly empty column would be refused
                row = random.choice(np.flatnonzero(known))
                drawn[row] = 1 if whole[row] else parts[row]
        return drawn

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows in categorical columns, whose text is not tidied again."""
        columns = {}
        for v, dtype in enumerate(self._dtypes):
            codes = self.codes[v, rows].astype(np.int32)
            codes[codes == len(self.states[v])] = -1
            columns[v] = pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        frame = pd.DataFrame(columns, copy=False)
        frame.columns = pd.Index(self.labels, tupleize_cols=False)
        return frame

    @cached_property
    def _dtypes(self) -> list[pd.CategoricalDtype]:
        return [pd.CategoricalDtype(pd.Index(states, dtype=object, tupleize_cols=False)) for states in self.states]
