"""Number the values of one column: by the states that it holds, or by states that are given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..kernels.codes import LAST_BIT, occurring_bits
from ..runtime.arguments import listing
from .frames import as_list
from .text import folded, is_gap, is_tidy, is_word, number_in, tidied, trimmed

MAX_STATES = 65_000  # codes have 16 bits
_DIRECT_RANGE = 12  # integers within this range are their own codes, which spares hashing them
_MANY_OBJECTS, _PROBED_OBJECTS = 2_000, 256  # fewer do not repay the look at whether they recur
_MAX_WHOLE = 2**53  # from here up, a float is no longer one integer


class ColumnError(Exception):
    """A column cannot be used. The message says what is wrong with it and what to do."""


def refusal(problems: Mapping[Hashable, ColumnError]) -> ValueError:
    lines = [f"- {label!r} {problem}." for label, problem in problems.items()]
    return ValueError("\n".join(["These columns cannot be used as they are:", *lines]))


class Column(NamedTuple):
    """What encoding found out about a column."""

    states: list[Hashable]  # the declared ones, or else those that occur
    categories: list[Hashable]  # the same, with a categorical's unused ones
    has_gaps: bool
    markers: tuple[Hashable, ...] = ()  # text such as "?" that was read as missing


def encoding_seconds(codes: np.ndarray) -> float:
    """The time to fill `codes` that threads could share. Short columns are mostly work for Python itself."""
    return codes.size * 1e-9 if codes.shape[1] > 50_000 else 0.0


class Numbered(NamedTuple):
    codes: np.ndarray  # [row]: its place in `values`, or -1
    values: list[Hashable]
    is_ready_made: bool  # a range of states that is in order and needs no tidying, though some of it may not occur


def encode_declared(values: Any, declared: list[Hashable], out: np.ndarray) -> Column:
    """Write the codes of an array to `out`. A gap gets the code after the last state's."""
    if strange := StateIndex(declared).encode(values, out):
        raise ColumnError(f"has values that state_names lacks: {listing(strange)}. Declare them too")
    return Column(declared, declared, bool(out.max() == len(declared)))


def encode_found(found: Numbered, keeps_unused: bool, out: np.ndarray, rows: np.ndarray | None = None) -> Column:
    """The same for the states that a column holds. A categorical keeps its unused ones. A cell may be many `rows`."""
    if len(found.values) > MAX_STATES:
        raise ColumnError(
            f"has {len(found.values):,} distinct values; the limit is {MAX_STATES:,}. Merge rare values, name it in "
            "measurements if it holds amounts, or drop it"
        )
    if not found.is_ready_made:
        return _encode_as_typed(found.codes, found.values, out, rows)
    out[:] = found.codes
    states, has_gaps = _keep_occurring(out, found.values)
    return Column(states, found.values if keeps_unused else states, has_gaps)


def numbered(values: Any) -> Numbered:
    if isinstance(values, pd.Categorical):
        if len(values.categories) > MAX_STATES:
            values = values.remove_unused_categories()
        return Numbered(values.codes, as_list(values.categories), True)
    if isinstance(values, np.ndarray) and values.dtype.kind == "b":
        return Numbered(values.astype(np.uint8), [False, True], True)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and (found := _small_whole_numbers(values)):
        return found
    return Numbered(*distinct_cells(values), False)


def _small_whole_numbers(values: np.ndarray) -> Numbered | None:
    """Numbers that span a small range are their own codes. They may be floats, as pandas makes them beside a gap."""
    values, are_floats = np.ascontiguousarray(values), values.dtype.kind == "f"
    low, high = (np.fmin.reduce(values), np.fmax.reduce(values)) if are_floats else (values.min(), values.max())
    if are_floats and not (-_MAX_WHOLE < float(low) <= float(high) < _MAX_WHOLE and low % 1 == 0):
        return None
    if int(high) - int(low) >= _DIRECT_RANGE:
        return None
    if are_floats:
        whole = np.rint(values)
        if ((whole < values) | (whole > values)).any():
            return None
        whole -= low
        codes = np.fmax(whole, -1, out=whole).astype(np.int8)  # a gap is -1
    else:
        codes = np.subtract(values, low, dtype=np.uint16, casting="unsafe") if low else values
    return Numbered(codes, list(range(int(low), int(high) + 1)), True)


