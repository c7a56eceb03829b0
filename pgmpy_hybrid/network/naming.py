"""Round cut points, and names for the ranges between them.

Names are single words such as `40_to_59`, because pgmpy's file formats lose spaces, commas and brackets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..data.ranges import Ranges
from ..data.scales import Scale
from ..measurements.ranks import Ranked

_MONTHS = (120, 60, 12, 6, 3, 1)
_DAY = 86_400
_SECONDS = (_DAY, 6 * 3600, 3600, 900, 60, 15, 1, 0.1, 0.01, 0.001)
_CLEARANCE = 1e-3  # of the gap above a value: in 32 bits 0.7 is a little less, and a cut at 0.7 would part the two


def new_ranges(column: Ranked, levels: Sequence[int] | np.ndarray, scale: Scale, are_labels: bool = False) -> Ranges:
    """The ranges that start at these levels of a column, as `best_cuts` gives them.

    Each cut is the roundest number that parts the rows in the same way, so their codes are `column.codes(levels)`.
    """
    levels = np.asarray(levels, np.int64)
    starts, values = np.append(0, levels), column.distinct
    totals = column.range_totals(levels)
    means = np.add.reduceat(values * (column.totals / totals.repeat(np.diff([*starts, len(values)]))), starts)
    means = means.clip(values[starts], values[np.append(levels, 0) - 1])
    if are_labels and len(starts) == len(values):
        cuts, names = values[1:].tolist(), [_text(value, scale) for value in values]
    else:
        is_whole = scale.kind == "number" and bool((values == np.rint(values)).all())
        cuts = [_cut_between(values[level - 1], values[level], scale) for level in levels]
        names = _names(cuts, scale, is_whole and all(cut.is_integer() for cut in cuts))
    if len(set(names)) < len(names):  # as when clocks go back
        names = [f"{name}_{place}" for place, name in enumerate(names, 1)]
    shares = totals / column.size
    return Ranges(scale, tuple(cuts), tuple(names), tuple(means.tolist()), tuple(shares.tolist()), are_labels)


def round_numbers(low: float, high: float, near: float, scale: Scale) -> Iterator[float]:
    """Floats above `low` and up to `high`, whose values are round: the roundest first, and of equals the nearest."""
    for pair in _roundings(low, high, near, scale):
        numbers = [number for number in scale.of_cells(pair).tolist() if low < number <= high]
        yield from sorted(numbers, key=lambda number: abs(number - near))


def _roundings(low: float, high: float, near: float, scale: Scale) -> Iterator[list[Any]]:
    """The value rounded down and up, to ever finer steps."""
    if scale.kind == "number":
        yield from _decimal_roundings(Decimal(near) + scale.origin, max(abs(low), abs(high)))
        return
    value = scale.values(near)[0]
    if scale.kind == "date":
        value = value.tz_localize(None)
        for step in _MONTHS:
            first = (value.year * 12 + value.month - 1) // step * step
            yield [f"{month // 12:04}-{month % 12 + 1:02}-01" for month in (first, first + step)]
    elif (days := abs(value.total_seconds()) / _DAY) > 1:
        for pair in _decimal_roundings(Decimal(value.days), days):
            if all(isinstance(count, int) for count in pair):
                yield [pd.Timedelta(np.timedelta64(count, "D")) for count in pair]
    for seconds in _SECONDS:
        unit = pd.Timedelta(seconds=seconds)
        yield [value.floor(unit), value.ceil(unit)]


def _decimal_roundings(value: Decimal, size: float) -> Iterator[list[Any]]:
    top = math.floor(math.log10(size)) + 1
    for power in range(top, top - 16, -1):
        for step in (Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1)):
            pair = [math.floor(value / step) * step, math.ceil(value / step) * step]
            yield [int(number) if step >= 1 else float(number) for number in pair]


def _cut_between(low: float, high: float, scale: Scale) -> float:
    return next(round_numbers(low + _CLEARANCE * (high - low), high, high, scale), float(high))


def _names(cuts: list[float], scale: Scale, is_whole: bool) -> list[str]:
    """A range of whole numbers is named by its first and last. Any other ends just short of its second number."""
    if not cuts:
        return ["all"]
    starts, ends = [_text(cut, scale) for cut in cuts], [_text(cut - is_whole, scale) for cut in cuts[1:]]
    inner = [start if start == end else f"{start}_to_{end}" for start, end in zip(starts, ends, strict=False)]
    if scale.kind == "date":
        return [f"before_{starts[0]}", *inner, f"{starts[-1]}_or_later"]
    return [f"under_{starts[0]}", *inner, f"{starts[-1]}_or_more"]


def joined_name(names: Sequence[str]) -> str:
    """The name of one range in place of these successive ones, which are not all of a measurement's."""
    if len(names) == 1:
        return names[0]
    start, end = names[0].partition("_to_")[0], names[-1].rpartition("_to_")[2]
    if start.startswith(("under_", "before_")):
        return f"up_to_{end}"
    return start + end[end.index("_or_") :] if "_or_" in end else f"{start}_to_{end}"


def _text(number: float, scale: Scale) -> str:
    if scale.kind == "number":
        if float(number).is_integer() and abs(number) < 1e16:
            return str(int(number) + scale.origin)
        return repr(float(number + scale.origin))
    value = scale.values(number)[0]
    if scale.kind == "date":
        return str(value.tz_localize(None).isoformat().removesuffix(":00").removesuffix("T00:00"))
    days, hours, minutes, *_ = abs(value).components
    parts = {"d": days, "h": hours, "m": minutes, "s": round(abs(number + scale.origin) % 60, 9)}
    text = "".join(f"{count:.12g}{unit}" for unit, count in parts.items() if count) or "0s"
    return "-" + text if number + scale.origin < 0 else text
