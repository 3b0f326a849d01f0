"""Kernel ridge, the heads, and the expansion of one row."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, logsumexp, softmax

from steadfit._backend import Backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.types.ldl import Likelihood

seeds = st.integers(0, 2**31)


@given(seed=seeds, n=st.integers(1, 130), dtype=st.sampled_from([np.float32, np.float64]))
def test_cholesky_is_the_lower_root_and_refuses_a_matrix_with_none(kernels, seed, n, dtype):
    rng = np.random.default_rng(seed)
    root = np.tril(rng.normal(size=(n, n)), -1) / n + np.diag(rng.uniform(1, 2, n))
    gram = (root @ root.T).astype(dtype)
    found = kernels.cholesky(gram.copy())
    assert found.dtype == dtype
    assert_allclose(found, root, atol=30 * np.finfo(dtype).eps)
    gram[-1, -1] = -1
    with pytest.raises(ValueError, match="positive definite"):
        kernels.cholesky(gram)


def test_cholesky_is_the_same_on_any_number_of_threads(native):
    X = np.random.default_rng(0).normal(size=(900, 5))
    gram = (np.exp(-cdist(X, X)) + np.eye(len(X))).astype(np.float32)
    one, three = (NativeBackend(native.isa, threads).cholesky(gram.copy()) for threads in (1, 3))
    assert_array_equal(one, three)
    assert_allclose(one @ one.T, gram, atol=1e-5)


@given(
    seed=seeds,
    shape=st.tuples(st.integers(0, 70), st.integers(1, 70)),
    turned_share=st.floats(0, 1),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_division_by_a_turned_triangle_is_a_dense_solve(kernels, seed, shape, turned_share, dtype):
    rng, n = np.random.default_rng(seed), shape[1]
    lower = np.tril(rng.normal(size=(n, n)), -1) / n + np.diag(rng.uniform(1, 2, n))
    turned = round(turned_share * n)
    rotation, rows = np.linalg.qr(rng.normal(size=(turned, turned)))[0], rng.normal(size=shape)
    root = np.hstack([lower[:, :turned] @ rotation, lower[:, turned:]])
    found = kernels.divide_by_transpose(*(part.astype(dtype) for part in (rows, lower, rotation)))
    assert found.dtype == dtype
    assert_allclose(found, np.linalg.solve(root, rows.T).T, atol=100 * np.finfo(dtype).eps)


@given(
    seed=seeds,
    shape=st.tuples(st.integers(1, 3), st.integers(2, 7), st.integers(1, 300)),
    has_shift=st.booleans(),
    are_likelihoods=st.booleans(),
)
def test_newtons_sums_match_finite_differences(kernels, seed, shape, has_shift, are_likelihoods):
    rng, (k, m, n) = np.random.default_rng(seed), shape
    sources, weights = rng.normal(size=shape), rng.dirichlet(np.ones(n))
    targets, x = rng.dirichlet(np.ones(m), n).T, rng.normal(size=k + m * has_shift)

    def score(x):
        shift = x[k:, None] if has_shift else 0
        log_h = log_softmax(np.tensordot(x[:k], sources, 1) + shift, axis=0)
        rows = logsumexp(log_h, 0, targets) if are_likelihoods else (targets * log_h).sum(axis=0)
        return rows @ weights

    def of_shares(x):
        return kernels.newton_sums(sources, Likelihood(targets, False), weights, x).gradient

    found = kernels.newton_sums(sources, Likelihood(targets, are_likelihoods), weights, x)
    assert found.score == pytest.approx(score(x))
    assert_allclose(found.gradient, approx_fprime(x, score), atol=1e-6)
    assert_allclose(-found.curvature, approx_fprime(x, of_shares).reshape(len(x), -1), atol=1e-6)


@given(seed=seeds, n=st.integers(1, 130), n_targets=st.integers(1, 60))
def test_kernel_ridge_is_a_dense_solve(kernels, seed, n, n_targets):
    rng = np.random.default_rng(seed)
    X, targets = rng.normal(size=(n, 2)), rng.normal(size=(n, n_targets))
    distances, penalties = cdist(X, X, "cityblock"), rng.uniform(0.1, 3, n)
    inverse = np.linalg.inv(np.exp(-0.7 * distances) + np.diag(penalties))
    coefficients, diagonal = kernels.kernel_ridge(distances, 0.7, penalties, targets)
    assert_allclose(coefficients, inverse @ targets, atol=2e-4)
    assert_allclose(diagonal, inverse.diagonal(), rtol=1e-4)


def test_kernel_ridge_refuses_what_it_cannot_factor(kernels):
    with pytest.raises(ValueError, match="not positive definite"):
        kernels.kernel_ridge(np.zeros((3, 3)), 1.0, np.full(3, -0.5), np.ones((3, 1)))


@given(
    seed=seeds,
    n=st.integers(1, 40),
    m=st.integers(2, 11),
    dtype=st.sampled_from([np.float32, np.float64]),
    mixes=st.booleans(),
)
def test_a_head_is_a_softmax_whose_largest_is_the_predicted_label(
    kernels, seed, n, m, dtype, mixes
):
    rng = np.random.default_rng(seed)
    logits, deciding = rng.normal(size=(2, n, m)).round().astype(dtype)  # with ties
    weights, bias = (rng.normal(size=(m, m)), rng.normal(size=m)) if mixes else (None, None)
    found = kernels.softmax_in_step(logits, deciding, weights, bias)
    assert found.dtype == dtype
    assert_array_equal(found.argmax(axis=1), deciding.argmax(axis=1))
    assert_allclose(found.sum(axis=1), 1, atol=1e-6)
    assert_allclose(found, Backend().softmax_in_step(logits, deciding, weights, bias), atol=1e-5)
    plain = softmax(logits @ weights.T + bias if mixes else logits, axis=1)
    agrees = plain.argmax(axis=1) == deciding.argmax(axis=1)
    assert_allclose(found[agrees], plain[agrees], atol=1e-5)


@pytest.mark.parametrize("label", range(5))
def test_pooling_gives_the_nearest_distribution_in_which_the_label_leads(kernels, label):
    shares = np.array([0.4, 0.3, 0.15, 0.1, 0.05])
    nearest = minimize(
        lambda h: np.sum((h - shares) ** 2),
        shares,
        constraints={"type": "ineq", "fun": lambda h: np.delete(h[label] - h, label)},
        tol=1e-12,
    ).x
    found = kernels.softmax_in_step(np.log([shares]), np.eye(5)[[label]], None, None)
    assert_allclose(found[0], nearest, atol=1e-5)


@given(
    seed=seeds,
    count=st.integers(1, 70),
    p=st.integers(1, 9),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_one_row_expands_as_its_formula_says(kernels, seed, count, p, dtype):
    rng = np.random.default_rng(seed)
    points, row = (rng.normal(1e3, size=(n, p)).astype(dtype) for n in (count, 1))
    factor, coef = rng.random(p), rng.normal(size=(2, 3, count))
    packed = kernels.pack_expansion(points, factor, np.array([[1, 0.3], [2, 0.2]]), coef)
    l1, l2 = (cdist(row * factor, points * factor, name) for name in ("cityblock", "sqeuclidean"))
    expected = np.exp(-0.3 * l1) @ coef[0].T + np.exp(-0.2 * l2) @ coef[1].T
    assert_allclose(kernels.expand_row(row, packed), expected, atol=1e-10)
    assert_allclose(kernels.expand_row(np.full((1, p), 1e300), packed), 0, atol=1e-12)
