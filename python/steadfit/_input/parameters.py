"""Checks of an estimator's or a function's parameters."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_option(name: str, value: Any, *options: Any) -> None:
    if not (isinstance(value, str | bool | np.bool_) and value in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float,
    *,
    above: bool = False,
    integer: bool = False,
    also: tuple[Any, ...] = (),
) -> None:
    """Require a finite number of at least `low` (or `above` it), or one of the values in `also`."""
    if isinstance(value, str | Real | None) and value in also:
        return
    if isinstance(value, Integral if integer else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > low if above else number >= low):
            return
    wanted = f"{'an integer' if integer else 'a number'} {'>' if above else '>='} {low}"
    raise ValueError(f"{name} must be {' or '.join([wanted, *map(repr, also)])}; got {value!r}.")


def check_share(
    name: str, value: Any, most: float | None = None, also: tuple[Any, ...] = ()
) -> None:
    """Require a number above 0 and below 1 (or at most `most`), or one of the values in `also`."""
    if isinstance(value, str | None) and value in also:
        return
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if number > 0 and (number < 1 if most is None else number <= most):
            return
    wanted = f"a number above 0 and {'below 1' if most is None else f'at most {most}'}"
    raise ValueError(f"{name} must be {', or '.join([wanted, *map(repr, also)])}; got {value!r}.")
