"""What `standardize` multiplies each feature by."""

from __future__ import annotations

import numpy as np

from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Just under a half, so that rounding cannot decide for a balanced indicator.
_MOSTLY_ZERO = 0.5 - 1e-9
# Fewer mostly-zero columns than this are the indicators and amounts of a table, each in its own
# units, and not a vocabulary.
_LEAST_VOCABULARY = 32
# Most words are in under a tenth of the texts. Rectified activations and pixels are often zero, but
# not so rare that unit variance inflates them.
_RARE = 0.1 - 1e-9
# TF-IDF values and word counts lie within about this factor of their typical size. A column
# beyond it is in other units, and is brought to this limit.
_SAME_UNITS = 4
# Beside a vocabulary, a column that is only sometimes zero may be a common word, which unit
# variance would put above all the others. It gets the deviation that common words have in TF-IDF,
# for a typical non-zero value of 1. That does not depend on its units, in case it is no word.
_NEVER_ZERO = 0.99 - 1e-9
_COMMON_WORD_DEVIATION = 0.4


def feature_factors(summary: Summary, spread: Array, standardize: bool | str) -> Array:
    """`spread` is each feature's mean square about its centre. A factor is 0 where that is."""
    varies = spread > 0
    if not standardize:
        return varies * 1.0
    factors = varies / np.sqrt(np.where(varies, spread, 1))
    words = vocabulary(summary, standardize)
    if words.any():
        factors[summary.density < _NEVER_ZERO] *= _COMMON_WORD_DEVIATION
        factors[words] = _vocabulary_factors(summary, words)
    return factors


def vocabulary(summary: Summary, standardize: bool | str) -> Array:
    """Which columns keep their sizes relative to each other."""
    words = (summary.variance > 0) & (summary.density < _MOSTLY_ZERO)
    count, n_rare = np.count_nonzero(words), np.count_nonzero(words & (summary.density < _RARE))
    return words & (standardize == "auto" and count >= _LEAST_VOCABULARY and 2 * n_rare > count)


def _vocabulary_factors(summary: Summary, words: Array) -> Array:
    """One factor for all, which makes the typical non-zero value 1.

    Unit variance would inflate rare words, until the model rested on those seen twice.
    """
    density = summary.density[words]
    sizes = np.sqrt((summary.variance[words] + summary.mean[words] ** 2) / density)
    typical = np.median(sizes)
    return np.clip(sizes / typical, 1 / _SAME_UNITS, _SAME_UNITS) / sizes
