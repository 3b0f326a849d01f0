import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy

from oracles import paper_objective
from steadfit._backend import Backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.types.ldl import RowTargets
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.losses import LOSSES
from steadfit._softmax.margin import Margin
from steadfit._softmax.objective import Objective
from steadfit._softmax.problem import Packed

REFERENCE = Backend()
seeds = st.integers(0, 2**31)
margins = st.builds(
    Margin,
    width=st.sampled_from([0.02, 0.3]),
    weight=st.sampled_from([0.0, 2.0]),
    temperature=st.sampled_from([0.1, 1.0]),
    hinge=st.booleans(),
    share_ties=st.booleans(),
)


def objectives_of(*names):
    return st.builds(
        Objective,
        loss=st.sampled_from([LOSSES[name] for name in names]),
        margin=margins,
        entropy_weighting=st.booleans(),
        alpha=st.sampled_from([0.0, 0.7]),
        smoothing=st.sampled_from([0.01, 0.1]),
    )


objectives = objectives_of(*LOSSES)
SOFT = Objective(LOSSES["absolute"], Margin(0.1, 1.0), True, 0.0, 0.01)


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

    def pack(self, kernels, form=np.float64):
        if form == "csr":
            return kernels.pack_sparse(sp.csr_matrix(self.X), self.shift, self.factor)
        blocks = np.split(self.X.astype(form), range(32, len(self.X), 4096))
        return kernels.pack_dense(blocks, len(self.X), self.shift, self.factor, form)

    def targets(self):
        top, _, entropies = REFERENCE.label_statistics(self.D)
        return RowTargets(self.D, top, self.weights, entropies)

    def logits(self):
        return (self.X - self.shift) * self.factor @ self.theta[:, :-1].T + self.theta[:, -1]

    def function(self, kernels, objective, form=np.float64):
        rows = self.pack(kernels, form)
        targets = kernels.pack_targets(rows, self.targets())
        return lambda theta=self.theta: kernels.evaluate(rows, targets, theta, objective)


def assert_same_evaluation(found, expected, tolerance):
    assert_allclose(found[:2], expected[:2], rtol=tolerance, atol=tolerance)
    size = 1 + np.abs(expected.gradient).max()
    assert_allclose(found.gradient, expected.gradient, rtol=0, atol=tolerance * size)


@pytest.mark.parametrize("form", [np.float64, np.float32, "csr"])
@given(st.integers(1, 300), st.integers(1, 21), st.integers(2, 40), objectives, seeds)
def test_native_matches_reference_on_ragged_shapes(native, form, n, p, m, objective, seed):
    case = Case(n, p, m, seed)
    tolerance = 1e-3 if form is np.float32 else 1e-10
    found, expected = (
        case.function(native, objective, form)(),
        case.function(REFERENCE, objective)(),
    )
    assert_same_evaluation(found, expected, tolerance)


@pytest.mark.parametrize("form", [np.float64, "csr"])
@given(objectives, seeds)
def test_gradient_matches_finite_differences(kernels, form, objective, seed):
    case = Case(19, 3, 4, seed)
    function = case.function(kernels, objective, form)
    steps = 1e-7 * np.eye(case.theta.size).reshape(-1, *case.theta.shape)
    slopes = [function(case.theta + h).smooth - function(case.theta - h).smooth for h in steps]
    assert_allclose(function().gradient.ravel(), np.divide(slopes, 2e-7), rtol=1e-4, atol=1e-4)


@given(objectives_of("absolute", "kl"), seeds)
def test_exact_value_is_the_objective_as_written(kernels, objective, seed):
    case, margin = Case(11, 3, 5, seed), objective.margin
    expected = paper_objective(
        case.logits(),
        case.D,
        margin=margin.width,
        margin_weight=margin.weight,
        hinge=margin.hinge,
        kl=objective.loss.name == "kl",
        entropy_weighting=objective.entropy_weighting,
        weights=case.weights,
    )
    expected += objective.alpha / 2 * np.sum(case.theta[:, :-1] ** 2)
    margin = margin._replace(
        temperature=margin.temperature if margin.hinge else 1, share_ties=False
    )
    found = case.function(kernels, objective._replace(margin=margin))()
    assert found.exact == pytest.approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("hinge", [False, True])
def test_shared_ties_match_the_rule_as_written(kernels, hinge):
    case, width = Case(40, 3, 4), 0.2
    expected = 0.0
    for h, d, weight in zip(softmax(case.logits(), axis=1), case.D, case.weights, strict=True):
        tied = [j for j in range(4) if d[j] == max(d)]
        h_top = 0.98 * np.mean(h[tied]) + 0.02 * h[tied[0]]
        u = [(j not in tied) + (h[j] - h_top) / width for j in range(4)]
        expected += weight * (
            np.abs(h - d).sum() + 3 * (max(u) if hinge else np.log(np.exp(u).sum()))
        )
    assert np.sum(np.diff(np.sort(case.D))[:, -1] == 0) > 3
    objective = Objective(LOSSES["absolute"], Margin(width, 3.0, 1.0, hinge, True), False, 0.0)
    assert case.function(kernels, objective)().exact == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("form", [np.float64, np.float32, "csr"])
