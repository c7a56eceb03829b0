"""Read a column as a measurement, if that is what it holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..runtime.arguments import listing
from .columns import ColumnError, Numbered, distinct_cells, in_order, means_missing
from .dates import DATE, DURATION, ZONED, date_format
from .numerals import Numeral, common_unit, decimal_mark, numeral_in
from .scales import Scale, kind_of_cell, kind_of_dtype, plain_array
from .text import trimmed

FEW_STATES = 20  # up to here, any values are states
_LOOKED_AT = 500  # distinct cells, to see what kind a column is
_FAR_OUT = 1e6  # values this many times their range from zero are counted from the lowest
_MAX_UNITS = 3  # more different words after whole numbers are no units, as in 1st or 12 Broadway
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w ./-]+")  # such as 12B or V45.8
_REMEDIES = {
    "number": 'Replace that text, name it in na_values of pd.read_csv, or use pd.to_numeric(errors="coerce")',
    "date": 'Replace that text, or convert the column with pd.to_datetime(errors="coerce") and a format',
    "duration": 'Replace that text, or convert the column with pd.to_timedelta(errors="coerce")',
}


class Measured(NamedTuple):
    numbers: np.ndarray  # [row], with NaN for a gap
    scale: Scale
    markers: tuple[Hashable, ...] = ()  # text such as "?" that was read as missing


def measure(array: Any, label: Hashable, listed: Numbered | None, *, is_named: bool) -> Measured | None:
    """None for text and other states. A column that the caller named has to be a measurement.

    `listed` are the column's distinct cells, if they are at hand.
    """
    array = plain_array(array)
    if kind := kind_of_dtype(array.dtype):
        scale = Scale(kind, timezone=_zone_name(getattr(array.dtype, "tz", None)))
        return Measured(*_from_origin(scale, lambda scale: scale.numbers(array)))
    codes, cells = listed[:2] if listed else distinct_cells(array)
    found = _scale_of(cells, len(array), is_named)
    if found is None:
        if is_named and not all(map(means_missing, cells)):
            raise ColumnError(f"is named in measurements, but holds {listing(cells, 3)}. Convert it to numbers")
        return None
    numbers, scale = _from_origin(found, lambda scale: scale.of_cells(cells))
    unread = [cells[place] for place in np.flatnonzero(np.isnan(numbers))]
    if stray := [cell for cell in unread if not means_missing(cell)]:
        if not is_named and len(cells) - len(unread) <= FEW_STATES:
            return None
        raise stray_error(stray, scale.kind, label, array)
    markers = tuple(cell for cell in unread if isinstance(cell, str) and cell.strip())
    return Measured(np.append(numbers, np.nan)[codes], scale, markers)


def _from_origin(scale: Scale, read: Any) -> tuple[np.ndarray, Scale]:
    numbers = read(scale)
    low, high = float(np.fmin.reduce(numbers, initial=np.nan)), float(np.fmax.reduce(numbers, initial=np.nan))
    if np.isinf(low) or np.isinf(high):
        raise infinite_error(numbers)
    if abs(low) > _FAR_OUT * (high - low):
        scale = replace(scale, origin=int(low))
        numbers = read(scale)
    return numbers, scale


def infinite_error(numbers: np.ndarray) -> ColumnError:
    return ColumnError(
        f"is infinite in {np.isinf(numbers).sum():,} of its rows. Make those gaps with "
        ".replace([np.inf, -np.inf], np.nan), or cap them with .clip"
    )


def _scale_of(cells: list[Any], rows: int, is_named: bool) -> Scale | None:
    """The scale of the kind that most of the distinct cells are."""
    looked_at = cells if len(cells) <= _LOOKED_AT else in_order(cells)[:: len(cells) // _LOOKED_AT]
    kinds = Counter(_written_kind(cell) for cell in looked_at if not means_missing(cell))
    kind = next((kind for kind, count in kinds.items() if count > kinds.total() / 2), None)
    if kind is None:
        return None
    texts = [trimmed(cell) for cell in cells if isinstance(cell, str)]
    if kind == "duration":
        return Scale(kind)
    if kind == "date":
        texts = [text for text in texts if DATE.fullmatch(text)]
        zones = {_zone_name(getattr(cell, "tzinfo", None)) for cell in cells} - {None}
        zone = "UTC" if len(zones) > 1 or any(map(ZONED.fullmatch, texts)) else min(zones, default=None)  # type: ignore[type-var]
        return Scale(kind, timezone=zone, date_format=date_format(texts))
    parsed = [numeral_in(text) for text in texts]
    if not is_named and _are_codes(cells, texts, parsed, rows):
        return None
    numerals = [numeral for numeral in parsed if numeral]
    decimal = decimal_mark(numerals)
    return None if decimal is None else Scale(kind, decimal=decimal, unit=common_unit(numerals))


def _written_kind(cell: Any) -> str | None:
    if not isinstance(cell, str):
        return kind_of_cell(cell)
    text = trimmed(cell)
    if DATE.fullmatch(text):
        return "date"
    return "duration" if DURATION.fullmatch(text) else "number" if numeral_in(text) else None


def _are_codes(cells: list[Any], texts: list[str], numerals: list[Numeral | None], rows: int) -> bool:
    """Is this text on purpose, though most of it is written like numbers?"""
    written = [numeral for numeral in numerals if numeral]
    if any(numeral.is_padded for numeral in written):
        return True
    others = [text for text, numeral in zip(texts, numerals, strict=True) if not numeral and not means_missing(text)]
    if len(others) > max(len(cells) / 10, 3) and any(map(_CODE.fullmatch, others)):
        return True
    if not all(numeral.is_whole for numeral in written):
        return False
    words = {numeral.unit for numeral in written if numeral.unit.isalpha()}
    if any(map(_CODE.fullmatch, others)) or len(words) > _MAX_UNITS or any(len(w) == 1 and w.isupper() for w in words):
        return True
    # pandas reads plain digits as numbers, so somebody made them text. Yet states cannot be nearly all distinct.
    is_plain = texts == cells and all(map(str.isdigit, texts))
    return is_plain and len(cells) <= rows / 2


def stray_error(stray: list[Any], kind: str, label: Hashable, array: Any) -> ColumnError:
    remedy = _REMEDIES[kind]
    rows = np.flatnonzero(pd.Series(array, dtype=object).isin(stray))
    if label in stray:
        remedy = "The header is repeated among the rows, as when files are joined. Drop those rows"
    elif rows.max() < 2 or rows.min() >= len(array) - 2:
        option = "skiprows" if rows.max() < 2 else "skipfooter"
        remedy += f". Pass {option} to pd.read_csv if its row holds units, totals or notes"
    return ColumnError(
        f"holds {kind}s, but also {listing(in_order(stray), 5)}. {remedy}. To keep all as states, use "
        '.astype("category")'
    )


def _zone_name(zone: Any) -> str | None:
    """A name from which pandas finds the zone again. UTC stands in for a zone that has none."""
    if zone is None:
        return None
    try:
        pd.Timestamp(0, tz=str(zone))
    except (KeyError, ValueError):
        return "UTC"
    return str(zone)
