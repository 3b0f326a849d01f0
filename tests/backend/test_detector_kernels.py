"""The detector's routines against plain statements of them."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from steadfit import RGDRDetector
from steadfit._backend import get_backend, loader
from steadfit._backend.types.detector import NoveltyPlan, OutlierPlan, Symmetric, Units

few_examples = settings(
    max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
needs_native = pytest.mark.skipif(loader.ISA is None, reason="the extension is not built")


def problem(n, p, rank, seed):
    rng = np.random.default_rng(seed)
    units = Units(rng.normal(size=p), rng.uniform(0.5, 2, p), rng.uniform(3, 9, p))
    axes = np.linalg.qr(rng.normal(size=(p, min(rank, p))))[0].T
    matrix = Symmetric(np.full(p, 2.0), axes, rng.uniform(-1.9, 3, len(axes)))
    whole = 2 * np.eye(p) + axes.T * matrix.strengths @ axes
    X = rng.standard_t(2, (n, p))
    Z = np.clip((X - units.centre) / units.scale, -units.limit, units.limit)
    return rng, units, matrix, whole, X, Z


def mean_of_nearest(points, references, k):
    squared = np.sort(cdist(points, references, "sqeuclidean"))
    return np.array([row[int(row[0] < 1e-9) :][:k].mean() for row in squared])


def outlier_plan(n, p, rank, shared, seed):
    rng, units, precision, whole, X, Z = problem(n, p, rank, seed)
    points, mean = 2 * np.arcsinh(Z / 2), rng.normal(size=p)
    references = rng.normal(size=(70, p)).astype(np.float32)
    references[[3, 60]] = points[[0, -1]]
    first, weights = 0 if shared else 37, rng.random(5)
    products = (Z - mean) @ whole
    terms = [
        mean_of_nearest(points, references[:37], 6),
        ((Z - mean) * products).sum(axis=1),
        (products**2 / np.diag(whole)).max(axis=1),
        np.abs(points).sum(axis=1) ** 2,
        mean_of_nearest(points, references[first:], 3),
    ]
    plan = OutlierPlan(units, mean, precision, references, 37, first, 6, 3, weights)
    return plan, X, np.column_stack(terms)


@few_examples
@given(
    st.integers(1, 70), st.integers(2, 40), st.integers(1, 30), st.booleans(), st.integers(0, 99)
)
def test_the_five_terms(kernels, n, p, rank, shared, seed):
    plan, X, terms = outlier_plan(n, p, rank, shared, seed)
    scorer = kernels.prepare_scorer(plan)
    assert_allclose(kernels.outlier_terms(scorer, X), terms, rtol=1e-4, atol=1e-6)
    for rows in (X, np.asfortranarray(X), X.astype(np.float32)):
        scores, is_complete = kernels.score_rows(scorer, rows)
        assert is_complete
        assert_allclose(scores, terms @ plan.weights, rtol=1e-4)


@few_examples
@given(st.integers(1, 70), st.integers(2, 40), st.integers(1, 30), st.integers(0, 99))
def test_the_novelty_score(kernels, n, p, rank, seed):
    rng, units, stretch, whole, X, Z = problem(n, p, rank, seed)
    references = rng.normal(size=(90, p)).astype(np.float32)
    references[5] = Z[0] @ whole
    scores, _ = kernels.score_rows(
        kernels.prepare_scorer(NoveltyPlan(units, stretch, references, 3)), X
    )
    assert_allclose(scores, mean_of_nearest(Z @ whole, references, 3), rtol=1e-4)


@pytest.mark.parametrize("offset", [0, 1000])
def test_a_match_is_exact_and_far_references_lose_no_digits(kernels, offset):
    """Dot products would blur the first, and cancel in the second."""
    rng, p = np.random.default_rng(0), 30
    references = rng.normal(size=(200, p)).astype(np.float32)
    references[150:] += offset
    X = np.vstack([references + shift for shift in (0, 1e-3, 0.5)]).astype(np.float32)
    units = Units(np.zeros(p), np.ones(p), np.full(p, 1e9))
    plan = NoveltyPlan(units, Symmetric(np.ones(p), np.eye(1, p), np.zeros(1)), references, 3)
    scores, _ = kernels.score_rows(kernels.prepare_scorer(plan), X)
    assert_allclose(scores, mean_of_nearest(X, references, 3), rtol=1e-5)


def test_only_rows_that_are_not_finite_get_nan(kernels):
    plan, X, _ = outlier_plan(40, 9, 3, True, 0)
    X[[1, 2, 3, 4], [0, 8, 4, 4]] = np.nan, np.inf, -np.inf, -1.79e308
    scorer = kernels.prepare_scorer(plan._replace(units=plan.units._replace(scale=np.full(9, 0.1))))
    scores, is_complete = kernels.score_rows(scorer, X)
    assert not is_complete
    assert list(np.flatnonzero(~np.isfinite(scores))) == [1, 2, 3]


@needs_native
@pytest.mark.parametrize(("rank", "shared"), [(3, True), (21, False)])
def test_a_row_scores_the_same_alone_in_a_batch_and_on_any_threads(rank, shared):
    plan, X, _ = outlier_plan(200, 21, rank, shared, 0)
    one, three = get_backend("native", 1), get_backend("native", 3)
    for each in (plan, NoveltyPlan(plan.units, plan.precision, plan.references, 3)):
        scorer = one.prepare_scorer(each)
        alone = np.concatenate([one.score_rows(scorer, row[None])[0] for row in X])
        assert_array_equal(three.score_rows(scorer, np.tile(X, (60, 1)))[0], np.tile(alone, 60))


@few_examples
@given(
    st.integers(1, 70), st.integers(1, 20), st.integers(1, 40), st.booleans(), st.integers(0, 99)
)
def test_the_nearest_references(kernels, n, p, m, tied, seed):
    rng = np.random.default_rng(seed)
    both = rng.integers(3, size=(n + m, p)) if tied else rng.normal(size=(n + m, p))
    rows, references = np.split(both.astype(np.float32), [n])
    k, distances = rng.integers(1, m + 1), cdist(rows, references, "sqeuclidean")
    ids, squared = kernels.nearest_references(references, rows, k)
    assert_allclose(squared, np.sort(distances)[:, :k], rtol=1e-5)
    assert_allclose(np.take_along_axis(distances, ids, axis=1), squared, rtol=1e-5)
    assert all(len(set(row)) == k for row in ids)
    assert_array_equal(kernels.nearest_references(references, rows, k, with_ids=False)[1], squared)
    gaps = ((rows[:, None] - references[ids]) ** 2).mean(axis=1)
    assert_allclose(kernels.mean_squared_gaps(references, rows, ids), gaps, rtol=1e-5)


@needs_native
def test_shapes_that_do_not_agree_are_refused():
    native, (plan, X, _) = get_backend("native"), outlier_plan(5, 4, 2, True, 0)
    for call in (
        lambda: native.nearest_references(X, X, 6),
        lambda: native.mean_squared_gaps(X, X, np.full((5, 1), 5, np.int32)),
        lambda: native.prepare_scorer(plan._replace(n_trusted=71)),
        lambda: native.prepare_scorer(plan._replace(k_regular=70)),
        lambda: native.prepare_scorer(plan._replace(mean=plan.mean[1:])),
        lambda: native.score_rows(native.prepare_scorer(plan), X[:, 1:]),
    ):
        with pytest.raises(ValueError, match=r"references|range|wrong"):
            call()


def test_unaligned_rows_are_scored_alike():
    """Only the sanitizers would see an unaligned read on x86."""
    X = np.random.default_rng(0).normal(size=(60, 3))
    detector = RGDRDetector().fit(X)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    assert detector.score_samples(unaligned).tolist() == detector.score_samples(X).tolist()
