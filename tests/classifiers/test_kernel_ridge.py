import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

from steadfit import KernelRidgeLDL, Votes
from steadfit._backend import Backend, get_backend
from steadfit._ldl import constants
from steadfit._ldl.ridge.members import Regression, fit_exactly, fit_on_landmarks
from steadfit._ldl.ridge.stack import best_mixture
from steadfit._runtime import SILENT
from steadfit._softmax import LandmarkRows, Landmarks
from steadfit.datasets import make_label_distributions
from steadfit.metrics import kl_divergence

X, D = make_label_distributions(1500, 4, 3, n_votes=8, random_state=0)


@pytest.mark.parametrize("on_landmarks", [False, True])
def test_leave_one_out_is_a_fit_without_the_row(backend, on_landmarks):
    rows, targets, weights = X[:40], D[:40] - 1 / 3, np.linspace(0.5, 2, 40)
    data, landmarks = (
        Regression(rows, targets, weights, np.array([3, 17])),
        Landmarks(rows, np.ones(4)),
    )
    if on_landmarks:
        members = fit_on_landmarks(
            data, LandmarkRows(landmarks, np.arange(40)), get_backend(backend), SILENT
        )
    else:
        members = fit_exactly(data, landmarks, get_backend(backend), SILENT)
    penalties = [
        p for kernels in constants.RIDGE_KERNELS.values() for ps in kernels.values() for p in ps
    ]
    for member, penalty in zip(members, penalties, strict=True):
        peer = KernelRidge(penalty, kernel=member.similarity, gamma=member.gamma)
        assert_allclose(member.dual_coef.T, peer.fit(rows, targets, weights).dual_coef_, atol=0.01)
        for row, found in zip(data.held_out, member.held_out, strict=True):
            peer.fit(*(np.delete(part, row, axis=0) for part in (rows, targets, weights)))
            assert_allclose(found, peer.predict(rows[[row]])[0], atol=1e-3)


def test_the_mixture_is_the_best_on_the_simplex():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500, 2))
    found = best_mixture(np.array([a, b, 5 * noise + 2 * a]), 0.25 * a + 0.75 * b, np.ones(500))
    assert_allclose(found, [0.25, 0.75, 0], atol=1e-4)


def test_it_learns_circles(backend):
    rows, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    model = KernelRidgeLDL(backend=backend).fit(rows[:200], y[:200])
    assert model.score(rows[200:], y[200:]) == 1
    assert model.predict_top_proba(rows[200:]).max(axis=1).mean() > 0.95


def test_landmarks_come_near_the_exact_model():
    exact, rough = (KernelRidgeLDL(n_landmarks=n).fit(X[:900], D[:900]) for n in (450, 300))
    assert (len(exact.landmarks_), len(rough.landmarks_)) == (900, 300)
    best, found = (kl_divergence(D[900:], m.predict_proba(X[900:])) for m in (exact, rough))
    assert found < 1.03 * best


def test_copies_order_and_the_container_change_nothing():
    rows, shares, counts = X[:150], D[:150], np.arange(150) % 4
    order = np.random.default_rng(0).permutation(150)
    plain = KernelRidgeLDL().fit(rows, shares).predict_proba(X)
    for same in (
        (rows.repeat(3, axis=0), shares.repeat(3, axis=0)),
        (rows[order], shares[order]),
        (sp.csr_matrix(rows), shares),
        (rows, shares, np.full(150, 1e-9)),
    ):
        assert_allclose(KernelRidgeLDL().fit(*same).predict_proba(X), plain, atol=1e-5)
    weighted = KernelRidgeLDL().fit(rows, shares, counts).predict_proba(X)
    repeated = KernelRidgeLDL().fit(rows.repeat(counts, axis=0), shares.repeat(counts, axis=0))
    assert_allclose(repeated.predict_proba(X), weighted, atol=1e-5)
    assert np.abs(weighted - plain).max() > 0.01


def test_votes_are_their_shares_and_a_row_without_any_is_left_out():
    counts = np.rint(8 * D[:150]).astype(int)
    counts[100:] = 0
    by_votes = KernelRidgeLDL().fit(X[:150], Votes.from_counts(counts))
    by_shares = KernelRidgeLDL().fit(X[:100], D[:100])
    assert_allclose(by_votes.predict_proba(X), by_shares.predict_proba(X), atol=1e-5)


def test_features_that_say_nothing_give_the_mean():
    found = KernelRidgeLDL().fit(np.ones((200, 2)), D[:200]).predict_proba(np.ones((1, 2)))
    assert_allclose(found[0], D[:200].mean(axis=0), atol=0.03)


@pytest.mark.parametrize("n_landmarks", [2000, 300])
def test_the_number_of_threads_changes_nothing(n_landmarks):
    one, two = (
        KernelRidgeLDL(n_landmarks=n_landmarks, n_threads=n).fit(X[:800], D[:800]) for n in (1, 2)
    )
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_too_many_landmarks_are_a_quick_error():
    rows, shares = make_label_distributions(200_000, 2, 2, random_state=0)
    with pytest.raises(ValueError, match="Lower n_landmarks"):
        KernelRidgeLDL(n_landmarks=10**6).fit(rows, shares)


@parametrize_with_checks([KernelRidgeLDL()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_kernel_that_float32_cannot_factor_is_factored_in_float64(monkeypatch):
    X, D = make_label_distributions(530, 4, 3, random_state=0)
    model = KernelRidgeLDL(n_landmarks=260, backend="numpy")
    expected, cholesky = model.fit(X, D).predict_proba(X), Backend.cholesky

    def in_float64_only(backend, gram):
        return cholesky(backend, gram if gram.dtype == np.float64 else -gram)

    monkeypatch.setattr(Backend, "cholesky", in_float64_only)
    assert_allclose(model.fit(X, D).predict_proba(X), expected, atol=0.01)
