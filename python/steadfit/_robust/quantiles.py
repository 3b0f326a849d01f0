"""Quantiles of values without NaN. numpy sorts with SIMD, which beats its own `quantile`."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._typing import Array


def quantiles(values: Array, *levels: float) -> Array:
    """Of a vector, or of each column."""
    ordered, places = np.sort(values.T), np.multiply(levels, len(values) - 1)
    below, above = ordered[..., places.astype(int)], ordered[..., np.ceil(places).astype(int)]
    return (below + places % 1 * (above - below)).T


def median(values: Array) -> Any:
    """Of a vector, or of each column."""
    ordered, n = np.sort(values.T).T, len(values)
    return ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2
