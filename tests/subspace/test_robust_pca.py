"""RobustPCA's rows, and the invariances that it shares with RGDR. tests/tables has its cells."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import angle
from steadfit import RGDR, RobustPCA
from steadfit._runtime import memory
from steadfit._subspace.fitting import SubspaceFitter
from steadfit.datasets import make_subspace_outliers

X, BASIS, IS_OUTLIER = make_subspace_outliers(300, 12, 3, random_state=0)
UNITS = np.logspace(-6, 6, 12)
STANDARDISED = {
    "RGDR": RGDR(3, standardize=True, tol=1e-7),
    "whole rows": RobustPCA(3, cellwise=False, tol=1e-9),
    "cellwise": RobustPCA(3, tol=1e-9),
}
each_reducer = pytest.mark.parametrize("reducer", STANDARDISED.values(), ids=STANDARDISED)
seeds = st.integers(0, 2**31)


def draw(seed, p=12):
    return make_subspace_outliers(150, p, 3, random_state=seed)[0]


@each_reducer
@settings(max_examples=6)
@given(seed=seeds)
def test_the_order_of_the_rows_does_not_matter(reducer, seed):
    X = draw(seed)
    first, second = (clone(reducer).fit(rows) for rows in (X, X[::-1]))
    assert angle(first.components_, second.components_) < 0.5
    assert_allclose(first.score_samples(X), second.score_samples(X), rtol=0.1)


@each_reducer
@settings(max_examples=6)
@given(seed=seeds)
def test_the_units_of_each_column_do_not_matter(reducer, seed):
    X = draw(seed)
    moved = (X + 50) * np.random.default_rng(seed).permutation(UNITS)
    first, second = clone(reducer).fit(X), clone(reducer).fit(moved)
    assert_allclose(second.transform(moved), first.transform(X), atol=1e-6)
    assert_allclose(second.score_samples(moved), first.score_samples(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "p"), [*itertools.product(["RGDR", "whole rows"], [12, 140, 200]), ("cellwise", 12)]
)
@settings(max_examples=3)
@given(seed=seeds)
def test_a_sparse_container_does_not_matter(name, p, seed):
    reducer, X = STANDARDISED[name], draw(seed, p)
    X[np.abs(X) < 0.3] = 0
    dense, sparse = clone(reducer).fit(X), clone(reducer).fit(sp.csr_array(X))
    assert_allclose(sparse.transform(sp.csr_array(X)), dense.transform(X), atol=1e-3)
    assert_allclose(sparse.score_samples(sp.csr_array(X)), dense.score_samples(X), rtol=1e-3)


def test_transform_and_its_inverse_use_the_scale(backend):
    table = X * UNITS
    model = RobustPCA(3, cellwise=False, backend=backend).fit(table)
    scores = (table - model.mean_) / model.scale_ @ model.components_.T
    assert_allclose(model.transform(table), scores, atol=1e-10)
    assert_allclose(model.transform(model.inverse_transform(scores)), scores, atol=1e-10)
    assert angle(model.components_ * model.scale_ / UNITS, BASIS) < 3


@pytest.mark.parametrize("d", [3, 12])
def test_outliers_within_the_subspace_do_not_drag_the_mean(d):
    rows = X[~IS_OUTLIER].copy()
    rows[:30] += 1e4 * BASIS[0]
    model = RobustPCA(d, standardize=False, cellwise=False).fit(rows)
    assert_allclose(model.mean_, rows[30:].mean(axis=0), atol=0.3)
    assert model.outlier_map(rows).flags[:30].all()


def test_a_fit_of_whole_rows_takes_holes_in_new_rows():
    model = RobustPCA(3, cellwise=False).fit(X)
    holed = X.copy()
    holed[:, 2] = np.nan
    assert np.abs(model.transform(holed) - model.transform(X))[~IS_OUTLIER].mean() < 0.1
    assert model.outlier_map(holed).flags[IS_OUTLIER].all()
    assert model.outlier_map(holed).flags[~IS_OUTLIER].mean() < 0.06


@pytest.mark.parametrize("cellwise", [False, True])
def test_empty_columns_and_infinity_are_named(cellwise):
    table = pd.DataFrame(X).add_prefix("x")
    model = RobustPCA(3, cellwise=cellwise).fit(table)
    with pytest.raises(ValueError, match=r"columns with no values: \['x4'\]"):
        model.fit(table.assign(x4=np.nan))
    table.iloc[[2, 9], [1, 7]] = [[np.nan, 1], [1, -np.inf]]
    for method in (model.fit, model.transform, model.outlier_map, model.cell_map, model.clean):
        with pytest.raises(ValueError, match="infinity, first in row 9, column 'x7'"):
            method(table)


def test_the_outlier_map_as_a_table_of_the_callers_kind():
    table = pd.DataFrame(X, index=np.arange(len(X)) + 100).add_prefix("x")
    model = RobustPCA(3, standardize=False, cellwise=False).fit(table)
    along, off = 100 * model.components_[0], 100 * np.linalg.svd(model.components_)[2][-1]
    table.iloc[:4] = model.mean_ + np.array([0 * off, along, off, along + off])
    found = model.outlier_map(table)
    frame = found.to_frame()
    assert frame.index.equals(table.index)
    assert list(frame["kind"][:4]) == ["regular", "good leverage", "orthogonal", "bad leverage"]
    assert_array_equal(frame["flag"], frame["kind"] != "regular")
    assert_array_equal(frame["score_distance"], found.score_distance)
    in_polars = model.outlier_map(pl.DataFrame(table.to_dict("list"))).to_frame()
    assert isinstance(in_polars, pl.DataFrame)
    assert in_polars["kind"].to_list() == list(frame["kind"])


@pytest.mark.heavy
@pytest.mark.parametrize("order", "CF")
def test_whole_rows_of_float32_are_neither_copied_nor_widened(order):
    rows = make_subspace_outliers(20_000, 64, 4, random_state=0)[0].astype(np.float32)
    rows = np.asarray(np.tile(rows, (15, 1)), order=order)
    tracemalloc.start()
    model = RobustPCA(4, cellwise=False).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * rows.nbytes
    assert model.transform(rows[:5]).dtype == np.float32


@pytest.mark.heavy
def test_a_fraction_of_a_flat_spectrum_takes_few_fits(monkeypatch):
    counts, subspace = [], SubspaceFitter._subspace
    monkeypatch.setattr(
        SubspaceFitter, "_subspace", lambda self, d: counts.append(d) or subspace(self, d)
    )
    model = RobustPCA(0.9, cellwise=False).fit(np.random.default_rng(0).normal(size=(400, 200)))
    assert 0.9 <= model.explained_variance_ratio_.sum() < 0.92
    assert len(counts) <= 2


@pytest.mark.parametrize(
    ("model", "shape", "remedy"),
    [
        (RGDR(max_neighbors=2999), (3000, 8), "Lower max_neighbors"),
        (RGDR(400), (2000, 2000), "Lower n_components"),
        (RGDR(0.99), (1000, 2000), "Lower n_components"),
        (RobustPCA(), (500, 100_000), "cellwise=False"),
    ],
)
def test_a_fit_beyond_the_memory_is_refused_with_its_size(monkeypatch, model, shape, remedy):
    monkeypatch.setattr(memory, "memory_limit", lambda: 100 * 2**20)
    rows = sp.random(*shape, 4 / shape[1], "csr", random_state=np.random.default_rng(0))
    with pytest.raises(ValueError, match=f"needs about .* GiB.*{remedy}"):
        model.fit(rows)


def test_a_code_too_large_to_square_is_named():
    table = pd.DataFrame(X).add_prefix("x")
    model = RobustPCA(3, cellwise=False).fit(table)
    table.iloc[9, 7] = np.finfo(float).max
    for method in (model.fit, model.outlier_map):
        with pytest.raises(ValueError, match=r"1.8e\+308 in row 9, column 'x7'"):
            method(table)
