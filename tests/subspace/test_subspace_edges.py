"""The robust subspace on inputs that take a path of their own."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from steadfit import RGDR, RGDRDetector, RobustPCA
from steadfit._robust import find_copies, sampling
from steadfit._subspace import cell_solver
from steadfit._subspace.fraction import fewest_components
from steadfit.datasets import make_subspace_outliers

X = make_subspace_outliers(200, 8, 2, random_state=0)[0]


def test_a_wide_sparse_table_counts_its_components():
    rng = np.random.default_rng(0)
    wide = np.zeros((60, 400))
    wide[:, :30] = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 30))
    wide[:, :30] += 0.05 * rng.normal(size=(60, 30))
    assert RobustPCA("auto", cellwise=False).fit(sp.csr_matrix(wide)).n_components_ == 3


def test_a_stored_zero_is_a_zero():
    rows = sp.csr_matrix(([0.0, 1, 1], [0, 1, 1], [0, 2, 3]), (2, 2))
    assert find_copies(rows).is_repeated.all()


def test_a_table_too_long_to_sort_is_drawn_from_as_it_stands(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_SORTED_ROWS", 100)
    monkeypatch.delattr(sampling, "sort_rows")
    assert sorted(sampling.shuffled_rows(X, 500, np.random.default_rng(0))) == list(range(len(X)))


def test_a_step_that_raises_the_objective_is_not_kept(monkeypatch):
    tried = []

    def towards_noise(model, *_):
        tried.append(model)
        return model._replace(loadings=model.loadings[::-1].copy()), np.inf

    monkeypatch.setattr(cell_solver, "_solve_columns", towards_noise)
    with pytest.warns(ConvergenceWarning):
        axes = RobustPCA(2).fit(X).components_
    assert_allclose(tried[0].loadings.T @ axes.T @ axes, tried[0].loadings.T, atol=1e-9)


def test_the_graph_keeps_a_fraction_that_the_subspace_only_just_reached(monkeypatch):
    monkeypatch.setattr(
        "steadfit._subspace.fitting.fewest_components", lambda *args: args[-1](2)[1]
    )
    X = make_subspace_outliers(100, 6, 3, random_state=5)[0]
    assert RGDR(0.93, graph_weight=0).fit(X).n_components_ == 2
    assert RGDR(0.93, graph_weight=1).fit(X).explained_variance_ratio_.sum() >= 0.93


def test_the_search_for_a_fraction_recovers_from_a_low_guess():
    guess = np.arange(1, 41) ** 0.1 / 40**0.1

    def fit(count):
        return np.full(count, 1 / 40), count

    assert fewest_components(0.79, guess, 40, fit) == 32


def test_rows_that_cannot_be_located_are_refused():
    infinite, holed = X[:2].copy(), X[:2].copy()
    infinite[1, 0], holed[1, 0] = np.inf, np.nan
    with pytest.raises(ValueError, match="infinity, first in row 1"):
        RGDR(2, cellwise=True).fit(X).embed(infinite)
    with pytest.raises(ValueError, match="NaN, first in row 1"):
        RGDR(2).fit(X).score_samples(holed)
    huge = np.where(np.isnan(holed), np.nan, 3e38).astype(np.float32)
    with pytest.raises(ValueError, match="too large for float32"):
        RobustPCA(2, cellwise=False).fit(X / 100).transform(huge)


def test_the_detector_takes_a_lone_row_with_a_hole(backend):
    detector = RGDRDetector(backend=backend).fit(X)
    holed = X[:2].copy()
    holed[0, 0] = np.nan
    assert_allclose(detector.score_samples(holed[:1]), detector.score_samples(holed)[:1])


def two_factors(rng, n_columns):
    rows = rng.normal(size=(600, 2)) @ rng.normal(size=(2, n_columns))
    return rows + 0.2 * rng.normal(size=rows.shape)


def test_groups_beside_the_trusted_clump_are_not_flagged():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random((600, 2)) < [0.25, 0.15], rng.normal(0, 0.01, (600, 3))])
    scores = RobustPCA(2, cellwise=False, standardize=False).fit(X).score_samples(X)
    assert np.mean(scores < -1) < 0.1


def test_a_tied_column_does_not_excuse_far_rows():
    rng = np.random.default_rng(0)
    X = two_factors(rng, 8)
    X[:, 0] = rng.random(len(X)) < 0.4
    X[:90, 1:] += rng.normal(0, 15, (90, 7))
    assert (RobustPCA(2, cellwise=False).fit(X).score_samples(X[:90]) < -1).all()


def test_wrong_cells_are_no_part_of_the_variance():
    rng = np.random.default_rng(0)
    X = two_factors(rng, 20)
    clean, damaged = (
        RobustPCA(2, standardize=False).fit(rows).explained_variance_ratio_.sum()
        for rows in (X, X + 15 * (rng.random(X.shape) < 0.08))
    )
    assert damaged == pytest.approx(clean, abs=0.01)


def test_float32_rows_far_from_the_origin_keep_their_differences():
    rows = np.float32(X + 1e5)
    model = RobustPCA(2, cellwise=False).fit(rows)
    expected = (np.float64(rows) - rows[0]) / model.scale_ @ model.components_.T
    assert_allclose(model.transform(rows) - model.transform(rows[:1]), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("container", "shape", "n_components", "request_"),
    [
        (np.asarray, (300, 3000), 2, "A model of the cells"),
        (np.asarray, (200, 120), 110, "Weighing the cells"),
        (sp.csr_matrix, (200_000, 30), 2, "Judging each cell of a sparse X"),
    ],
)
def test_too_large_a_fit_of_cells_is_refused_before_it_starts(
    monkeypatch, container, shape, n_components, request_
):
    monkeypatch.setattr("steadfit._runtime.memory.memory_limit", lambda: 20_000_000)
    monkeypatch.delattr("steadfit._subspace.fitting.draw_sample")
    with pytest.raises(ValueError, match=request_):
        RobustPCA(n_components).fit(container(np.eye(*shape)))


def test_a_step_on_a_sample_starts_a_long_table_nearer_the_same_end(monkeypatch):
    X = make_subspace_outliers(40_000, 24, 2, random_state=0)[0]
    warmed = RobustPCA(2, cellwise=False).fit(X)
    monkeypatch.setattr("steadfit._subspace.fitting.WARM_UP_FROM_ROWS", np.inf)
    cold = RobustPCA(2, cellwise=False).fit(X)
    assert warmed.objective_history_[0] < cold.objective_history_[0]
    assert warmed.objective_history_[-1] == pytest.approx(cold.objective_history_[-1], rel=1e-4)
