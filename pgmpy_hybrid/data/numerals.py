"""Numbers as people write them: with separators, a currency, a percent sign or a unit."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ..runtime.arguments import listing
from .columns import ColumnError
from .text import FULL_WIDTH

_CURRENCY = "[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?)(?P<before>{_CURRENCY})? ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,60}\d)?\.?)(?P<exponent>[eE][-+]\d{1,3})?"
    rf" ?(?P<after>{_CURRENCY}|%|[A-Za-zµ°][A-Za-z/²³]{{0,9}})?",
    re.ASCII,
)
# For each decimal mark: groups of three digits, or India's groups of two before the last, or no groups.
_DIGITS = {
    ".": re.compile(r"([1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|\d*)(\.\d*)?"),
    ",": re.compile(r"([1-9]\d{0,2}([.' ]\d{3})+|\d*)(,\d+)?"),
}
_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_TYPOGRAPHY = FULL_WIDTH | str.maketrans("\u2212\u2019", "-'")


class Numeral(NamedTuple):
    sign: str
    digits: str  # with their separators
    exponent: str
    unit: str  # a currency, a percent sign, a word such as "kg", or nothing

    @property
    def is_padded(self) -> bool:
        """A leading zero makes a code, such as a postcode."""
        return len(self.digits) > 1 and self.digits[0] == "0" and self.digits.isdigit()

    @property
    def is_whole(self) -> bool:
        return self.digits.isdigit() and not self.exponent

    def value(self, decimal: str) -> float | None:
        """An int where it is written as one. None where the separators do not suit this decimal mark."""
        if not _DIGITS[decimal].fullmatch(self.digits):
            return None
        plain = self.sign + self.digits.translate(_PLAIN[decimal])
        return float(plain + self.exponent) if "." in plain or self.exponent else int(plain)


def numeral_in(text: str) -> Numeral | None:
    """The parts of trimmed text that is written like a number."""
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    found = _WRITTEN.fullmatch(text)
    if found is None:
        return None
    sign, before, late_sign, digits, exponent, after = found.groups("")
    return None if sign and late_sign else Numeral(sign or late_sign, digits, exponent, before + after)


def decimal_mark(numerals: Collection[Numeral]) -> str | None:
    """The decimal mark that most of a column suits. None if that is under half, as with version numbers."""
    marked = [numeral for numeral in numerals if "." in numeral.digits or "," in numeral.digits]
    point, comma = (sum(bool(_DIGITS[mark].fullmatch(each.digits)) for each in marked) for mark in ".,")
    if max(point, comma) < len(marked) / 2:
        return None
    if point != comma or not marked:
        return "." if point >= comma else ","
    # Three digits follow each mark, so it may set off thousands, as it would if smaller numbers went without.
    example, some_go_without = min(each.digits for each in marked), len(marked) < len(numerals)
    if "," in example:
        is_clear = some_go_without or marked[0].unit in ("$", "£")
    else:
        is_clear = not some_go_without or not any(each.digits.endswith("0") for each in marked)
    if not is_clear:
        raise ColumnError(
            f"has numbers such as {example!r}, whose mark could set off decimals or thousands. Pass decimal or "
            "thousands to pd.read_csv, or convert it with .str.replace and pd.to_numeric"
        )
    return "."


def common_unit(numerals: Collection[Numeral]) -> str:
    """A currency or a word may be left off, but 0.5 beside 50% could mean either of two things."""
    units = {numeral.unit for numeral in numerals if numeral.unit}
    if "%" in units and any(not numeral.unit and numeral.digits.strip("0.,") for numeral in numerals):
        units.add("")
    if len(units) > 1:
        raise ColumnError(
            f"has numbers in several units: {listing(sorted(units))}. Convert them to plain numbers in one unit, or "
            'keep them as states with .astype("category")'
        )
    return min(units, default="")
