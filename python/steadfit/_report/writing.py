"""Values as text: for a reader, for sorting, and for a spreadsheet."""

from __future__ import annotations

import base64
import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from steadfit._report.facts import Listing

_LONGEST_TEXT = 200
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Text that a spreadsheet would run as a formula, or turn into a date or another number.
_NOT_KEPT_AS_TEXT = re.compile(
    r"\s*([-=+@\uff0d\uff1d\uff0b\uff20'].*|0\d+|\d{12,}|[\d.]+e[-+]?\d+|true|false"
    rf"|[$€£(]?\d*[-/:.,%][-/:.,%)\d apmt]*|{_MONTH}[- ]?\d+|\d+[- ]{_MONTH}[- \d]*)\s*|[\t\r\n].*",
    re.IGNORECASE | re.DOTALL,
)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def text(value: Any) -> str:
    """A name or a label, as the user wrote it."""
    if value is None:
        return ""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    written = " / ".join(map(text, value)) if isinstance(value, tuple) else str(value)
    if hasattr(value, "isoformat"):
        written = written.removesuffix(" 00:00:00")
    written = written.encode(errors="replace").decode().replace("\0", "\ufffd")
    return written if len(written) <= _LONGEST_TEXT else written[: _LONGEST_TEXT - 1] + "…"


def number(value: Any, digits: int = 10) -> str:
    """A cell, with all the digits that someone may have typed. Years get no comma."""
    if not is_number(value) or not math.isfinite(value):
        return text(value)
    if isinstance(value, Integral) or 10**digits <= abs(value) < 1e15:
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else str(round(value))
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.15g}" if abs(rounded) >= 1e4 else f"{rounded:.15g}"


def estimate(value: Any) -> str:
    return number(value, 3)


def percent(share: float) -> str:
    """Never 0% or 100% for what is not."""
    if 0 < share < 0.0001:
        return "<0.01%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def chance(share: float) -> str:
    """A model is never certain, though its floats may be."""
    return percent(min(share, 0.999))


def change(share: float) -> str:
    size = percent(abs(share))
    return size if abs(share) < 0.0001 else ("+" if share > 0 else "\u2212") + size


def counted(count: float, noun: str, plural: str = "") -> str:
    """ "1 row", "no rows" or "1,200 rows"."""
    return f"{f'{count:,.0f}' if count else 'no'} {noun if count == 1 else plural or noun + 's'}"


def quoted(value: Any) -> str:
    return f"“{text(value)}”"


def column_name(name: Any) -> str:
    return f"column {name}" if is_number(name) else quoted(name)


def listed(words: Sequence[str], most: int = 3) -> str:
    """ "a, b and c", or "a, b, c and 2 more"."""
    words = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most else list(words)
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


STYLES: dict[str, Callable[[Any], str]] = {
    "text": text,
    "prose": text,
    "tag": text,
    "value": number,
    "estimate": estimate,
    "count": "{:,}".format,
    "percent": percent,
    "meter": percent,
    "chance": chance,
    "change": change,
    "interval": lambda three: percent(three[0]),  # with its low and its high end
}


def shown(value: Any, style: str) -> str:
    return STYLES[style](value)


def sort_key(value: Any, style: str) -> str:
    """The number to sort by, or nothing for text."""
    value = value[0] if style == "interval" else value
    return repr(float(value)) if is_number(value) and math.isfinite(value) else ""


def csv_address(listing: Listing) -> str:
    """The listing as a data: address. Excel takes it for UTF-8 only after a byte order mark."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    ends = [("", " low", " high") if one.style == "interval" else ("",) for one in listing.fields]
    writer.writerow(
        one.title + end for one, its in zip(listing.fields, ends, strict=True) for end in its
    )
    for row in listing.rows:
        parts = (cell if len(its) > 1 else [cell] for cell, its in zip(row, ends, strict=True))
        writer.writerow(_for_spreadsheet(value) for part in parts for value in part)
    return "data:text/csv;base64," + base64.b64encode(file.getvalue().encode("utf-8-sig")).decode()


def _for_spreadsheet(value: Any) -> Any:
    if is_number(value) and not (isinstance(value, Integral) and abs(int(value)) >= 1e15):
        return int(value) if isinstance(value, Integral) else float(value)
    written = text(value)
    is_text = isinstance(value, str | tuple | Integral) and not isinstance(value, bool)
    is_at_risk = _NOT_KEPT_AS_TEXT.fullmatch(written) and (is_text or not written[0].isalnum())
    return "'" + written if is_at_risk else written
