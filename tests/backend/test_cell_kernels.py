"""The kernels of missing and wrong cells, against dense solves and against each other."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from steadfit._backend import Backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.reference.packed import pack, unpack
from steadfit._backend.types.cells import FactorModel, TrustRule
from steadfit._cells.gaussians import FactorGaussian, FullGaussian

SEEDS = st.integers(0, 2**16)


def dirty_rows(n, p, seed, d=2):
    """Rows of a factor model with holes, wrong cells, an empty row and a far one; and the model."""
    rng = np.random.default_rng(seed)
    factors = FactorGaussian(rng.normal(size=(p, d)), rng.uniform(0.1, 0.5, p))
    Y = rng.multivariate_normal(np.zeros(p), factors.covariance(), n)
    Y[-1] *= 20
    Y += (rng.random((n, p)) < 0.08) * rng.normal(scale=8, size=(n, p))
    Y[rng.random((n, p)) < 0.15] = np.nan
    Y[0] = np.nan
    return Y, factors


def rule(p, row_limit=1.0, floor=0.0):
    return TrustRule(3.0, np.full(p, 6.0), np.full(p, floor), 8.0, row_limit)


def conditional(covariance, row, given, wanted):
    slopes = np.linalg.solve(covariance[np.ix_(given, given)], covariance[np.ix_(given, wanted)]).T
    left = covariance[np.ix_(wanted, wanted)] - slopes @ covariance[np.ix_(given, wanted)]
    return slopes @ row[given], left


def check_against_dense_solves(found, Y, covariance, weights):
    """Returns the uncertainty that `found` should have."""
    columns = np.arange(Y.shape[1])
    uncertainty = np.zeros_like(covariance)
    for i, row in enumerate(Y):
        kept, out = columns[found.trusted[i]], columns[~found.trusted[i]]
        for j in columns:
            mean, variance = conditional(covariance, row, kept[kept != j], [j])
            assert_allclose(found.expected[i, j], mean[0], atol=1e-8)
            assert_allclose(found.deviations[i, j] ** 2, variance[0, 0])
        distance = row[kept] @ np.linalg.solve(covariance[np.ix_(kept, kept)], row[kept])
        assert_allclose(found.distances[i], distance, atol=1e-8)
        uncertainty[np.ix_(out, out)] += weights[i] * conditional(covariance, row, kept, out)[1]
    return uncertainty


@pytest.mark.parametrize("p", [1, 2, 11])
def test_cells_get_their_conditional_means_and_variances(kernels, p):
    Y, factors = dirty_rows(25, p, 0)
    covariance, weights = factors.covariance(), np.linspace(0, 1, len(Y))
    found = kernels.judge_cells(Y, np.linalg.inv(covariance), rule(p), weights)
    uncertainty = check_against_dense_solves(found, Y, covariance, weights)
    assert_allclose(found.uncertainty, uncertainty, atol=1e-9)
    sizes = np.abs(Y - found.expected) / found.deviations
    assert not (sizes[~found.trusted] < 3).any()
    has_room = 2 * found.trusted.sum(axis=1) > (~np.isnan(Y)).sum(axis=1)
    assert not (sizes[found.trusted & has_room[:, None]] > 3).any()


def test_factors_give_conditional_means_and_variances_too(kernels):
    Y, factors = dirty_rows(12, 30, 0)
    weights = np.linspace(0, 1, len(Y))
    found = factors.judge(Y, rule(30), kernels, weights)
    uncertainty = check_against_dense_solves(found, Y, factors.covariance(), weights)
    assert_allclose(found.uncertainty, np.diag(uncertainty))


def test_factors_and_their_full_covariance_distrust_nearly_the_same_cells(kernels):
    Y, factors = dirty_rows(30, 80, 1)
    Y = Y[:-1]
    wide = factors.judge(Y, rule(80, 4.0), kernels).trusted
    full = kernels.judge_cells(Y, np.linalg.inv(factors.covariance()), rule(80, 4.0)).trusted
    assert (~full & ~np.isnan(Y)).sum() > 100
    assert (wide != full).sum() <= 3


@given(st.integers(2, 140), st.integers(1, 20), st.sampled_from([0.0, 0.6]), SEEDS)
def test_native_judgements_match_numpy(native, n, p, floor, seed):
    Y, factors = dirty_rows(n, p, seed)
    full = FullGaussian(np.linalg.inv(factors.covariance()))
    for gaussian in (full, factors):
        found, expected = (
            gaussian.judge(Y, rule(p, 4.0, floor), kernels, np.linspace(0, 1, n))
            for kernels in (native, Backend())
        )
        for ours, theirs in zip(found, expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-7, atol=1e-7)


def factor_problem(n, p, d, seed):
    rng = np.random.default_rng(seed)
    X, trusted = rng.normal(size=(n, p)), rng.random((n, p)) < 0.7
    X[~trusted] = rng.choice([np.nan, 1e30], (~trusted).sum())
    model = FactorModel(rng.uniform(0.5, 2, p), rng.normal(size=p), rng.normal(size=(p, d)), 0.3)
    return X, trusted, rng.random(n) * (rng.random(n) < 0.9), model


def test_row_sums_match_dense_posteriors_and_likelihoods(kernels):
    X, trusted, weights, model = factor_problem(70, 9, 3, 0)
    W = model.loadings
    joint = np.block([[W @ W.T + model.noise * np.eye(9), W], [W.T, np.eye(3)]])
    moments, cross, deviance = np.zeros((70, 4, 4)), np.zeros((4, 9)), 0
    for i, row in enumerate(X / model.scale - model.mean):
        kept = np.flatnonzero(trusted[i])
        z, covariance = conditional(joint, row, kept, [9, 10, 11])
        z = np.append(z, 1)
        moments[i] = weights[i] * (np.outer(z, z) + np.pad(covariance, (0, 1)))
        cross[:, kept] += weights[i] * np.outer(z, row[kept])
        density = multivariate_normal(cov=joint[np.ix_(kept, kept)]).logpdf(row[kept])
        deviance -= weights[i] * (2 * density + len(kept) * np.log(2 * np.pi))
    found = kernels.solve_rows(X, trusted, weights, model)
    assert_allclose(unpack(found.moments), moments.sum(axis=0))
    assert_allclose(unpack(found.left_out), np.einsum("ij,iab->jab", ~trusted, moments))
    assert_allclose(found.cross, cross)
    assert_allclose(found.deviance, deviance)


@given(st.integers(1, 300), st.integers(1, 20), st.integers(1, 12), st.booleans(), SEEDS)
def test_native_row_sums_match_numpy(native, n, p, d, single, seed):
    X, *rest = factor_problem(n, p, d, seed)
    X = np.asfortranarray(X, np.float32) if single else X
    for ours, theirs in zip(
        native.solve_rows(X, *rest), Backend().solve_rows(X, *rest), strict=True
    ):
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("order", [1, 2, 13])
def test_column_solves(kernels, order):
    rng = np.random.default_rng(0)
    roots, truth = rng.normal(size=(7, order, order + 3)), rng.normal(size=(7, order))
    grams = roots @ roots.transpose(0, 2, 1)
    assert_allclose(
        kernels.solve_columns(pack(grams), np.einsum("jab,jb->ja", grams, truth)), truth
    )


def test_results_ignore_the_thread_count(native):
    """Each call is several times the size from which the kernel uses threads."""
    Y, factors = dirty_rows(6000, 40, 0)
    judged = Y, np.linalg.inv(factors.covariance()), rule(40, 4.0), np.linspace(0, 1, len(Y))
    problem = factor_problem(12_000, 40, 8, 0)
    one, three = (
        [
            *k.judge_cells(*judged),
            *factors.judge(Y, judged[2], k, judged[3]),
            *k.solve_rows(*problem),
        ]
        for k in (NativeBackend(native.isa, 1), NativeBackend(native.isa, 3))
    )
    for first, second in zip(one, three, strict=True):
        assert_array_equal(first, second)


def test_wrong_shapes_are_refused(native):
    X, trusted, weights, model = factor_problem(5, 4, 2, 0)
    for call in (
        lambda: native.judge_cells(X, np.eye(3), rule(4)),
        lambda: native.judge_cells(X, np.eye(4), rule(3)),
        lambda: native.solve_rows(X, trusted[1:], weights, model),
        lambda: native.solve_columns(np.ones((2, 4)), np.ones((2, 2))),
    ):
        with pytest.raises(ValueError, match="wrong"):
            call()
