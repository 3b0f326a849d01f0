"""A loss and a similarity that exist only in numpy, as docs/extending.md describes."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax

from steadfit import LDL4C, LDL4CCV, load, save
from steadfit._softmax.losses import LOSSES, Loss, RowLosses
from steadfit._softmax.similarities import SIMILARITIES, Similarity
from steadfit.datasets import make_label_distributions

X, D = make_label_distributions(70, 3, 3, n_votes=9, random_state=0)


@pytest.fixture
def hellinger():
    class Hellinger(Loss):
        name = "hellinger"

        def of_rows(self, h, log_h, targets, smoothing):
            overlap = np.sqrt(h * targets.D)
            value = 1 - overlap.sum(axis=1)
            return RowLosses(value, value, -overlap / 2)

        def curvature(self, n_labels, margin):
            return 1 / (4 * n_labels)

    yield Hellinger.name
    del LOSSES[Hellinger.name]


@pytest.fixture
def cauchy():
    class Cauchy(Similarity):
        name = "cauchy"

        def distances(self, X, landmarks, backend):
            return landmarks.distances(X, 2, backend)

        def decay(self, distances, gamma, backend, dtype=np.float64):
            return (1 / (1 + gamma * distances)).astype(dtype)

    yield Cauchy.name
    del SIMILARITIES[Cauchy.name]


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_a_new_loss_reaches_the_minimum_that_scipy_finds(hellinger, backend, container):
    def objective(flat):
        W, b = flat[:9].reshape(3, 3), flat[9:]
        return np.sum(1 - np.sqrt(softmax(X @ W.T + b, axis=1) * D).sum(axis=1)) + np.sum(W**2) / 2

    model = LDL4C(1.0, loss=hellinger, margin_weight=0, entropy_weighting=False, standardize=False)
    model.set_params(tol=0, backend=backend).fit(container(X), D)
    assert_allclose(model.coef_.ravel(), minimize(objective, np.zeros(12)).x[:9], atol=1e-4)


def test_a_new_similarity_is_searched_and_saved(cauchy, tmp_path):
    search = LDL4CCV(kernels=[cauchy], cv=2, n_best=1, calibrate=False).fit(X, D)
    (model,) = search.estimators_
    scaled = (rows * model.feature_factors_ for rows in (X, model.landmarks_))
    K = 1 / (1 + model.gamma_ * cdist(*scaled, "sqeuclidean"))
    assert_allclose(
        search.predict_proba(X), softmax(K @ model.dual_coef_.T + model.intercept_, axis=1)
    )
    assert search.score(X, D) > 0.75
    save(search, tmp_path / "model.npz")
    assert_array_equal(load(tmp_path / "model.npz").predict_proba(X), search.predict_proba(X))
