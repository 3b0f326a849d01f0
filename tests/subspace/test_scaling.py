"""The scale of a column, and the automatic number of components."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from bench.tables.problems import Damage, near_subspace
from steadfit import RobustPCA
from steadfit._backend import get_backend
from steadfit._robust import summarise_columns

RNG = np.random.default_rng(0)
GAUSSIAN = RNG.normal(size=4000)


def column_spreads(sample):
    return summarise_columns(sample, get_backend()).spreads


@pytest.mark.parametrize(
    "column",
    [
        GAUSSIAN,
        GAUSSIAN > 0,
        GAUSSIAN > 2.5,
        np.round(GAUSSIAN / 2),
        GAUSSIAN * (RNG.random(4000) < 0.1),
        GAUSSIAN + 50 * (np.arange(4000) < 1600),
    ],
    ids=["gaussian", "binary", "rare", "three levels", "mostly zero", "two groups"],
)
def test_a_clean_column_gets_its_deviation(column):
    assert_allclose(column_spreads(column[:, None] * 1.0), column.std(), rtol=0.02)


@pytest.mark.parametrize("share", [0.001, 0.1, 0.3])
def test_wrong_and_missing_values_do_not_move_the_scale(share):
    column = GAUSSIAN.copy()
    column[:1000] = np.nan
    column[1000 : 1000 + int(3000 * share)] = 99999
    assert_allclose(column_spreads(column[:, None]), 1, rtol=0.05)


def test_a_wrong_value_does_not_move_a_binary_scale():
    column = np.append(GAUSSIAN > 1, 999.0)
    assert_allclose(column_spreads(column[:, None]), column[:-1].std())


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_scale_follows_the_unit(unit):
    assert_allclose(
        column_spreads(unit * GAUSSIAN[:, None]), unit * column_spreads(GAUSSIAN[:, None])
    )


def test_constants_get_zero_even_with_rounding_errors():
    table = np.array([[0, 5, 0.3, np.nan], [0, 5, 0.1 + 0.2, np.nan], [0, np.nan, 0.3, np.nan]])
    assert column_spreads(table).tolist() == [0, 0, 0, 0]


def test_sparse_columns_get_the_scales_of_dense_ones():
    table = RNG.normal(3, 1, (200, 40)) * (RNG.random((200, 40)) < np.linspace(0, 1, 40) ** 2)
    assert_allclose(column_spreads(sp.csr_matrix(table)), column_spreads(table))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("n", "p", "d", "damage"),
    [
        (300, 30, 5, Damage()),
        (300, 12, 5, Damage()),
        (300, 30, 1, Damage(wrong=0.1)),
        (400, 30, 4, Damage(wrong=0.05, missing=0.1, clustered=0.15)),
        (300, 30, 3, Damage(scattered=0.2)),
        (60, 250, 3, Damage(missing=0.1)),
    ],
)
def test_the_number_of_components_is_found(n, p, d, damage, standardize):
    X = near_subspace(damage, 0, n, p, d).X
    assert RobustPCA(standardize=standardize).fit(X).n_components_ == d


def test_a_weak_but_clear_component_counts_and_noise_does_not():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(300, 20))
    signal = rng.normal(size=(300, 3)) * [10, 5, 1] @ np.linalg.qr(noise[:20, :3])[0].T
    assert RobustPCA(standardize=False).fit(signal + 0.1 * noise).n_components_ == 3
    assert RobustPCA().fit(noise).n_components_ == 1
