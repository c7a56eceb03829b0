"""A user's table, encoded once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import listing
from ..runtime.workers import Workers
from ..statistics.table import Table, build_table, new_codes
from .columns import ColumnError, declared_states, encode, in_order, recode
from .frames import as_frame
from .screening import FEW_STATES, check_discrete, check_layout, warn_of_slips
from .weights import WEIGHT_COLUMN, row_weights


class Dataset:
    """`table` holds the rows that have a weight and some value. Its variable i is `labels[i]`, with `states[i]`.

    `states` are the declared ones or else those that occur. `categories` also keeps a categorical's unused ones.
    `only` picks columns. `screen=False` is for rows that are scored and not learned from, which may be few or empty.
    """

    def __init__(
        self,
        data: Any,
        workers: Workers,
        state_names: Any = None,
        sample_weight: Any = None,
        weight_kind: str | None = None,
        *,
        only: Iterable[Hashable] | None = None,
        screen: bool = True,
    ) -> None:
        self.frame = as_frame(data)
        weights = row_weights(self.frame, sample_weight, weight_kind)
        columns = {label: series.array for label, series in self.frame.items() if label != WEIGHT_COLUMN}
        if only is not None:
            if absent := [label for label in only if label not in columns]:
                raise ValueError(f"data has no column for {listing(absent)}. Its columns are {listing(columns)}.")
            columns = {label: columns[label] for label in only}
        if not columns:
            raise ValueError(f"data has no columns to use as variables; {WEIGHT_COLUMN!r} is not one.")
        self.labels = list(columns)
        self.ids = {label: place for place, label in enumerate(self.labels)}
        arrays, declared = list(columns.values()), declared_states(state_names, self.labels)
        if weights is not None and not weights.all():
            arrays, weights = [array[weights > 0] for array in arrays], weights[weights > 0]
        self._problems: dict[int, ColumnError] = {}
        codes = new_codes(len(arrays), len(arrays[0]))
        self.states = self._encode(arrays, codes, workers)
        categorical = [isinstance(array, pd.Categorical) for array in arrays]
        self.categories = [given or states for given, states in zip(declared, self.states, strict=True)]
        codes, weights = _expanded(codes, weights)
        self.table = self._index(codes, weights, workers)
        if screen and not any(declared):
            check_layout(self.labels, self.states, self.table)
        settled = self._settle_states(declared, categorical, screen)
        if self._problems:
            lines = [f"- {self.labels[v]!r} {self._problems[v]}." for v in sorted(self._problems)]
            raise ValueError("\n".join(["These columns cannot be used as they are:", *lines]))
        if settled != self.states:
            codes = self.table.codes
            for v, (old, new) in enumerate(zip(self.states, settled, strict=True)):
                if old != new:
                    recode(codes[v], old, new, codes[v])
                    self.categories[v] = self.categories[v] if categorical[v] else new
            self.states, weights = settled, self.table.frequencies
            del self.table  # its bitsets need not live beside the new ones
            self.table = self._index(codes, weights, workers)
        if screen:
            warn_of_slips(self.labels, self.states)

    def id_of(self, label: Any, argument: str) -> int:
        if not pd.api.types.is_hashable(label) or label not in self.ids:
            raise ValueError(f"{argument} must be one of the columns {listing(self.labels)}; got {label!r}.")
        return self.ids[label]

    @cached_property
    def label_ranks(self) -> np.ndarray:
        return np.argsort([self.ids[label] for label in in_order(self.labels)])

    def _encode(self, arrays: list[Any], codes: np.ndarray, workers: Workers) -> list[list[Hashable]]:
        def encode_column(v: int) -> list[Hashable]:
            try:
                return encode(arrays[v], codes[v])
            except ColumnError as problem:
                self._problems[v], codes[v] = problem, 0
                return [None]

        # Short columns are mostly Python's work, which threads cannot share.
        return workers.map(encode_column, range(len(arrays)), seconds=codes.size * 1e-9 * (codes.shape[1] > 50_000))

    def _index(self, codes: np.ndarray, weights: np.ndarray | None, workers: Workers) -> Table:
        """Drop wholly empty rows, and give missing values the code after a variable's last state."""
        states = np.array([len(found) for found in self.states])
        gaps = _highest_codes(codes, workers) >= states
        if gaps.all():
            empty = np.ones(codes.shape[1], bool)
            for column, count in zip(codes, states, strict=False):
                empty &= column >= count
            if empty.any() and not empty.all():
                return self._index(_keep_rows(codes, ~empty), None if weights is None else weights[~empty], workers)
        for v in np.flatnonzero(gaps):
            np.minimum(codes[v], int(states[v]), out=codes[v])
        return build_table(codes, states, states + gaps, weights, workers)

    def _settle_states(self, declared: list[Any], categorical: list[bool], screen: bool) -> list[list[Hashable]]:
        """Each column's final states. A column that must be refused goes into `_problems`."""
        table, settled = self.table, []
        row_counts, starts = table.row_counts.tolist(), table.first_state.tolist()
        for v, states in enumerate(self.states):
            counts = row_counts[starts[v] : starts[v] + len(states)]
            used = states if all(counts) else [state for state, count in zip(states, counts, strict=True) if count]
            settled.append(declared[v] or used)
            try:
                if screen and not used:
                    raise ColumnError("is wholly empty. Drop it")
                if declared[v] is not None:
                    known = set(declared[v])
                    if strange := [state for state in used if state not in known]:
                        raise ColumnError(f"has values that state_names lacks: {listing(strange)}. Declare them too")
                elif screen and len(used) > FEW_STATES:
                    observations = max(sum(counts), table.state_totals(v).sum())
                    check_discrete(used, observations, categorical[v])
            except ColumnError as problem:
                self._problems.setdefault(v, problem)
        return settled


def _expanded(codes: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Small whole weights become repeated rows, which bitsets count sooner than any weighted rows."""
    if weights is None or (weights % 1).any() or weights.mean() > 8 or weights.sum() * len(codes) > 5e7:
        return codes, weights
    return codes.repeat(weights.astype(np.intp), axis=1), None


def _highest_codes(codes: np.ndarray, workers: Workers) -> np.ndarray:
    step = 1 + (1 << 22) // codes.shape[1]
    parts = workers.map(lambda v: codes[v : v + step].max(axis=1), range(0, len(codes), step), codes.size * 1e-10)
    return np.concatenate(parts)[:-1]


def _keep_rows(codes: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """`codes[:, keep]`, in the same memory."""
    rows = int(keep.sum())
    kept = codes.reshape(-1)[: len(codes) * rows].reshape(len(codes), rows)
    for v, column in enumerate(codes):
        kept[v] = column[keep]
    return kept