@given(st.integers(1, 100), st.integers(1, 9), st.integers(2, 12), seeds)
def test_the_two_halves_of_a_pass_are_matrix_products(kernels, form, n, p, m, seed):
    case, tolerance = Case(n, p, m, seed), 1e-4 if form is np.float32 else 1e-11
    rows, logits = case.pack(kernels, form), case.logits()
    assert_allclose(kernels.logits(rows, case.theta), logits - logits[:, -1:], atol=tolerance)
    on_logits, mapped = case.D - 1 / m, (case.X - case.shift) * case.factor
    expected = on_logits.T @ np.column_stack([mapped, np.ones(n)])
    assert_allclose(kernels.back_project(rows, on_logits), expected, atol=tolerance)


def test_packed_rows_take_other_targets_and_survive_a_pickle(kernels):
    case = Case(50, 4, 3)
    packed = Packed.of(case.pack(kernels), case.targets(), kernels)
    case.D, case.weights = case.D[::-1], case.weights[::-1]
    rows, targets, *_ = pickle.loads(pickle.dumps(Packed.of(packed.rows, case.targets(), kernels)))
    found = kernels.evaluate(rows, targets, case.theta, SOFT)
    assert_same_evaluation(found, case.function(REFERENCE, SOFT)(), 1e-10)


@pytest.mark.parametrize("loss", ["absolute", "kl"])
def test_saturated_logits_stay_finite(native, loss):
    case = Case(50, 4, 5)
    case.theta *= 1e4
    objective = Objective(LOSSES[loss], Margin(0.1, 1.0, 1e-6, hinge=True), True, 0.0, 1e-9)
    assert_same_evaluation(
        case.function(native, objective)(), case.function(REFERENCE, objective)(), 1e-9
    )


@pytest.mark.parametrize("form", [np.float64, np.float32, "csr"])
def test_many_blocks_give_one_result_on_any_number_of_threads(native, form):
    case = Case(30_011, 37, 13)
    one, two, five = (case.function(NativeBackend(native.isa, t), SOFT, form)() for t in (1, 2, 5))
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


@pytest.mark.parametrize("container", [np.asfortranarray, np.float32, sp.csr_matrix])
def test_column_moments(kernels, container):
    case = Case(101, 7, 2)
    X = np.float32(case.X).astype(float)
    expected = [case.weights @ terms for terms in (X - case.shift, (X - case.shift) ** 2, X != 0)]
    assert_allclose(kernels.column_moments(container(X), case.weights, case.shift), expected)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_column_moments_do_not_depend_on_threads(native, container):
    case = Case(60_000, 64, 2)  # about four times the work at which a second thread starts
    X = container(case.X)
    one, three = (
        NativeBackend(native.isa, t).column_moments(X, case.weights, case.shift) for t in (1, 3)
    )
    assert_array_equal(one, three)
    assert_allclose(one[0], case.weights @ (case.X - case.shift))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@given(st.integers(1, 50), st.integers(1, 70), st.integers(1, 20), seeds)
def test_distances_to_landmarks(kernels, container, n, count, p, seed):
    case = Case(n + count, p, 2, seed)
    case.X[:, 0] += 1e6
    A, B = np.split(case.X, [n])
    landmarks = Landmarks(container(B), case.factor)
    for power, metric in ((1, "cityblock"), (2, "sqeuclidean")):
        expected = cdist(A * case.factor, B * case.factor, metric)
        for rows in (A, sp.csr_matrix(A)):
            assert_allclose(landmarks.distances(rows, power, kernels), expected, atol=1e-7)
        among = landmarks.distances(landmarks.points, power, kernels)
        assert_allclose(among, cdist(B * case.factor, B * case.factor, metric), atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_decay_takes_an_overflow_for_far_away(kernels, dtype):
    distances = np.append(np.linspace(0, 50, 35), [1e308, np.inf, np.nan]).reshape(2, -1)
    found = kernels.decay(distances, 2.0, dtype)
    assert found.dtype == dtype
    expected = np.exp(-2 * np.fmin(distances, 1e3))
    assert_allclose(found, expected, rtol=30 * np.finfo(dtype).eps * 10, atol=1e-17)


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


def test_a_long_lbfgs_direction_does_not_depend_on_threads(native):
    rng = np.random.default_rng(0)
    steps, scales = rng.random((2, 2, 500_001))
    changes = steps * (1 + scales)
    arguments = steps, changes, (steps * changes).sum(axis=1), 1, 3, *scales
    one, three = (NativeBackend(native.isa, t).lbfgs_direction(*arguments) for t in (1, 3))
    assert_array_equal(one, three)
    assert_allclose(one, REFERENCE.lbfgs_direction(*arguments), atol=1e-10)


def test_mismatched_shapes_are_refused(native):
    case = Case(20, 3, 4)
    for theta in (case.theta[1:], case.theta[:, 1:]):
        with pytest.raises(ValueError, match="wrong shape"):
            case.function(native, SOFT)(theta)
