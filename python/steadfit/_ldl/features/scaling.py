"""What `standardize` multiplies each feature by."""

from __future__ import annotations

import numpy as np

from steadfit._ldl.summary import Summary
from steadfit._typing import Array

# Just under a half, so that rounding cannot decide for a balanced indicator.
_MOSTLY_ZERO = 0.5 - 1e-9
# Fewer mostly-zero columns than this are the indicators and amounts of a table, each in its own
# units, and not a vocabulary.
_LEAST_VOCABULARY = 32
# TF-IDF values and word counts lie within about this factor of their typical size. A column
# beyond it is in other units, and is brought to this limit.
_SAME_UNITS = 4


def feature_factors(summary: Summary, spread: Array, standardize: bool | str) -> Array:
    """`spread` is each feature's mean square about its centre. A factor is 0 where that is."""
    varies = spread > 0
    if not standardize:
        return varies * 1.0
    factors = varies / np.sqrt(np.where(varies, spread, 1))
    words = varies & (summary.density < _MOSTLY_ZERO)
    if standardize == "auto" and np.count_nonzero(words) >= _LEAST_VOCABULARY:
        factors[words] = _vocabulary_factors(summary, words)
    return factors


def _vocabulary_factors(summary: Summary, words: Array) -> Array:
    """One factor for all, which makes the typical non-zero value 1.

    Unit variance would inflate rare words, until the model rested on those seen twice.
    """
    density = summary.density[words]
    sizes = np.sqrt((summary.variance[words] + summary.mean[words] ** 2) / density)
    typical = np.median(sizes)
    return np.clip(sizes / typical, 1 / _SAME_UNITS, _SAME_UNITS) / sizes
