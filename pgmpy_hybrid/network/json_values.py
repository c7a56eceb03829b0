"""Labels, states and attributes as JSON, with their types. Reading builds only the types that are listed here."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd


class _Codec(NamedTuple):
    kind: type
    parts: Callable[[Any], Any]  # a value's parts, which are written in their turn
    build: Callable[..., Any]  # the value, from those


def _timestamp(text: str, zone: str | None, unit: str) -> pd.Timestamp:
    stamp = pd.Timestamp(text).as_unit(unit)
    return stamp if zone is None else stamp.tz_convert(zone)


def _zone_name(stamp: pd.Timestamp) -> str | None:
    return getattr(stamp.tzinfo, "key", None) or getattr(stamp.tzinfo, "zone", None)


# A subclass comes before its base.
_CODECS = {
    "tuple": _Codec(tuple, list, lambda *items: items),
    "set": _Codec(set, lambda items: sorted(items, key=repr), lambda *items: set(items)),
    "frozenset": _Codec(frozenset, lambda items: sorted(items, key=repr), lambda *items: frozenset(items)),
    "dict": _Codec(dict, lambda items: map(list, items.items()), lambda *pairs: dict(pairs)),
    "float": _Codec(float, lambda value: [repr(value)], float),
    "complex": _Codec(complex, lambda value: [value.real, value.imag], complex),
    "bytes": _Codec(bytes, lambda value: [value.hex()], bytes.fromhex),
    "decimal": _Codec(Decimal, lambda value: [str(value)], Decimal),
    "fraction": _Codec(Fraction, lambda value: [value.numerator, value.denominator], Fraction),
    "uuid": _Codec(UUID, lambda value: [str(value)], UUID),
    "interval": _Codec(pd.Interval, lambda value: [value.left, value.right, value.closed], pd.Interval),
    "period": _Codec(
        pd.Period, lambda value: [value.ordinal, value.freqstr], lambda at, freq: pd.Period(ordinal=at, freq=freq)
    ),
    "timestamp": _Codec(pd.Timestamp, lambda value: [value.isoformat(), _zone_name(value), value.unit], _timestamp),
    "duration": _Codec(pd.Timedelta, lambda value: [value.value], pd.Timedelta),
    "datetime": _Codec(datetime.datetime, lambda value: [value.isoformat()], datetime.datetime.fromisoformat),
    "date": _Codec(datetime.date, lambda value: [value.isoformat()], datetime.date.fromisoformat),
    "time": _Codec(datetime.time, lambda value: [value.isoformat()], datetime.time.fromisoformat),
    "timedelta": _Codec(
        datetime.timedelta, lambda value: [value.days, value.seconds, value.microseconds], datetime.timedelta
    ),
}


def to_json(value: Any) -> Any:
    """What JSON has no type for becomes `{name of the type: [its parts]}`. NumPy's scalars become Python's."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Index([value])[0]
    elif isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) is list:
        return [to_json(item) for item in value]
    for name, codec in _CODECS.items():
        if isinstance(value, codec.kind):
            return {name: [to_json(part) for part in codec.parts(value)]}
    raise ValueError(
        f"{value!r} cannot be saved: the file has no form for a {type(value).__name__}. Use text or numbers in its "
        "place, or pickle the network."
    )


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if isinstance(value, dict):
        ((name, parts),) = value.items()
        return _CODECS[name].build(*map(from_json, parts))
    return value