def distinct_cells(values: Any) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the values that occur, or -1, and those values."""
    try:
        codes, distinct = _factorized(values)
    except (TypeError, NotImplementedError) as error:
        raise ColumnError("has unhashable cells, such as lists. Turn them into text or tuples, or drop it") from error
    return codes, as_list(distinct if distinct.dtype.kind in "Oiuf" else pd.Series(distinct))


def _factorized(values: Any) -> tuple[np.ndarray, Any]:
    """`pd.factorize`. Equal text is mostly one object, and addresses are several times quicker to tell apart."""
    holds_objects = isinstance(values, pd.arrays.StringArray) or (
        isinstance(values, np.ndarray) and values.dtype == object
    )
    if holds_objects and len(values) > _MANY_OBJECTS:
        addresses = np.frombuffer(np.asarray(values).tobytes(), np.intp)
        if len(pd.unique(addresses[:_PROBED_OBJECTS])) < _PROBED_OBJECTS / 2:
            object_of, objects = pd.factorize(addresses)
            examples = np.empty(len(objects), np.intp)
            examples[object_of] = np.arange(len(values))
            codes, distinct = pd.factorize(values[examples])
            return codes.take(object_of), distinct
    return pd.factorize(values)


def _encode_as_typed(codes: np.ndarray, found: list[Any], out: np.ndarray, rows: np.ndarray | None) -> Column:
    """Merge the spellings of each state, and number the states in order."""
    if all(isinstance(value, float) and value.is_integer() and abs(value) < _MAX_WHOLE for value in found):
        found = [int(value) for value in found]  # pandas makes floats of the integers in a column with gaps
    state_of = {value: value for value in found if value == value}  # Arrow holds NaN apart from null
    if not is_tidy(found):
        state_of = tidied(dict(zip(found, np.bincount(codes + 1, rows)[1:].tolist(), strict=True)))
    states = in_order(set(state_of.values()))
    place_of = {state: place for place, state in enumerate(states)}
    _translate(codes, [place_of[state_of[value]] if value in state_of else None for value in found], len(states), out)
    markers = tuple(value for value in found if value not in state_of and isinstance(value, str) and value.strip())
    return Column(states, states, bool(out.max() == len(states)), markers)


def _keep_occurring(codes: np.ndarray, states: list[Hashable]) -> tuple[list[Hashable], bool]:
    """Renumber `codes` without the states that never occur. Returns the others, and whether there are gaps."""
    bits = occurring_bits(codes)
    if len(states) < LAST_BIT and bits == (1 << len(states)) - 1:  # as usual, all states and no gap
        return states, False
    np.minimum(codes, len(states), out=codes)  # in 16 bits, the -1 of a gap is the highest code
    if len(states) < LAST_BIT:
        occurs = [bits >> code & 1 for code in (*range(len(states)), LAST_BIT)]
    else:
        occurs = np.bincount(codes, minlength=len(states) + 1).tolist()
    kept = [state for state, found in zip(states, occurs, strict=False) if found]
    if len(kept) < len(states):
        place_of = {state: place for place, state in enumerate(kept)}
        _translate(codes, [place_of.get(state) for state in states], len(kept), codes)
    return kept, bool(occurs[-1])


def _translate(codes: np.ndarray, places: list[int | None], unknown: int, out: np.ndarray) -> None:
    """Write `places[code]` for each code, and `unknown` for None and for a gap, which is -1 or `len(places)`."""
    lookup = np.array([*(unknown if place is None else place for place in places), unknown], np.uint16)
    out[:] = lookup.take(codes)


class StateIndex:
    """Finds a value among given states: as it is, or else as the text that it would have been tidied to."""

    def __init__(self, states: list[Hashable]) -> None:
        self._states = states
        self._codes = {state: code for code, state in enumerate(states)}

    def code_of(self, value: Hashable) -> int | None:
        if pd.isna(value) is True:
            return None
        if value in self._codes:
            return self._codes[value]
        text = trimmed(value)
        alike = self._spellings.get(folded(text), [])
        matches = [code for spelling, code in alike if spelling == text]
        if not matches and alike and is_word({text, alike[0][0]}, self._spellings):
            matches = [code for _, code in alike]
        if not matches and isinstance(value, str) and (number := number_in(text)) is not None:
            return self._codes.get(number)
        return matches[0] if len(matches) == 1 else None

    def encode(self, values: Any, out: np.ndarray) -> list[Hashable]:
        """Write the codes of an array to `out`, and return its values that are neither states nor gaps."""
        codes, found, may_be_unused = numbered(values)
        places = [self.code_of(value) for value in found]
        _translate(codes, places, len(self._states), out)
        unseen = [code for code, place in enumerate(places) if place is None and not means_missing(found[code])]
        if unseen and may_be_unused:
            unseen = np.array(unseen)[np.isin(unseen, codes)].tolist()
        return in_order(found[code] for code in unseen)

    @cached_property
    def _spellings(self) -> dict[str, list[tuple[str, int]]]:
        """The trimmed text and the code of each state, under its folded text."""
        spellings = defaultdict(list)
        for code, state in enumerate(self._states):
            spellings[folded(trimmed(state))].append((trimmed(state), code))
        return dict(spellings)


def means_missing(value: Any) -> bool:
    return is_gap(trimmed(value)) if isinstance(value, str) else pd.isna(value) is True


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
