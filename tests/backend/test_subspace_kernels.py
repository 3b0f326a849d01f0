import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from steadfit._backend import get_backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.types.subspace import CentredRows, RobustLoss
from steadfit._robust.constants import SPREAD_RULE

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
}


def draw(n, p, d, dtype=np.float64, layout="rows"):
    rng = np.random.default_rng([n, p, d])
    X = LAYOUTS[layout](rng.normal(size=(n, p)).astype(dtype))
    basis = np.linalg.qr(rng.normal(size=(p, min(d, p))))[0].T
    return CentredRows(X, rng.normal(size=p), rng.uniform(0.5, 2, p)), basis, rng.random(n)


@given(
    st.tuples(st.integers(1, 100), st.integers(1, 70), st.integers(1, 40)),
    st.sampled_from([np.float64, np.float32]),
    st.sampled_from(list(LAYOUTS)),
)
@example((203, 301, 170), np.float32, "rows")
def test_the_passes_over_x_match_their_formulas(kernels, shape, dtype, layout):
    rows, basis, b = draw(*shape, dtype, layout)
    Y = (rows.X - rows.centre) * rows.factor
    Z = Y @ basis.T
    scores, squared = kernels.locate(rows, basis)
    assert_allclose(scores, Z, atol=1e-12)
    assert_allclose(squared, ((Y - Z @ basis) ** 2).sum(axis=1), atol=1e-20)
    loss = RobustLoss(2.0, 30.0, 0.5)
    weights, total, *moments = kernels.reweighted_scatter(rows, basis, loss)
    for found, expected in zip(
        (weights, total), kernels.robust_weights(squared, loss), strict=True
    ):
        assert_allclose(found, expected, atol=1e-20)
    for left, w, (sums, products) in [
        (Z, b, kernels.weighted_cross(rows, b, Z)),
        (Y, weights, moments),
    ]:
        assert_allclose(sums, w @ Y, atol=1e-11)
        assert_allclose(products, left.T @ np.diag(w) @ Y, atol=1e-10)
    if len(basis) < Y.shape[1]:
        along = kernels.reweighted_scatter(rows, basis, loss, along_basis=True)
        assert_allclose(along.products, basis @ moments[1], atol=1e-10)


SERIES = {
    "gaussian": lambda values: values,
    "sorted": np.sort,
    "a far outlier": lambda values: values * np.append(1e12, np.ones(values.shape[1] - 1)),
}


@given(st.integers(3, 700), st.sampled_from(list(SERIES)))
def test_the_tightest_majority_matches_a_search_of_the_runs(kernels, n, shape):
    values = SERIES[shape](np.random.default_rng(n).normal(size=(19, n))).astype(np.float32)
    size = int(np.ceil(0.55 * n))
    starts = np.linspace(0, n - size, 31).round().astype(np.int32)
    runs = sliding_window_view(np.sort(values).astype(float), size, axis=1)[:, starts]
    tightest = runs[np.arange(19), runs.std(axis=2).argmin(axis=1)]
    expected = tightest.mean(axis=1), tightest.std(axis=1)
    assert_allclose(kernels.tightest_majorities(values, starts, size), expected, atol=1e-5)


@given(st.integers(1, 60), st.integers(0, 99))
def test_the_spreads_match_their_twin(native, n, seed):
    rng = np.random.default_rng(seed)
    columns = rng.standard_t(1, (12, n))
    columns[:8] = np.round(columns[:8] / 2 ** np.arange(8)[:, None]) + 7
    columns[rng.random(columns.shape) < rng.random((12, 1))] = np.nan
    found, twin = (
        one.sorted_spreads(np.sort(columns), SPREAD_RULE) for one in (native, get_backend("numpy"))
    )
    assert_allclose(found, twin, rtol=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_spoils_its_own_row_alone(kernels, bad):
    rows, basis, _ = draw(100, 13, 3)
    rows.X[[3, 40], 12] = bad
    assert list(np.flatnonzero(~np.isfinite(kernels.locate(rows, basis)[1]))) == [3, 40]


def test_robust_weights_by_hand(kernels):
    squared = np.array([0.0, 4.0, 12.0, 1e300])
    weights, loss = kernels.robust_weights(squared, RobustLoss(4.0))
    assert_allclose(weights, [1, 1 / 4, 1 / 16, 0], atol=1e-200)
    assert loss == pytest.approx(0 + 2 + 3 + 4)
    weights, loss = kernels.robust_weights(squared[:3], RobustLoss(np.inf))
    assert (list(weights), loss) == ([1, 1, 1], 16)
    weights, loss = kernels.robust_weights(squared[:3], RobustLoss(4.0, 4.0, 0.5))
    assert (list(weights), loss) == ([1, 1 / 4, 1 / 32], 0 + 2 + 2.5)


def test_subspace_kernels_do_not_depend_on_threads(native):
    rows, basis, b = draw(60_003, 30, 7)
    many = np.random.default_rng(0).exponential(size=400_003)  # eight threads' worth

    def run(kernels):
        scores, squared = kernels.locate(rows, basis)
        return (
            scores,
            squared,
            *kernels.weighted_cross(rows, b, scores),
            *kernels.reweighted_scatter(rows, basis, RobustLoss(20.0, 90.0)),
            *kernels.robust_weights(many, RobustLoss(2.0, 3.0)),
        )

    for one, three in zip(*(run(NativeBackend(native.isa, t)) for t in (1, 3)), strict=True):
        assert_array_equal(one, three)


@given(st.integers(1, 300), st.integers(1, 12))
@example(9000, 70)
def test_a_reweighting_step_matches_scipy_and_numpy(kernels, n, d):
    rng = np.random.default_rng([n, d])
    points = 1e6 + rng.normal(size=(n, d))
    centre, whitening = points[0], rng.normal(size=(d, d))
    expected = cdist(points, [centre], "mahalanobis", VI=whitening.T @ whitening)[:, 0] ** 2
    assert_allclose(kernels.squared_mahalanobis(points.T, centre, whitening), expected, atol=1e-9)
    kept = rng.permutation(n)[: n // 2 + 1]
    mean, products = kernels.kept_moments(points.T, kept)
    assert_allclose(mean, points[kept].mean(axis=0), rtol=1e-13)
    assert_allclose(products / len(kept), np.cov(points[kept].T, ddof=0), atol=1e-9)


def test_a_kept_point_must_exist(native):
    with pytest.raises(ValueError, match="out of range"):
        native.kept_moments(np.ones((2, 5)), np.array([0, 5]))
