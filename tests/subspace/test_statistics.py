"""Robust statistics of plain arrays."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import t

from steadfit._backend import get_backend
from steadfit._robust import (
    count_above_noise,
    distance_cutoff,
    median,
    quantiles,
    robust_scatter,
    trusted_rows,
)
from steadfit._robust.outlyingness import outlyingness


@given(st.integers(2, 900), st.floats(0, 0.4))
@example(3, 0.4)
@example(4, 0.4)
def test_the_quick_cutoff_is_that_of_the_robust_scatter(n, share):
    rng = np.random.default_rng(n)
    squared = rng.chisquare(4, n) * np.where(rng.random(n) < share, 1000, 1)
    (centre,), (variance,), _, m = robust_scatter(np.cbrt(squared)[:, None], get_backend())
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


@given(st.integers(1, 40), st.sampled_from([(), (3,)]), st.floats(0, 1))
def test_the_quick_quantiles_are_numpys(n, columns, level):
    values = np.random.default_rng(n).normal(size=(n, *columns))
    assert median(values) == pytest.approx(np.median(values, axis=0))
    assert quantiles(values, level)[0] == pytest.approx(np.quantile(values, level, axis=0))


def test_a_few_rows_do_not_take_a_gross_one_back():
    points = np.random.default_rng(0).normal(size=(7, 4))
    points[0] = 12
    assert robust_scatter(points, get_backend()).n_rows == 6


@pytest.mark.parametrize("n_moved", [0, 10])
def test_beside_a_majority_of_equal_rows_the_far_ones_are_outlying(n_moved):
    rng, points = np.random.default_rng(0), np.zeros((50, 3))
    points[:n_moved] = rng.normal(size=(n_moved, 3))
    assert (outlyingness(points, rng, get_backend()) > 0).tolist() == points.any(axis=1).tolist()
