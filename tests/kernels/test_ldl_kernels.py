import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from oracles import paper_objective
from steadfit._backend import Kernels
from steadfit._backend.native import NativeKernels
from steadfit._backend.types.ldl import Loss

REFERENCE = Kernels()
seeds = st.integers(0, 2**31)
losses = st.builds(
    Loss,
    kl=st.booleans(),
    entropy_weighting=st.booleans(),
    hinge=st.booleans(),
    margin=st.sampled_from([0.02, 0.3]),
    margin_weight=st.sampled_from([0.0, 2.0]),
    mu=st.sampled_from([0.01, 0.1]),
    tau=st.sampled_from([0.1, 1.0]),
    share_ties=st.booleans(),
)
SOFT = Loss(False, True, False, 0.1, 1.0, 0.01, 1.0)


class Case:
    def __init__(self, n, p, m, seed=0):
        rng = np.random.default_rng(seed)
        self.X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.6)
        self.D = rng.dirichlet(np.ones(m), n)
        self.D[::5] = np.eye(m)[rng.integers(m, size=len(self.D[::5]))]
        self.D[1::3] = rng.multinomial(4, np.ones(m) / m, len(self.D[1::3])) / 4  # ties
        self.weights = rng.integers(0, 3, n) + (np.arange(n) == 0) * 0.5
        self.shift, self.factor = rng.normal(size=p), rng.random(p)
        self.theta = rng.normal(size=(m, p + 1)) / np.sqrt(p)

    def function(self, kernels, loss, form=np.float64):
        if form == "csr":
            form = np.float64
            features = kernels.pack_sparse(sp.csr_matrix(self.X), self.shift, self.factor)
        else:
            X = self.X.astype(form)
            features = kernels.pack_dense([X], len(X), self.shift, self.factor, form)
        top, _, entropies = kernels.label_statistics(self.D)
        targets = kernels.pack_targets(self.D, top, self.weights, entropies, form)
        return lambda theta=self.theta: kernels.evaluate(features, targets, theta, loss)


def assert_same_evaluation(found, expected, tolerance):
    assert_allclose(found[:2], expected[:2], rtol=tolerance, atol=tolerance)
    size = 1 + np.abs(expected.gradient).max()
    assert_allclose(found.gradient, expected.gradient, rtol=0, atol=tolerance * size)


@pytest.mark.parametrize("form", [np.float64, np.float32, "csr"])
@given(st.integers(1, 300), st.integers(1, 21), st.integers(2, 40), losses, seeds)
def test_native_matches_reference_on_ragged_shapes(native, form, n, p, m, loss, seed):
    case = Case(n, p, m, seed)
    tolerance = 1e-3 if form is np.float32 else 1e-10
    found, expected = case.function(native, loss, form)(), case.function(REFERENCE, loss)()
    assert_same_evaluation(found, expected, tolerance)


@pytest.mark.parametrize("form", [np.float64, "csr"])
@given(losses, seeds)
def test_gradient_matches_finite_differences(kernels, form, loss, seed):
    case = Case(19, 3, 4, seed)
    function = case.function(kernels, loss, form)
    steps = 1e-7 * np.eye(case.theta.size).reshape(-1, *case.theta.shape)
    slopes = [function(case.theta + h).smooth - function(case.theta - h).smooth for h in steps]
    assert_allclose(function().gradient.ravel(), np.divide(slopes, 2e-7), rtol=1e-4, atol=1e-4)


@given(losses, seeds)
def test_exact_value_is_the_objective_as_written(kernels, loss, seed):
    case = Case(11, 3, 5, seed)
    logits = (case.X - case.shift) * case.factor @ case.theta[:, :-1].T + case.theta[:, -1]
    expected = paper_objective(
        logits,
        case.D,
        margin=loss.margin,
        margin_weight=loss.margin_weight,
        hinge=loss.hinge,
        kl=loss.kl,
        entropy_weighting=loss.entropy_weighting,
        weights=case.weights,
    )
    as_written = loss._replace(tau=loss.tau if loss.hinge else 1.0, share_ties=False)
    found = case.function(kernels, as_written)()
    assert found.exact == pytest.approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("kl", [False, True])
