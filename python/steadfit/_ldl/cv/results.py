"""LDL4CCV's `cv_results_`."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.stats import rankdata

from steadfit._ldl.cv.halving import FoldScores, mean_over_folds


def tabulate(
    parameters: list[dict[str, Any]], fold_scores: list[FoldScores], n_folds: int
) -> dict[str, Any]:
    """A candidate that was dropped has NaN for the folds that it missed, and so for its mean."""
    n_scored = np.array([len(one.scores) for one in fold_scores])
    scores = np.full((len(fold_scores), n_folds), np.nan)
    for row, one in zip(scores, fold_scores, strict=True):
        row[: len(one.scores)] = one.scores
    mean = np.where(n_scored == n_folds, mean_over_folds(scores), np.nan)
    if not np.isfinite(mean).any():
        raise ValueError("scoring gave no finite score to any candidate.")
    # Rounded, so that the order of summation cannot break a tie; the simpler candidate wins it.
    ranks = rankdata(-np.where(np.isnan(mean), -np.inf, mean).round(12), method="min")
    with np.errstate(invalid="ignore"):
        deviation = np.sqrt(mean_over_folds((scores - mean[:, None]) ** 2))
    return {
        "params": parameters,
        **{
            f"param_{name}": np.array([entry.get(name, np.nan) for entry in parameters])
            for name in ("kernel", "gamma", "alpha", "margin")
        },
        **{f"split{k}_test_score": column.copy() for k, column in enumerate(scores.T)},
        "mean_test_score": mean,
        "std_test_score": deviation,
        "rank_test_score": ranks.astype(np.int32),
        "n_splits_scored": n_scored,
    }
