"""Number the values of one column."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import listing

MAX_STATES = 65_000
MISSING = 0xFFFF  # what pandas' code of -1 becomes in 16 bits
_DIRECT_RANGE = 12  # integers within this range are their own codes


class ColumnError(Exception):
    """A column cannot be used. The message says what is wrong with it and what to do."""


def encode(values: Any, out: np.ndarray) -> list[Hashable]:
    """Write the codes of a pandas array to `out` and return their states, in order. Some states may not occur."""
    if isinstance(values, pd.Categorical):
        if len(values.categories) > MAX_STATES:
            values = values.remove_unused_categories()
        _check_count(len(values.categories))
        out[:] = values.codes
        return list(values.categories.tolist())
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        values = np.asarray(values)
        if values.dtype.kind in "iub":
            values = np.ascontiguousarray(values)
            low, high = values.min(), values.max()
            if values.dtype.kind == "b":
                out[:] = values
                return [False, True]
            if int(high) - int(low) < _DIRECT_RANGE:
                np.subtract(values, low, out=out, casting="unsafe")
                return list(range(int(low), int(high) + 1))
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise ColumnError("has unhashable cells, such as lists. Turn them into text or tuples, or drop it") from error
    _check_count(len(distinct))
    found = (distinct if distinct.dtype == object else pd.Series(distinct)).tolist()
    if all(isinstance(value, float) and value.is_integer() and abs(value) < 2**53 for value in found):
        found = [int(value) for value in found]  # pandas makes floats of the integers in a column with gaps
    states = in_order([value for value in found if value == value])  # Arrow holds NaN apart from null
    recode(codes, found, states, out)
    return states


def recode(codes: np.ndarray, old: list[Hashable], new: list[Hashable], out: np.ndarray) -> None:
    """Translate codes between two lists of states. A state that `new` lacks becomes MISSING."""
    places = {state: place for place, state in enumerate(new)}
    lookup = np.array([*(places.get(state, MISSING) for state in old), MISSING], np.uint16)
    out[:] = lookup.take(codes, mode="clip" if codes.dtype == np.uint16 else "wrap")


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sorted by value where that is possible, and otherwise by type and text."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: (type(value).__name__, repr(value)))


def declared_states(state_names: Any, labels: list[Hashable]) -> list[list[Hashable] | None]:
    """Each column's entry in `state_names`. As in pgmpy, entries for other columns are ignored."""
    if state_names is None:
        return [None] * len(labels)
    if not isinstance(state_names, Mapping):
        raise TypeError(f"state_names must be a dict from column to list of states; got {type(state_names).__name__}.")
    return [_checked(label, state_names[label]) if label in state_names else None for label in labels]


def _checked(label: Hashable, given: Any) -> list[Hashable]:
    name = f"state_names[{label!r}]"
    if not pd.api.types.is_list_like(given):
        raise ValueError(f"{name} must be a list of states; got {given!r}.")
    if hasattr(given, "__len__") and len(given) > MAX_STATES:
        raise ValueError(f"{name} has {len(given):,} states; the limit is {MAX_STATES:,}. Merge the rare ones.")
    states = in_order(given) if isinstance(given, set | frozenset) else list(given)
    if isinstance(given, np.ndarray):
        states = pd.Series(given).tolist()
    hashable = all(map(pd.api.types.is_hashable, states))
    if not hashable or len(set(states)) < len(states) or any(pd.isna(state) is True for state in states):
        raise ValueError(f"{name} must list distinct, hashable states, none of them missing; got {listing(states)}.")
    return states


def _check_count(states: int) -> None:
    if states > MAX_STATES:
        raise ColumnError(
            f"has {states:,} distinct values; the limit is {MAX_STATES:,}. Bin it with pd.qcut, merge rare values, "
            "or drop it"
        )
