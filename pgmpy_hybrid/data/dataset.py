"""A user's table, encoded once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import choice, listing
from ..runtime.workers import Workers
from ..statistics.table import Table, build_table, new_codes
from .columns import Column, ColumnError, declared_states, encode, encoding_seconds, in_order, refusal
from .frames import as_frame, column_arrays
from .layout import check_edge_rows, check_layout
from .schema import Schema
from .screening import FEW_STATES, check_discrete, warn_of_guesses
from .weights import (
    WEIGHT_COLUMN,
    WEIGHT_KINDS,
    check_not_shares,
    check_plausible,
    check_total,
    effective_weights,
    look_like_counts,
    read_weights,
)

# Bitsets count repeated rows sooner than a pass counts weighted ones, up to about this many repeats of each.
_MAX_MEAN_REPEATS = 8
_MAX_REPEATED_CELLS = 5e7  # 100 MB


class Dataset:
    """`table` holds the rows that have a weight and some value. Its variable i is `labels[i]`, with `states[i]`.

    `states` are the declared ones or else those that occur. `categories` also keeps a categorical's unused ones.
    `weight_kind` is "survey" for survey weights, which the table holds scaled to their effective sample size. It is
    "counts" only where the caller said so, and otherwise None.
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
        self.labels = _variables(self.frame, only)
        self.ids = {label: v for v, label in enumerate(self.labels)}
        self.weight_kind = None if weight_kind is None else choice("weight_kind", weight_kind, WEIGHT_KINDS)
        given_weights = read_weights(self.frame, sample_weight)
        declared = declared_states(state_names, self.labels)

        arrays, weights = _weighted_rows(list(column_arrays(self.frame, self.labels).values()), given_weights)
        codes, columns, problems = _encode_columns(arrays, declared, workers)
        codes, weights = _without_empty_rows(codes, columns, weights)
        self.states = [column.states for column in columns]
        self.categories = [column.categories for column in columns]
        weights = self._frequencies(weights)

        if screen:
            problems = self._screen(arrays, declared, columns, codes, weights) | problems
        if problems:
            raise refusal({self.labels[v]: problems[v] for v in sorted(problems)})
        if screen and given_weights is not None and weights is not None and weight_kind is None:
            check_guess = check_not_shares if self.weight_kind == "survey" else check_plausible
            check_guess(given_weights, self.frame, self.ids)
        if screen:
            warn_of_guesses(dict(zip(self.labels, columns, strict=True)))
        self.values: dict[int, np.ndarray] = {}
        self.table = _indexed(codes, columns, weights, workers)

    @cached_property
    def schema(self) -> Schema:
        """Encodes other rows as `table` encodes these."""
        return Schema(self.labels, self.states)

    @cached_property
    def label_ranks(self) -> np.ndarray:
        return np.argsort([self.ids[label] for label in in_order(self.labels)])

    def id_of(self, label: Any, argument: str) -> int:
        if not pd.api.types.is_hashable(label) or label not in self.ids:
            raise ValueError(f"{argument} must be one of the columns {listing(self.labels)}; got {label!r}.")
        return self.ids[label]

    def _frequencies(self, weights: np.ndarray | None) -> np.ndarray | None:
        """How many observations each row is worth, or None for one each. This settles `weight_kind`."""
        if weights is None:
            return None
        if self.weight_kind == "counts" or (self.weight_kind is None and look_like_counts(weights)):
            check_total(weights)
            return weights
        if weights.min() == weights.max():
            return None
        self.weight_kind = "survey"
        return effective_weights(weights)

    def _screen(
        self,
        arrays: list[Any],
        declared: list[Any],
        columns: list[Column],
        codes: np.ndarray,
        weights: np.ndarray | None,
    ) -> dict[int, ColumnError]:
        """Refuse a misread file. Returns the columns that are empty, or are identifiers or measurements."""
        categorical = [isinstance(array, pd.Categorical) for array in arrays]
        if not any(declared):
            check_layout(self.frame, self.labels, columns, codes)
            if not all(categorical):
                check_edge_rows(columns, codes)
        problems = {}
        for v, states in enumerate(self.states):
            try:
                if not states or (declared[v] and codes[v].min() == len(states)):
                    raise ColumnError("is wholly empty. Drop it")
                if len(states) > FEW_STATES and not declared[v]:
                    observations = self._observations(codes[v] < len(states), len(states), weights)
                    check_discrete(states, observations, categorical[v])
            except ColumnError as problem:
                problems[v] = problem
        return problems

    def _observations(self, known: np.ndarray, states: int, weights: np.ndarray | None) -> float:
        """How often a column was observed. Weights on its rows do not make an identifier any less of one."""
        rows = int(known.sum())
        if weights is None or self.weight_kind == "survey":
            return rows
        has_a_row_each = states > 0.9 * rows and self.weight_kind is None
        if len(self.labels) > 1 and (has_a_row_each or weights.min() == weights.max()):
            return rows
        return max(rows, float(weights[known].sum()))


