"""Robust statistics of plain arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.stats import t

from steadfit._backend import get_backend
from steadfit._robust import count_above_noise, distance_cutoff, robust_scatter, trusted_rows
from steadfit._robust.outlyingness import tightest_majorities

SHAPES = {
    "normal": lambda values: values,
    "skewed": lambda values: np.exp(3 * values),
    "mostly tied": lambda values: np.where(np.abs(values) < 1.3, 7.0, values),
    "tiny": lambda values: 1e-100 * values,
    "sorted": np.sort,
    "a far outlier": lambda values: values * np.append(1e100, np.ones(values.shape[1] - 1)),
}


@given(st.integers(3, 700), st.sampled_from(list(SHAPES)))
def test_the_tightest_majority_matches_a_search_of_the_runs(n, shape):
    values = SHAPES[shape](np.random.default_rng(n).normal(size=(5, n)))
    size = int(np.ceil(0.55 * n))
    starts = np.unique(np.linspace(0, n - size, 31).round().astype(int))
    runs = sliding_window_view(np.sort(values), size, axis=1)[:, starts]
    tightest = runs[np.arange(5), runs.std(axis=2).argmin(axis=1)]
    expected = tightest.mean(axis=1), tightest.std(axis=1)
    assert_allclose(tightest_majorities(values, size), expected)


@given(st.integers(2, 900), st.floats(0, 0.4))
def test_the_quick_cutoff_is_that_of_the_robust_scatter(n, share):
    rng = np.random.default_rng(n)
    squared = rng.chisquare(4, n) * np.where(rng.random(n) < share, 1000, 1)
    (centre,), (variance,), _, m = robust_scatter(np.cbrt(squared)[:, None])
    expected = (centre + t.isf(0.01, m - 1) * np.sqrt(variance * (1 + 1 / m))) ** 1.5
    assert distance_cutoff(squared, 0.01) == pytest.approx(expected)


@pytest.mark.parametrize("d", [1, 4, 9])
def test_the_components_above_the_noise_are_counted(d):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(400, 30)) * np.where(np.arange(30) < d, 2, 1)
    assert count_above_noise(np.linalg.eigvalsh(np.cov(X.T))[::-1], 1, 400, 30) == d


@pytest.mark.parametrize("seed", range(8))
def test_a_handful_of_distant_rows_is_not_trusted(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(900, 40)) * np.where(np.arange(40) < 3, 3, 0.3)
    X[:3] = 0.1 * X[:3] + 40 * np.eye(40)[-1]
    assert trusted_rows(X, 3, rng, get_backend()).min() >= 3
