"""Dates, times and durations that are text, as `pd.read_csv` leaves them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from .columns import ColumnError

ISO = "ISO8601"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = (
    r"[12]\d{3}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.][12]\d{3}|\d\d?/\d\d?/\d\d|(?:[0-3]\d[-.]){2}\d\d"
    rf"|(?:19|20)\d\d-(?:0\d|1[012])|(?:\d\d?[- ]?)?{_MONTH}[- ]?(?:\d\d?,? )?\d\d(?:\d\d)?"
)
DATE = re.compile(rf"(?:{_DAY})(?:,?[ T]\d\d?:\d\d.*)?")
DURATION = re.compile(r"(-?\d+ days?,? \+?)?\d{1,3}:[0-5]\d(:[0-5]\d(\.\d+)?)?|-?\d+ days|\d\d?:[0-5]\d(:\d\d)? [AP]M")
ZONED = re.compile(r".*:\d\d(\.\d+)? ?(Z|[-+]\d\d(:?\d\d)?)")

_IN_DIGITS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y")
_IN_WORDS = ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y", "%b-%y")
_DAYS = (
    *(day.replace("/", separator) for day in _IN_DIGITS for separator in "/-."),
    *(day.replace("%b", month) for day in _IN_WORDS for month in ("%b", "%B")),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_EXAMPLES = 5  # formats are tried on these before they are tried on a whole column


def date_format(texts: Sequence[str]) -> str:
    """The format that reads most of these distinct texts."""
    if pd.to_datetime(texts, format=ISO, errors="coerce", utc=True).notna().all():
        return ISO
    examples = sorted(texts)[:: max(1, len(texts) // _EXAMPLES)]
    formats = [day + time for day in _DAYS for time in _TIMES if any(_suits(day + time, text) for text in examples)]
    readings = {form: pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in (ISO, *formats)}
    complete = [form for form, dates in readings.items() if dates.notna().all()]
    if any(not readings[form].equals(readings[complete[0]]) for form in complete):
        raise ColumnError(
            f"has dates such as {examples[-1]!r}, in which the day or the month could come first. Convert it with "
            "pd.to_datetime and a format"
        )
    return max(readings, key=lambda form: readings[form].notna().sum())


def _suits(form: str, text: str) -> bool:
    try:
        datetime.strptime(text, form)
    except ValueError:
        return False
    return True


def as_duration(text: str) -> str | None:
    """Text that `pd.to_timedelta` reads. A time of day is the time since midnight."""
    if text.endswith((" AM", " PM")):
        hours, _, rest = text[:-3].partition(":")
        text = f"{int(hours) % 12 + 12 * text.endswith('PM')}:{rest}" if hours.isdigit() else ""
    if not text or text.replace(".", "").lstrip("-").isdigit():  # pandas would take a bare number for nanoseconds
        return None
    return text + ":00" if text.count(":") == 1 else text
