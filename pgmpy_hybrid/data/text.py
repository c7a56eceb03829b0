"""Text as people type it: which spellings are one state, and which stand for a missing value."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import Any

_MARKER = re.compile(
    r"\?+|\.+|[-\u2013\u2014]+|NA|na|<NA>|NaN|nan|NaT|NULL|null|\\N|(?i:#?n[./] ?a\.?)|#(DIV/0|VALUE|REF|NUM|NULL)!"
)
_DASHES = re.compile(r"[-\u2013\u2014]+")
_REGION = re.compile(r"(?!NO|OK)[A-Z]{2}|EMEA|APAC")  # beside these, NA is North America or Namibia
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")  # a leading zero makes a code, such as a postcode
_GENOTYPE = re.compile(r"(([a-z])([/|]?\2)+\W*)+")  # aa, a/a, aabb
_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si", "sí"}
_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_BOOLEANS = {"true": True, "false": False}


def trimmed(value: Any) -> str:
    """A value as text, without stray spaces, and with one way to write each accent."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def folded(text: str) -> str:
    """What the spellings of one trimmed word have in common."""
    return _plain(text).casefold()


def _plain(text: str) -> str:
    """Without full-width letters, a closing full stop, or the padding of a fixed-width export."""
    return text.translate(FULL_WIDTH).rstrip(".\0")


def is_gap(text: str) -> bool:
    """Is this trimmed text blank, or a usual way to write that a value is missing?"""
    return not text or _MARKER.fullmatch(text) is not None


def is_word(spellings: Collection[str], column: Collection[str]) -> bool:
    """Are these spellings, which fold alike, one word and not several codes? `column` holds the folded values."""
    spellings = set(map(_plain, spellings))
    word = min(spellings).casefold()
    if len(spellings) == 1 or word in _SHORT_WORDS or (len(column) == 2 and set(column) in _INITIALS):
        return True
    has_a_word = any(len(part) > 2 and part.isalpha() for part in re.split(r"[\W_]+", word))
    # People type lower, upper and title case. A name may have one more spelling, such as McDonald.
    irregular = [
        text for text in spellings if text not in (text.lower(), text.upper(), text.title(), text.capitalize())
    ]
    return has_a_word and len(irregular) < 2 and not _GENOTYPE.fullmatch(word)


def is_tidy(values: list[Hashable]) -> bool:
    """A quick proof that `tidied` would change none of a column's distinct values."""
    if not any(isinstance(value, str) for value in values):
        return True
    texts = [trimmed(value) for value in values]
    return texts == values and len(set(map(folded, texts))) == len(texts) and not any(map(is_gap, texts))


def tidied(counts: Mapping[Hashable, int]) -> dict[Hashable, Hashable]:
    """The state that each of a column's values stands for, given how often each occurs. Gaps are left out."""
    texts = {value: trimmed(value) for value in counts}
    kept = {value: text for value, text in texts.items() if not _is_gap_among(value, text, texts)}
    has_stray_text = any(texts[value] != value or value not in kept for value in counts if value != "")
    if has_stray_text and (parsed := _parsed(kept)):
        return parsed
    groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for value, text in kept.items():
        groups[folded(text)][text] += counts[value]
    usual: dict[str, Hashable] = {}
    for spellings in groups.values():
        if len(spellings) > 1 and is_word(spellings, groups):
            _, commonest = max((count, text) for text, count in spellings.items())
            usual.update(dict.fromkeys(spellings, commonest))
    # A spreadsheet column can hold both the number 1 and the text "1".
    not_text = {usual.get(text, text): value for value, text in kept.items() if not isinstance(value, str)}
    return {
        value: not_text.get(usual.get(text, text), usual.get(text, text)) if isinstance(value, str) else value
        for value, text in kept.items()
    }


def _is_gap_among(value: Hashable, text: str, column: Mapping[Hashable, str]) -> bool:
    if not isinstance(value, str) or not is_gap(text):
        return False
    if _DASHES.fullmatch(text):  # a dash means "negative" beside a plus, and "no" beside a lone tick
        others = {other.casefold() for other in column.values() if not is_gap(other)}
        return len(others) > 1 and not any(set(other) <= set("+-/±") for other in others)
    if text == "NA" and "NA" in column:
        return not any(other != "NA" and _REGION.fullmatch(other) for other in column.values())
    return True


def _parsed(texts: Mapping[Hashable, str]) -> dict[Hashable, Hashable] | None:
    """The numbers or booleans that pandas would have read, but for some stray text. None if these are neither."""
    if all(text.lower() in _BOOLEANS for text in texts.values()):
        return {value: _BOOLEANS[text.lower()] for value, text in texts.items()}
    numbers = {value: number for value, text in texts.items() if (number := number_in(text)) is not None}
    if len(numbers) < len(texts):
        return None
    fractional = any(isinstance(number, float) for number in numbers.values())
    return {value: float(number) if fractional else number for value, number in numbers.items()}


def number_in(text: str) -> float | None:
    """The number that trimmed text spells, as an int if it is whole."""
    if not _NUMBER.fullmatch(text):
        return None
    whole, _, decimals = text.partition(".")
    return float(text) if decimals.strip("0") else int(whole)
