"""Values as people write them."""

from __future__ import annotations

import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|(19|20)\d\d[-/](0[1-9]|1[0-2])|(\d\d?(st|nd|rd|th)?[ -])?{_MONTH},?[ -]\d\d(\d\d)?"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
DATE = re.compile(rf"([a-z]+,? )?({_DAY})([t ,]+{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
# 1,200 and $5.50, (300) and <0.1, 12 oz and 45%; but not 18-25, 1st or A4.
AMOUNT = re.compile(
    r"[-+\u2212(<>~ ]*([$€£¥₹] ?|(usd|eur|gbp) )?-?(\d[\d,.' ]*|[.,]\d+)(e[-+]?\d+)?"
    r"(?!st|nd|rd|th) ?([%$€£¥₹)]|[°\u03bc]?[a-z/]{1,6}[23]?\.?)?",
    re.IGNORECASE,
)
# What people write for a hole. Only the user can say that it is one: NA is also Namibia.
HOLE_MARKS = {"n/a", "na", "#n/a", "n.a.", "nan", "<na>", "null", "none", "missing", "?", "-", "."}


def as_text(value: Any) -> str:
    """The text by which values are compared: 7, 7.0 and " 7" are all "7"."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFKC", value).replace("\ufeff", "").split())
    is_real = isinstance(value, float | np.floating | Decimal)
    if is_real and math.isfinite(value) and value == int(value):
        return str(int(value))
    return str(tuple(map(as_plain, value)) if isinstance(value, tuple) else value)


def loosely(text: str) -> str:
    """Without what varies as people type a word: its case, and a full stop."""
    return text.casefold().removesuffix(".")


def as_plain(value: Any) -> Any:
    """What a saved model can hold: text, a number or a boolean. Anything else becomes its text."""
    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
        value = value.item()
    return value if type(value) in (str, int, float, bool) else as_text(value)


def parse_number(value: Any) -> float | None:
    """None unless the value is a number or spells one in the only way that it can be read."""
    if isinstance(value, str | bytes):
        value = as_text(value).replace("\u2212", "-").lower()
        value = {"true": 1, "false": 0}.get(value, None if "_" in value else value)
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
