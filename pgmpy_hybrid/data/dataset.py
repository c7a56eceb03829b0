"""A user's table, encoded once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import choice, listing
from ..runtime.workers import Workers
from ..statistics.table import build_table, new_codes
from .columns import Column, ColumnError, declared_states, encoding_seconds, in_order, refusal
from .frames import INTEGER_ARRAY, as_frame, as_list, column_arrays
from .guesses import warn_of_guesses
from .identifiers import Identifiers
from .interventions import read_interventions
from .kinds import EMPTY, ColumnReader, Reading, named_measurements, placeholder
from .layout import check_edge_rows, check_layout, check_repeated_header, check_sums
from .schema import Schema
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
    `values[i]` holds a measurement as floats on `scales[i]`, row for row with `table`, and NaN for a gap. `ignored` are
    the identifiers and empty columns. In `table`, both sorts are constant placeholders.
    `intervened[i]` marks the rows of `table` in which an experiment set the variable, if there are any.
    `guesses` is the text of the warning about how columns were read, if there was one. `only` picks columns.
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
        measurements: Iterable[Hashable] | None = None,
        interventions: Any = None,
    ) -> None:
        self.frame = as_frame(data)
        self.labels = variables_of(self.frame, only)
        self.weight_kind = None if weight_kind is None else choice("weight_kind", weight_kind, WEIGHT_KINDS)
        given_weights = read_weights(self.frame, sample_weight)
        declared = declared_states(state_names, self.labels)

        named = named_measurements(measurements, as_list(self.frame.columns), state_names)
        masks = read_interventions(self.frame, interventions)

        # Rows of weight zero go before their values can become states.
        weighted = slice(None) if given_weights is None or given_weights.all() else given_weights > 0
        arrays = list(column_arrays(self.frame, self.labels).values())
        if not isinstance(weighted, slice):
            arrays = [array[weighted] for array in arrays]
        weights = None if given_weights is None else given_weights[weighted]
        identifiers = Identifiers(arrays, weights if self._are_counts(weights) else None, self.weight_kind == "counts")
        reader = ColumnReader(named, INTEGER_ARRAY in self.frame.attrs, identifiers)
        codes, readings, problems = _read_columns(reader, self.labels, arrays, declared, workers)
        if not any(declared):
            self._check_layout(arrays, readings, codes, named)
        if problems:
            raise refusal({self.labels[v]: problems[v] for v in sorted(problems)})
        self._describe(readings)

        columns = [reading.column for reading in readings]
        kept = _rows_with_values(codes, readings)
        weights = self._frequencies(None if weights is None else weights[kept])
        if given_weights is not None and weights is not None and weight_kind is None:
            check_guess = check_not_shares if self.weight_kind == "survey" else check_plausible
            check_guess(given_weights, self.frame, {label for label, v in self.ids.items() if v not in self.ignored})
        self.guesses = warn_of_guesses(dict(zip(self.labels, readings, strict=True)))

        codes, repeated = _packed(codes, columns, kept), _repeated_rows(weights, len(codes))
        if not isinstance(repeated, slice):
            codes, weights = codes.take(repeated, axis=1), None
        states = np.array([len(column.states) for column in columns])
        self.table = build_table(codes, states, states + [column.has_gaps for column in columns], weights, workers)
        self.values = {v: own.measured.numbers[kept][repeated] for v, own in enumerate(readings) if own.measured}
        masks = {label: mask[weighted][kept][repeated] for label, mask in masks.items()}
        self.intervened = {
            v: masks[label]
            for label, v in self.ids.items()
            if v not in self.ignored and label in masks and masks[label].any()
        }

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

    def check_used(self, variables: Iterable[int], argument: str) -> None:
        """Refuse an argument that would give an ignored column an arc."""
        if ignored := [self.labels[v] for v in sorted(self.ignored.intersection(variables))]:
            raise ValueError(
                f"{argument} names {listing(ignored)}, but an identifier or an empty column has no arcs. Leave it out, "
                "or, if it holds data, name it in measurements or declare its states in state_names."
            )

    def _describe(self, readings: list[Reading]) -> None:
        """Note what each of `labels` holds."""
        if all(reading.ignored_as == EMPTY for reading in readings):
            raise ValueError(f"data has no values: {listing(self.labels)} are wholly empty.")
        self.ids = {label: v for v, label in enumerate(self.labels)}
        self.states = [reading.column.states for reading in readings]
        self.categories = [reading.column.categories for reading in readings]
        self.ignored = {v for v, reading in enumerate(readings) if reading.ignored_as}
        self.scales = {v: reading.measured.scale for v, reading in enumerate(readings) if reading.measured}

    def _are_counts(self, weights: np.ndarray | None) -> bool:
        if weights is None:
            return False
        return self.weight_kind == "counts" or (self.weight_kind is None and look_like_counts(weights))

    def _frequencies(self, weights: np.ndarray | None) -> np.ndarray | None:
        """How many observations each row is worth, or None for one each. This settles `weight_kind`."""
        if weights is None:
            return None
        if self._are_counts(weights):
            check_total(weights)
            return weights
        if weights.min() == weights.max():
            return None
        self.weight_kind = "survey"
        return effective_weights(weights)

    def _check_layout(self, arrays: list[Any], readings: list[Reading], codes: np.ndarray, named: set[Any]) -> None:
        """Refuse a misread file."""
        check_layout(self.frame, self.labels)
        discrete = [v for v, reading in enumerate(readings) if reading.has_states]
        columns, own_codes = [readings[v].column for v in discrete], [codes[v] for v in discrete]
        check_repeated_header([self.labels[v] for v in discrete], columns, own_codes)
        if not all(isinstance(arrays[v], pd.Categorical) or self.labels[v] in named for v in range(len(arrays))):
            check_edge_rows(arrays[0], columns, own_codes)
        pairs = zip(self.labels, readings, strict=True)
        check_sums({label: own.measured.numbers for label, own in pairs if own.measured and label not in named})


def variables_of(frame: pd.DataFrame, only: Iterable[Hashable] | None) -> list[Hashable]:
    labels = [label for label in as_list(frame.columns) if label != WEIGHT_COLUMN]
    if only is not None:
        only, present = list(only), set(labels)
        if absent := [label for label in only if label not in present]:
            raise ValueError(f"data has no column for {listing(absent)}. Its columns are {listing(labels)}.")
        labels = only
    if not labels:
        raise ValueError(f"data has no columns to use as variables; {WEIGHT_COLUMN!r} is not one.")
    return labels


def _read_columns(
    reader: ColumnReader, labels: list[Hashable], arrays: list[Any], declared: list[Any], workers: Workers
) -> tuple[np.ndarray, list[Reading], dict[int, ColumnError]]:
    """The codes, what each column holds, and the problems of those that cannot be read."""
    codes, problems = new_codes(len(arrays), len(arrays[0])), {}

    def read(v: int) -> Reading:
        try:
            return reader.read(labels[v], arrays[v], declared[v], codes[v])
        except ColumnError as problem:
            problems[v] = problem
            return Reading(placeholder(codes[v]), ignored_as=EMPTY)

    return codes, workers.map(read, range(len(arrays)), encoding_seconds(codes)), problems


def _rows_with_values(codes: np.ndarray, readings: list[Reading]) -> np.ndarray | slice:
    """A mask of the rows in which some column that is not ignored is known, or a slice of all rows."""
    if any(reading.has_states and not reading.column.has_gaps for reading in readings):
        return slice(None)
    kept = np.zeros(codes.shape[1], bool)
    for own, reading in zip(codes, readings, strict=False):
        if reading.measured:
            kept |= ~np.isnan(reading.measured.numbers)
        elif reading.has_states:
            kept |= own < len(reading.column.states)
    return slice(None) if kept.all() or not kept.any() else kept


def _packed(codes: np.ndarray, columns: list[Column], kept: np.ndarray | slice) -> np.ndarray:
    """The codes of the kept rows, in the same memory. `columns` learns which gaps remain."""
    if isinstance(kept, slice):
        return codes
    rows = int(kept.sum())
    packed = codes.reshape(-1)[: len(codes) * rows].reshape(len(codes), rows)
    for v, own in enumerate(codes):
        packed[v] = own[kept]
    for v, column in enumerate(columns):
        columns[v] = column._replace(has_gaps=bool(packed[v].max() == len(column.states)))
    return packed


def _repeated_rows(weights: np.ndarray | None, variables: int) -> np.ndarray | slice:
    """Each row as often as its weight says, where the weights are small and whole. Otherwise a slice of all rows."""
    if weights is None or not look_like_counts(weights):
        return slice(None)
    if weights.sum() > min(_MAX_MEAN_REPEATS * len(weights), _MAX_REPEATED_CELLS / variables):
        return slice(None)
    return np.arange(len(weights)).repeat(weights.astype(np.intp))
