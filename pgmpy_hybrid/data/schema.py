"""The states of each variable: fitted once, and applied to any rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..runtime.workers import Workers
from .columns import ColumnError, StateIndex, encoding_seconds, refusal
from .frames import as_frame, column_arrays
from .ranges import Ranges


class Encoded(NamedTuple):
    codes: np.ndarray  # uint16 [variable, row]; the number of the variable's states where its value is not known
    unseen: dict[Hashable, list[Hashable]]  # for each column that has any, its values that are neither states nor gaps


class Schema:
    """Variable i is `labels[i]`, and its code c stands for `states[i][c]`. `ids` gives each label's i.

    `ranges` holds the measurements, by label. Their states are their ranges' names, whatever `states` says.
    """

    def __init__(
        self,
        labels: Iterable[Hashable],
        states: Iterable[Iterable[Hashable]],
        ranges: Mapping[Hashable, Ranges] | None = None,
    ) -> None:
        self.labels = list(labels)
        self.ranges = dict(ranges or {})
        self.states: list[list[Hashable]] = [
            list(self.ranges[label].names if label in self.ranges else own)
            for label, own in zip(self.labels, states, strict=True)
        ]
        self.ids = {label: v for v, label in enumerate(self.labels)}
        self._indexes = {
            label: self.ranges.get(label) or StateIndex(own)
            for label, own in zip(self.labels, self.states, strict=True)
        }

    def code_of(self, label: Hashable, value: Any) -> int | None:
        """The code of one value, read as a cell would be. None for a gap, or for a value that is no state."""
        return self._indexes[label].code_of(value) if pd.api.types.is_hashable(value) else None

    def encode(self, data: Any, workers: Workers) -> Encoded:
        """Every row of `data`, in order. Gaps, unseen values and absent columns are unknown; others are ignored."""
        frame = as_frame(data, may_be_empty=True)
        columns = column_arrays(frame, [label for label in frame.columns.tolist() if label in self.ids])
        codes = np.empty((len(self.labels), len(frame)), np.uint16)

        def encode_column(label: Hashable) -> list[Hashable]:
            v = self.ids[label]
            if label not in columns or not len(frame):
                codes[v] = len(self.states[v])
                return []
            try:
                return self._indexes[label].encode(columns[label], codes[v])
            except ColumnError as problem:
                raise refusal({label: problem}) from problem

        unseen = workers.map(encode_column, self.labels, encoding_seconds(codes))
        return Encoded(codes, {label: values for label, values in zip(self.labels, unseen, strict=True) if values})
