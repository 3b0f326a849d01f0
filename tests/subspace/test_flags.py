"""The flags of RGDR and RobustPCA on tied data, small samples, new rows and at full rank."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.io import loadmat
from sklearn.preprocessing import RobustScaler, StandardScaler

from steadfit import RGDR, RobustPCA

REDUCERS = {
    "RGDR": RGDR,
    "whole rows": lambda d: RobustPCA(d, cellwise=False),
    "cellwise": RobustPCA,
}


@pytest.fixture(params=REDUCERS)
def reducer(request):
    return REDUCERS[request.param]


def flags_of(model, X):
    return model.fit(X).outlier_map(X).flags


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("copies", "patterns", "d"), [(1000, 1, 2), (200, 1, 6), (250, 4, 2)])
def test_gross_outliers_beside_repeated_rows(reducer, container, copies, patterns, d):
    rng = np.random.default_rng(0)
    repeated = np.repeat(np.eye(6)[:patterns] * (patterns > 1), copies, axis=0)
    flags = flags_of(reducer(d), container(np.vstack([repeated, rng.normal(0, 100, (20, 6))])))
    assert list(np.flatnonzero(flags)) == list(range(len(repeated), len(flags)))


def test_a_majority_of_copies_does_not_condemn_the_ordinary_rows(reducer):
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros((600, 6)), rng.normal(size=(400, 6)), rng.normal(0, 100, (20, 6))])
    flags = flags_of(reducer(2), X)
    assert flags[1000:].all()
    assert flags[600:1000].mean() < 0.05


def test_outliers_off_a_noiseless_subspace_are_no_ties(reducer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 8))
    X[:75] += rng.normal(0, 2, (75, 8))
    flags = flags_of(reducer(2), X)
    assert flags[:75].all()
    assert flags[75:].mean() < 0.08


TIED = {
    "rare binary": lambda rng, n: rng.random((n, 6)) < 0.05,
    "one-hot": lambda rng, n: np.c_[np.eye(6)[rng.integers(6, size=n)], rng.normal(size=(n, 3))],
    "one binary": lambda rng, n: np.c_[rng.normal(size=(n, 4)), rng.random(n) < 0.2],
    "zero-inflated": lambda rng, n: np.c_[
        rng.normal(size=(n, 4)), rng.exponential(size=(n, 2)) * (rng.random((n, 2)) < 0.25)
    ],
}


@pytest.mark.parametrize("kind", TIED)
@pytest.mark.parametrize("missing_components", [0, 1])
def test_tied_columns_do_not_collapse_the_cutoffs(reducer, kind, missing_components):
    rng = np.random.default_rng(0)
    X = TIED[kind](rng, 800).astype(float)
    X[:8] = rng.normal(0, 50, (8, X.shape[1]))
    flags = flags_of(reducer(X.shape[1] - missing_components), X)
    assert flags[:8].all()
    assert flags[8:].mean() < 0.16


@pytest.mark.heavy
def test_no_collapse_on_mammography(reducer, data_dir):
    X = StandardScaler().fit_transform(np.load(data_dir / "outliers" / "mammography.npz")["X"])
    for seed in range(4):
        model = reducer(5)
        rows = X[np.random.default_rng(seed).choice(len(X), 3000, replace=False)]
        # A collapse flags two thirds. Once each column has a robust scale, an eighth of the rows
        # lie over ten deviations out in one long tail.
        bound = 0.25 if model.cellwise else 0.2 if model.standardize else 0.12
        assert flags_of(model, rows).mean() < bound
        assert model.orthogonal_cutoff_ > 0.1


def assert_same_flags(X, cellwise):
    rng = np.random.default_rng(0)
    order, flags = rng.permutation(len(X)), flags_of(RobustPCA(cellwise=cellwise), X)
    for units in (1, 10, 10 ** rng.uniform(-3, 3, X.shape[1])):
        assert_array_equal(flags_of(RobustPCA(cellwise=cellwise), X[order] * units), flags[order])


@pytest.mark.parametrize("cellwise", [False, True])
@pytest.mark.parametrize("kind", TIED)
def test_the_same_rows_give_the_same_flags_in_any_order_and_units(kind, cellwise):
    assert_same_flags(np.round(TIED[kind](np.random.default_rng(0), 5000) * 1.0, 1), cellwise)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["mortality", "SpamBase", "mammography"])
def test_so_do_public_tables(data_dir, name):
    if name == "mortality":
        X = np.log(pd.read_csv(data_dir / "tables" / "mortality.csv", index_col=0).to_numpy())
    else:
        X = np.load(data_dir / "outliers" / f"{name}.npz")["X"]
    assert_same_flags(X, cellwise=True)


@pytest.mark.filterwarnings("ignore:.*full rank")
@pytest.mark.parametrize(("n", "p", "d"), [(60, 30, 30), (60, 30, 10), (30, 100, 5), (30, 100, 30)])
def test_new_rows_are_flagged_near_the_rate_after_a_small_sample(reducer, n, p, d):
    rates = []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(n + 1000, p))
        model = reducer(d).fit(X[:n])
        rates.append(model.outlier_map(X[n:]).flags.mean())
        assert d == n or model.outlier_map(3 * X[n:]).flags.mean() > 0.99
    assert np.mean(rates) < 0.04
    assert max(rates) < 0.08


@pytest.mark.parametrize(("n", "missing", "d"), [(80, 0.5, 5), (1000, 0.8, 4), (1000, 0.8, 6)])
def test_rows_with_no_more_values_than_components_are_not_condemned(n, missing, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 6))
    X[rng.random(X.shape) < missing] = np.nan
    assert flags_of(RobustPCA(d), X).mean() < 0.11


def test_full_rank_on_wide_data_warns_that_it_is_blind(reducer, recwarn):
    X = np.random.default_rng(0).normal(size=(20, 50))
    reducer(10).fit(X)
    reducer(None).fit(X.T)
    assert not recwarn
    with pytest.warns(UserWarning, match="full rank of 20 rows.*Lower n_components") as caught:
        reducer(None).fit(X)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("d", [2, 20])
def test_the_six_outliers_of_octane(data_dir, d):
    X = pd.read_csv(data_dir / "robust" / "octane.csv").to_numpy()[:, -226:].astype(float)
    scores = RGDR(d).fit(X).score_samples(X)
    assert list(np.flatnonzero(scores < -10) + 1) == [25, 26, 36, 37, 38, 39]
    assert np.count_nonzero(scores < -1) <= 7


@pytest.mark.heavy
def test_a_fraction_does_not_jump_to_full_rank_on_heavy_tails(data_dir):
    X = RobustScaler().fit_transform(loadmat(data_dir / "robust" / "arrhythmia.mat")["X"])
    model = RGDR(0.9).fit(X)
    assert model.n_components_ < 40
    assert model.explained_variance_ratio_.sum() >= 0.9
