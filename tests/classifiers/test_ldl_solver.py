import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, softmax
from scipy.stats import entropy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from oracles import paper_objective
from steadfit import LDL4C
from steadfit.datasets import load_mat, make_label_distributions


def patient_minimum(X, D, alpha, margin, margin_weight):
    """T at the end of dense BFGS on ever sharper square-root and softplus smoothings."""
    A, top, E = np.column_stack([X, np.ones(len(X))]), np.eye(D.shape[1])[D.argmax(1)], entropy(D.T)
    penalised = np.append(np.ones(X.shape[1]), 0)

    def smoothed(flat, width):
        W = flat.reshape(D.shape[1], -1)
        h = softmax(A @ W.T, axis=1)
        root = np.hypot(h - D, width * margin)
        u = np.where(top > 0, -np.inf, 1 - ((h * top).sum(1, keepdims=True) - h) / margin) / width
        worst = np.logaddexp.reduce(u, axis=1)
        value = E @ root.sum(1) + margin_weight * width * np.logaddexp(0, worst).sum()
        push = expit(worst)[:, None] * (softmax(u, axis=1) - top) * margin_weight / margin
        g = E[:, None] * (h - D) / root + push
        gradient = (h * (g - (g * h).sum(1, keepdims=True))).T @ A + alpha * W * penalised
        return value + alpha / 2 * np.sum(penalised * W**2), gradient.ravel()

    W = np.outer(np.log(D.mean(axis=0)), 1 - penalised)
    for width in np.logspace(0, -4, 9):
        found = minimize(smoothed, W.ravel(), (width,), "BFGS", jac=True, options={"maxiter": 300})
        W = found.x.reshape(W.shape)
    loss = paper_objective(A @ W.T, D, margin=margin, margin_weight=margin_weight)
    return loss + alpha / 2 * np.sum(penalised * W**2)


def assert_near_patient_minimum(X, D, backend="auto", **parameters):
    model = LDL4C(margin_loss="hinge", standardize=False, backend=backend, **parameters).fit(X, D)
    with threadpool_limits(1):
        assert model.objective_history_[-1] < 1.002 * patient_minimum(X, D, **parameters)


@pytest.mark.parametrize(("sharpness", "margin"), [(0.1, 0.01), (1.0, 0.1), (2.0, 0.1)])
def test_hinge_reaches_a_patient_solvers_minimum(backend, sharpness, margin):
    X, D = make_label_distributions(300, 5, 4, sharpness=sharpness, n_votes=50, random_state=0)
    assert_near_patient_minimum(X, D, backend, alpha=1.0, margin=margin, margin_weight=0.1)


@pytest.mark.parametrize(("name", "margin_weight"), [("Yeast_heat", 0.1), ("Yeast_cold", 1.0)])
def test_hinge_reaches_a_patient_solvers_minimum_on_yeast(data_dir, name, margin_weight):
    X, D = load_mat(data_dir / "ldl" / f"{name}.mat")
    assert_near_patient_minimum(X, D, alpha=1.0, margin=0.01, margin_weight=margin_weight)


@pytest.mark.parametrize("margin_loss", ["hinge", "soft"])
@pytest.mark.parametrize("loss", ["absolute", "kl"])
def test_history_ends_at_the_objective_of_the_returned_model(backend, loss, margin_loss):
    X, D = make_label_distributions(80, 4, 3, n_votes=6, random_state=0)
    X, weights = 3 * X + 5, np.arange(80) % 3
    terms = {"margin": 0.2, "margin_weight": 0.7}
    model = LDL4C(2.0, loss=loss, margin_loss=margin_loss, standardize=False, **terms)
    model.set_params(backend=backend, calibrate=False).fit(X, D, weights)
    logits = X @ model.coef_.T + model.intercept_
    kind = {"hinge": margin_loss == "hinge", "kl": loss == "kl"}
    expected = paper_objective(logits, D, weights=weights, **terms, **kind) + np.sum(model.coef_**2)
    assert model.objective_history_[-1] == pytest.approx(expected, rel=1e-9)
    assert_allclose(model.predict_proba(X), softmax(logits, axis=1))


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_kl_alone_on_hard_labels_is_logistic_regression(backend, fit_intercept):
    X, D = make_label_distributions(150, 4, 3, n_votes=1, random_state=0)
    X, y = X + 1, D.argmax(axis=1)
    peer = LogisticRegression(C=0.5, fit_intercept=fit_intercept, tol=1e-10).fit(X, y)
    model = LDL4C(2.0, loss="kl", margin_weight=0, entropy_weighting=False, standardize=False)
    model.set_params(tol=0, fit_intercept=fit_intercept, backend=backend).fit(X, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-5)


def test_running_out_of_iterations_warns(backend):
    X, D = make_label_distributions(random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        model = LDL4C(max_iter=3, backend=backend).fit(X, D)
    assert (model.n_iter_, model.converged_) == (3, False)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_warm_start_resumes_at_the_same_objective(backend, kernel):
    X, D = make_label_distributions(n_votes=5, random_state=0)
    model = LDL4C(kernel=kernel, warm_start=True, calibrate=True, backend=backend).fit(X, D)
    cold = model.objective_history_
    assert model.fit(X, D).objective_history_[0] == pytest.approx(cold[-1], rel=1e-4)
    assert model.n_iter_ < len(cold)
    assert model.fit(X[:, :3], D).n_features_in_ == 3
