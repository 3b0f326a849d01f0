"""What `standardize` multiplies each feature by."""

from __future__ import annotations

import numpy as np

from steadfit._softmax import constants
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Limits on a density are lowered by this, so that rounding cannot decide for a balanced indicator.
_ROUNDING = 1e-9


def feature_factors(summary: Summary, spread: Array, standardize: bool | str) -> Array:
    """`spread` is each feature's mean square about its centre. A factor is 0 where that is."""
    varies = spread > 0
    if not standardize:
        return varies * 1.0
    factors = varies / np.sqrt(np.where(varies, spread, 1))
    words = vocabulary(summary, standardize)
    if words.any():
        is_sometimes_zero = summary.density < 0.99 - _ROUNDING
        factors[is_sometimes_zero] *= constants.COMMON_WORD_DEVIATION
        factors[words] = _vocabulary_factors(summary, words)
    if standardize == "auto" and summary.is_indicator is not None:
        factors[summary.is_indicator & varies] = constants.LEVEL_SIZE
    return factors


def vocabulary(summary: Summary, standardize: bool | str) -> Array:
    """Which columns keep their sizes relative to each other."""
    words = (summary.variance > 0) & (summary.density < 0.5 - _ROUNDING)
    if summary.is_indicator is not None:
        words &= ~summary.is_indicator
    count = np.count_nonzero(words)
    n_rare = np.count_nonzero(words & (summary.density < constants.RARE_WORD - _ROUNDING))
    is_vocabulary = count >= constants.LEAST_VOCABULARY and 2 * n_rare > count
    return words & (standardize == "auto" and is_vocabulary)


def _vocabulary_factors(summary: Summary, words: Array) -> Array:
    """One factor for all, which makes the typical non-zero value 1.

    Unit variance would inflate rare words, until the model rested on those seen twice.
    """
    sizes = non_zero_sizes(summary, words)
    typical = np.median(sizes)
    return np.clip(sizes / typical, 1 / constants.SAME_UNITS, constants.SAME_UNITS) / sizes


def non_zero_sizes(summary: Summary, columns: Array) -> Array:
    """The root mean square of each one's values that are not 0."""
    squares = summary.variance[columns] + summary.mean[columns] ** 2
    return np.sqrt(squares / summary.density[columns])
