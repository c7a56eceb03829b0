"""How a measurement's numbers, dates or durations map to floats, and back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .columns import distinct_cells, means_missing
from .dates import ISO, ZONED, as_duration
from .numerals import numeral_in
from .text import trimmed

NUMBERS = (Real, Decimal, np.bool_)
DATES = (date, np.datetime64, pd.Period)
DURATIONS = (timedelta, np.timedelta64, time)
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_INFINITIES = {"inf": np.inf, "+inf": np.inf, "-inf": -np.inf, "infinity": np.inf, "-infinity": -np.inf}


@dataclass(frozen=True)
class Scale:
    """A value's float is the number, the seconds of the duration, or the date's seconds since 1970, less `origin`."""

    kind: str = "number"  # or "date" or "duration"
    origin: int = 0  # not 0 only where the values lie so far out that floats would blur them
    timezone: str | None = None  # of dates that have one
    date_format: str = ISO  # of dates as text; ISO 8601 is always read too
    decimal: str = "."  # of numbers as text
    unit: str = ""  # that numbers as text may carry, such as "$" or "%"

    def numbers(self, array: Any) -> np.ndarray:
        """`[row]`, with NaN for a gap and for a cell that is no value of this kind."""
        return self.read(array)[0]

    def read(self, array: Any) -> tuple[np.ndarray, list[Any]]:
        """`numbers`, and the distinct cells that are neither values nor gaps."""
        array = plain_array(array)
        kind = kind_of_dtype(array.dtype)
        if kind == self.kind:
            return self._of_numbers(array) if kind == "number" else self._of_times(pd.Index(array)), []
        codes, cells = distinct_cells(array)
        numbers = self.of_cells(cells)
        unread = [cells[place] for place in np.flatnonzero(np.isnan(numbers)) if not means_missing(cells[place])]
        return np.append(numbers, np.nan)[codes], unread

    def values(self, numbers: Any) -> Any:
        """The values of these floats: an array of floats, a DatetimeIndex or a TimedeltaIndex."""
        numbers = np.atleast_1d(np.asarray(numbers, float))
        if self.kind == "number":
            return numbers + float(self.origin)
        known = np.isfinite(numbers)
        seconds = np.where(known, numbers, 0)
        # Floats tell nanoseconds apart for some days, and 64 bits count them for 292 years.
        unit = "ns" if np.abs(seconds).max(initial=0) < 1e6 and abs(self.origin) < 9e9 else "us"
        whole, rate = np.floor(seconds), _TICKS_A_SECOND[unit]
        ticks = (whole.astype(np.int64) + self.origin) * rate + np.rint((seconds - whole) * rate).astype(np.int64)
        times = pd.Index(ticks.view(f"{'M' if self.kind == 'date' else 'm'}8[{unit}]")).where(known)
        return times.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else times

    def of_cells(self, cells: list[Any]) -> np.ndarray:
        """The floats of single objects of any type."""
        if self.kind == "number":
            return np.array([self._of_number(cell) for cell in cells], float)
        if self.kind == "duration":
            return self._of_times(pd.to_timedelta([_as_duration(cell) for cell in cells], errors="coerce"))
        texts, numbers = np.array([_date_text(cell) for cell in cells], object), np.full(len(cells), np.nan)
        zoned = np.array([bool(ZONED.fullmatch(text)) for text in texts], bool)
        for form in dict.fromkeys((self.date_format, ISO)):
            for has_zone in (False, True):
                unread = np.isnan(numbers) & (zoned == has_zone)
                dates = pd.to_datetime(texts[unread], format=form, errors="coerce", utc=True)
                numbers[unread] = self._of_times(dates if has_zone else dates.tz_localize(None))
        return numbers

    def _of_numbers(self, array: Any) -> np.ndarray:
        floats = array.astype(float) if isinstance(array, np.ndarray) else array.to_numpy(float, na_value=np.nan)
        if not self.origin or array.dtype.kind not in "iu":
            return np.asarray(floats - float(self.origin) if self.origin else floats)
        # Each half of a 64-bit integer is an exact float.
        whole = array if isinstance(array, np.ndarray) else array.to_numpy(f"{array.dtype.kind}8", na_value=0)
        high, low = np.divmod(whole.astype(f"{array.dtype.kind}8"), 2**32)
        return np.where(np.isnan(floats), np.nan, (high * 2.0**32 - float(self.origin)) + low)

    def _of_number(self, cell: Any) -> float:
        if isinstance(cell, str):
            text = trimmed(cell)
            numeral = numeral_in(text)
            suits = numeral is not None and numeral.unit in ("", self.unit)
            cell = numeral.value(self.decimal) if numeral and suits else _INFINITIES.get(text.lower())
        if kind_of_cell(cell) != "number":
            return np.nan
        try:
            return float((cell.item() if isinstance(cell, np.generic) else cell) - self.origin)
        except OverflowError:
            return np.inf if cell > 0 else -np.inf

    def _of_times(self, times: pd.Index) -> np.ndarray:
        if self.kind == "date" and self.timezone is None:
            times = times.tz_localize(None)
        elif self.kind == "date" and times.tz is None:  # a clock time in the zone of the other dates
            times = times.tz_localize(self.timezone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        rate = _TICKS_A_SECOND[times.unit]
        seconds, ticks = np.divmod(times.asi8, rate)
        return np.where(times.isna(), np.nan, (seconds - float(self.origin)) + ticks / rate)


def plain_array(array: Any) -> Any:
    """A NumPy or pandas array, in which dates and durations have pandas' own types."""
    if isinstance(array, np.ndarray) and array.dtype.kind not in "mM":
        return array
    array = pd.Series(array, dtype=object if isinstance(array, list | tuple) else None, copy=False).array
    if isinstance(array.dtype, pd.PeriodDtype):
        return array.to_timestamp()
    if isinstance(array.dtype, pd.ArrowDtype) and array.dtype.kind in "mM":
        return array.__arrow_array__().to_pandas(date_as_object=False).array
    wraps_numpy = isinstance(array, pd.arrays.SparseArray) or type(array) is pd.arrays.NumpyExtensionArray
    return plain_array(np.asarray(array)) if wraps_numpy else array


def kind_of_dtype(dtype: Any) -> str | None:
    """None where each cell must be looked at."""
    return "number" if dtype.kind in "biuf" else {"M": "date", "m": "duration"}.get(dtype.kind)


def kind_of_cell(cell: Any) -> str | None:
    if isinstance(cell, DURATIONS):  # first, as NumPy counts its durations among the integers
        return "duration"
    return "number" if isinstance(cell, NUMBERS) else "date" if isinstance(cell, DATES) else None


def _date_text(cell: Any) -> str:
    if isinstance(cell, pd.Period):
        cell = cell.start_time
    if isinstance(cell, date):
        return cell.isoformat()
    return trimmed(cell) if isinstance(cell, str | np.datetime64) else ""


def _as_duration(cell: Any) -> Any:
    if isinstance(cell, str | time):
        return as_duration(trimmed(cell))
    return cell if isinstance(cell, DURATIONS) else None