def _variables(frame: pd.DataFrame, only: Iterable[Hashable] | None) -> list[Hashable]:
    labels = [label for label in frame.columns.tolist() if label != WEIGHT_COLUMN]
    if only is not None:
        only, present = list(only), set(labels)
        if absent := [label for label in only if label not in present]:
            raise ValueError(f"data has no column for {listing(absent)}. Its columns are {listing(labels)}.")
        labels = only
    if not labels:
        raise ValueError(f"data has no columns to use as variables; {WEIGHT_COLUMN!r} is not one.")
    return labels


def _weighted_rows(arrays: list[Any], weights: np.ndarray | None) -> tuple[list[Any], np.ndarray | None]:
    """Drop the rows of weight zero, before their values can become states."""
    if weights is None or weights.all():
        return arrays, weights
    kept = weights > 0
    return [array[kept] for array in arrays], weights[kept]


def _encode_columns(
    arrays: list[Any], declared: list[Any], workers: Workers
) -> tuple[np.ndarray, list[Column], dict[int, ColumnError]]:
    """The codes, what each column holds, and the problems of those that cannot be encoded, which become constants."""
    codes, problems = new_codes(len(arrays), len(arrays[0])), {}

    def encode_column(v: int) -> Column:
        try:
            return encode(arrays[v], declared[v], codes[v])
        except ColumnError as problem:
            problems[v], codes[v] = problem, 0
            return Column([None], [None], has_gaps=False)

    return codes, workers.map(encode_column, range(len(arrays)), encoding_seconds(codes)), problems


def _without_empty_rows(
    codes: np.ndarray, columns: list[Column], weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Drop the rows with no known value. `codes` keeps its memory, and `columns` learns which gaps remain."""
    if not all(column.has_gaps for column in columns):
        return codes, weights
    kept = np.zeros(codes.shape[1], bool)
    for own, column in zip(codes, columns, strict=False):
        kept |= own < len(column.states)
    if kept.all() or not kept.any():
        return codes, weights
    rows = int(kept.sum())
    packed = codes.reshape(-1)[: len(codes) * rows].reshape(len(codes), rows)
    for v, own in enumerate(codes):
        packed[v] = own[kept]
    for v, column in enumerate(columns):
        columns[v] = column._replace(has_gaps=bool(packed[v].max() == len(column.states)))
    return packed, None if weights is None else weights[kept]


def _indexed(codes: np.ndarray, columns: list[Column], weights: np.ndarray | None, workers: Workers) -> Table:
    """The table that the kernels count. Small whole weights become repeated rows."""
    most_rows = min(_MAX_MEAN_REPEATS * codes.shape[1], _MAX_REPEATED_CELLS / len(codes))
    if weights is not None and weights.sum() <= most_rows and look_like_counts(weights):
        codes, weights = codes.repeat(weights.astype(np.intp), axis=1), None
    states = np.array([len(column.states) for column in columns])
    return build_table(codes, states, states + [column.has_gaps for column in columns], weights, workers)
