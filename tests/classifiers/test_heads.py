"""The shares, and the chance of being the top label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.base import clone

from steadfit import LDL4C, LDL4CCV, KernelRidgeLDL
from steadfit._backend import get_backend
from steadfit._softmax import (
    fit_temperature,
    intercept_shift,
    likelihood_of_shares,
    likelihood_of_votes,
)
from steadfit.datasets import make_label_distributions
from steadfit.metrics import kl_divergence

X, D = make_label_distributions(3500, 5, 6, sharpness=0.5, n_votes=30, random_state=0)
TRAIN, TEST = slice(500), slice(500, None)
SEARCH = LDL4CCV(kernels=["linear"])
each_model = pytest.mark.parametrize("model", [LDL4C(), SEARCH, KernelRidgeLDL()], ids=repr)


@each_model
def test_both_heads_are_right_and_in_step_with_predict(model, backend):
    model = clone(model).set_params(backend=backend).fit(X[TRAIN], D[TRAIN])
    labels, shares, top = (
        f(X[TEST]) for f in (model.predict, model.predict_proba, model.predict_top_proba)
    )
    assert_array_equal(shares.argmax(axis=1), labels)
    assert_array_equal(top.argmax(axis=1), labels)
    # These shares follow a linear softmax, so the KL model is the true one.
    kl = LDL4C(loss="kl", margin_weight=0, entropy_weighting=False, calibrate=False)
    best = kl_divergence(D[TEST], kl.fit(X[TRAIN], D[TRAIN]).predict_proba(X[TEST]))
    assert kl_divergence(D[TEST], shares) < 1.1 * best
    accuracy = model.score(X[TEST], D[TEST])
    assert top.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)
    assert shares.max(axis=1).mean() < accuracy - 0.2
    assert_allclose(model.predict_proba(X[TEST][:1]), shares[:1], atol=1e-9)


@each_model
def test_on_plain_labels_the_heads_agree(model):
    model = clone(model).fit(X[TRAIN], D[TRAIN].argmax(axis=1))
    assert_array_equal(model.predict_proba(X), model.predict_top_proba(X))


def test_the_heads_leave_the_model_as_it_is():
    raw, calibrated = (LDL4C(calibrate=c).fit(X[TRAIN], D[TRAIN]) for c in (False, True))
    assert_array_equal(raw.coef_, calibrated.coef_)
    assert_array_equal(raw.objective_history_, calibrated.objective_history_)
    with pytest.raises(ValueError, match="calibrate=True"):
        raw.predict_top_proba(X)


@pytest.mark.parametrize(
    "model", [LDL4C(), LDL4C(kernel="rbf"), SEARCH, KernelRidgeLDL()], ids=repr
)
@pytest.mark.parametrize("copies", [1, 3])
def test_wide_noise_is_not_trusted_even_if_its_rows_repeat(model, copies):
    rng = np.random.default_rng(0)
    noise, shares = rng.normal(size=(1150, 200)), rng.dirichlet([2, 2, 2], 1150)
    model = clone(model).fit(*(np.tile(part[:150], (copies, 1)) for part in (noise, shares)))
    constant = kl_divergence(shares[150:], np.full((1000, 3), 1 / 3))
    assert kl_divergence(shares[150:], model.predict_proba(noise[150:])) < 1.08 * constant
    assert model.predict_top_proba(noise[150:]).max(axis=1).mean() < 0.45


@each_model
@pytest.mark.parametrize("as_counts", [False, True])
def test_rows_that_are_equal_by_chance_are_no_copies(model, as_counts):
    """Each of three levels has its own chance of a label, which no other level tells."""
    counts = np.array([[180, 20], [30, 170], [130, 70]])
    rows, y = np.eye(3).repeat(2, axis=0), np.tile([0, 1], 3)
    if as_counts:
        model = clone(model).fit(rows, y, counts.ravel())
    else:
        model = clone(model).fit(rows.repeat(counts.ravel(), axis=0), y.repeat(counts.ravel()))
    assert_allclose(model.predict_proba(np.eye(3)), counts / 200, atol=0.1)


@pytest.mark.parametrize("n_features", [5, 400])
def test_the_heads_of_many_rows_come_from_a_sample(n_features):
    X, D = make_label_distributions(9000, n_features, 3, sharpness=0.7, n_votes=5, random_state=0)
    model = LDL4C().fit(X[:5000], D[:5000])
    confidence = model.predict_top_proba(X[5000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[5000:], D[5000:]), abs=0.03)


@pytest.mark.parametrize("of_votes", [False, True])
@pytest.mark.parametrize("intercepts", [False, True])
def test_the_temperature_is_that_of_a_general_minimiser(of_votes, intercepts):
    rng = np.random.default_rng(0)
    logits, weights = 3 * rng.normal(size=(200, 4)), rng.random(200)
    evidence = logits / 2 + [1, 0, 0, -1] + 2 * rng.normal(size=(200, 4))
    evidence -= evidence.max(axis=1, keepdims=True)
    shares = softmax(evidence, axis=1)

    def loss(x):
        log_h = log_softmax(x[0] * logits + intercepts * x[1:], axis=1)
        rows = logsumexp(log_h + evidence, axis=1) if of_votes else (shares * log_h).sum(axis=1)
        return -np.average(rows, weights=weights)

    best = minimize(loss, [1, 0, 0, 0, 0])
    likelihood = likelihood_of_votes(evidence) if of_votes else likelihood_of_shares(shares)
    found = fit_temperature(logits, weights, likelihood, get_backend(), intercepts)
    assert found.score == pytest.approx(-loss(np.append(1 / found.value, found.shift)))
    assert found.score == pytest.approx(-best.fun, abs=2e-4)


def test_shifted_intercepts_give_the_mean_distribution():
    logits, weights = 2 * X[:, :3], np.arange(len(X)) % 3.0
    shares = softmax(X[:, 2:] + [2, 0, -2], axis=1)
    shifted = softmax(logits + intercept_shift(logits, shares, weights, get_backend()), axis=1)
    assert_allclose(weights @ (shifted - shares) / weights.sum(), 0, atol=1e-3)
