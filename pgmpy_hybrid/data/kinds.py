"""Decide whether a column holds states, a measurement, or nothing to learn from, and read it as that."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..runtime.arguments import listing
from .columns import MAX_STATES, Column, encode_declared, encode_found, numbered
from .identifiers import Identifiers
from .measured import FEW_STATES, Measured, measure

PLACEHOLDER = "any"  # the one state of a measurement or an ignored column, in the table of codes
IDENTIFIER, EMPTY = "identifier", "empty"


class Reading(NamedTuple):
    column: Column
    measured: Measured | None = None
    ignored_as: str | None = None  # IDENTIFIER or EMPTY

    @property
    def has_states(self) -> bool:
        return self.measured is None and self.ignored_as is None


def placeholder(out: np.ndarray, markers: tuple[Hashable, ...] = ()) -> Column:
    out[:] = 0
    return Column([PLACEHOLDER], [PLACEHOLDER], False, markers)


def named_measurements(measurements: Any, columns: list[Hashable], state_names: Any) -> set[Hashable]:
    if measurements is None:
        return set()
    if not pd.api.types.is_list_like(measurements) or isinstance(measurements, dict):
        raise TypeError(f"measurements must be a list of columns; got {measurements!r}.")
    named, present = list(measurements), set(columns)
    if absent := [label for label in named if not pd.api.types.is_hashable(label) or label not in present]:
        raise ValueError(f"measurements names {listing(absent)}, not among the columns {listing(columns)}.")
    if both := [label for label in named if label in (state_names or ())]:
        raise ValueError(f"{listing(both)} cannot be in both measurements and state_names. Keep one of them.")
    return set(named)


class ColumnReader(NamedTuple):
    named: set[Hashable]  # the caller's measurements
    numbers_are_states: bool  # as in an integer array
    identifiers: Identifiers
    rows: np.ndarray | None = None  # [cell]: how many it stands for, where a column is given as its distinct values

    def read(self, label: Hashable, array: Any, declared: list[Hashable] | None, out: np.ndarray) -> Reading:
        """Write the codes of a column to `out`."""
        if declared:
            column = encode_declared(array, declared, out)
            is_empty = column.has_gaps and out.min() == len(declared)
            return Reading(placeholder(out), ignored_as=EMPTY) if is_empty else Reading(column)
        is_named = label in self.named
        may_be_measured = not self.numbers_are_states and not isinstance(array, pd.Categorical)
        found = None if is_named or (may_be_measured and _starts_varied(array)) else numbered(array)
        if found is None or (may_be_measured and len(found.values) > FEW_STATES):
            measured = measure(array, label, found, is_named=is_named)
            if measured and _has_more_than(measured.numbers, 1 if is_named else FEW_STATES):
                if not is_named and self.identifiers.among_numbers(label, measured):
                    return Reading(placeholder(out), ignored_as=IDENTIFIER)
                return Reading(placeholder(out, measured.markers), measured)
        found = found or numbered(array)
        # Tidying takes time, and could not bring so many values down to the limit.
        if len(found.values) > MAX_STATES and self._identifies(len(found.values), found.codes >= 0):
            return Reading(placeholder(out), ignored_as=IDENTIFIER)
        column = encode_found(found, isinstance(array, pd.Categorical), out, self.rows)
        states = len(column.states)
        if not states:
            return Reading(placeholder(out, column.markers), ignored_as=EMPTY)
        if states > FEW_STATES and self._identifies(states, out < states):
            return Reading(placeholder(out), ignored_as=IDENTIFIER)
        return Reading(column)

    def _identifies(self, states: int, known: np.ndarray) -> bool:
        return self.identifiers.among_states(states, known)


def _starts_varied(array: Any) -> bool:
    """A quick proof that numbers or dates have many distinct values, which spares listing them all."""
    if array.dtype.kind not in "iufmM" or len(set(array[:48].tolist())) <= FEW_STATES:
        return False
    return len(pd.unique(array[:256])) > FEW_STATES + 2  # Arrow has two kinds of gap


def _has_more_than(numbers: np.ndarray, count: int) -> bool:
    """More distinct values, that is. The first rows mostly settle it."""
    return any(np.count_nonzero(~np.isnan(pd.unique(part))) > count for part in (numbers[:256], numbers))