def test_saturated_logits_stay_finite(native, kl):
    case = Case(50, 4, 5)
    case.theta *= 1e4
    loss = SOFT._replace(kl=kl, hinge=True, tau=1e-6, mu=1e-9)
    assert_same_evaluation(case.function(native, loss)(), case.function(REFERENCE, loss)(), 1e-9)


@pytest.mark.parametrize("form", [np.float64, np.float32, "csr"])
def test_many_blocks_give_one_result_on_any_number_of_threads(native, form):
    case = Case(30_011, 37, 13)
    one, two, five = (case.function(NativeKernels(native.isa, t), SOFT, form)() for t in (1, 2, 5))
    assert_same_evaluation(two, one, 0)
    assert_same_evaluation(five, one, 0)
    expected = case.function(REFERENCE, SOFT)()
    assert_same_evaluation(one, expected, 1e-4 if form is np.float32 else 1e-10)


def test_a_thousand_labels(native):
    case = Case(70, 5, 1000)
    for form in (np.float64, "csr"):
        found = case.function(native, SOFT, form)()
        assert_same_evaluation(found, case.function(REFERENCE, SOFT)(), 1e-10)


@given(st.integers(1, 40), st.integers(2, 9), seeds)
def test_label_statistics_with_ties_and_zeros(kernels, n, m, seed):
    D = np.random.default_rng(seed).multinomial(4, np.ones(m) / m, n) / 4
    top, gap, entropies = kernels.label_statistics(D)
    assert_array_equal(top, D.argmax(axis=1))
    assert_allclose(gap, np.diff(np.sort(D))[:, -1])
    assert_allclose(entropies, entropy(D, axis=1), atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_column_moments(kernels, dtype):
    case = Case(101, 7, 2)
    X = np.asfortranarray(case.X, dtype)
    expected = [case.weights @ (X - case.shift) ** power for power in (1, 2)]
    assert_allclose(kernels.column_moments(X, case.weights, case.shift), expected)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 20), seeds)
def test_manhattan_distances(kernels, n, count, p, seed):
    A, B = np.split(Case(n + count, p, 2, seed).X, [n])
    expected = cdist(A, B, "cityblock")
    assert_allclose(kernels.manhattan(A, B), expected)
    overlap = kernels.manhattan_overlap(sp.csr_matrix(A), sp.csr_matrix(B.T))
    assert_allclose(abs(A).sum(1)[:, None] + abs(B).sum(1) - overlap, expected, atol=1e-12)


@pytest.mark.parametrize(("first", "last"), [(0, 0), (0, 2), (3, 7)])
def test_lbfgs_direction_matches_dense_bfgs_updates(kernels, first, last):
    rng = np.random.default_rng(0)
    steps, gradient, metric = rng.normal(size=(4, 9)), rng.normal(size=9), 1 + rng.random(9)
    changes = steps * (1 + rng.random(9))
    curvatures = (steps * changes).sum(axis=1)
    H, newest = np.diag(metric), (last - 1) % 4
    if last > first:
        H = H * curvatures[newest] / (changes[newest] @ H @ changes[newest])
    for i in np.arange(first, last) % 4:
        V = np.eye(9) - np.outer(changes[i], steps[i]) / curvatures[i]
        H = V.T @ H @ V + np.outer(steps[i], steps[i]) / curvatures[i]
    found = kernels.lbfgs_direction(steps, changes, curvatures, first, last, gradient, metric)
    assert_allclose(found, -H @ gradient)


def test_mismatched_shapes_are_refused(native):
    case = Case(20, 3, 4)
    for theta in (case.theta[1:], case.theta[:, 1:]):
        with pytest.raises(ValueError, match="wrong shape"):
            case.function(native, SOFT)(theta)
