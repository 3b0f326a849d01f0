"""The likelihood of votes, against loops over the votes and against finite differences."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from steadfit._backend import Backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.types.crowd import FactoredTable, FullTable, VotedRows
from steadfit._crowd.likelihood import JointFit, VoteLikelihood
from steadfit._softmax.features import FeatureOptions
from steadfit._softmax.search import Mapped
from steadfit._voters.caseloads import caseload_evidence
from steadfit._voters.confusions import Confusions
from steadfit._voters.priors import Precisions

VOTERS = 6


def random_votes(rng, n, m):
    """Some rows have no votes, some are gold, and some have no weight."""
    starts = np.append(0, np.cumsum(rng.integers(0, 5, n)))
    voters, labels = (rng.integers(size, size=starts[-1], dtype=np.int32) for size in (VOTERS, m))
    gold = np.where(rng.random(n) < 0.2, rng.integers(m, size=n), -1).astype(np.int32)
    return VotedRows(starts, voters, labels, gold, rng.integers(0, 3, n) * 0.7)


def random_table(rng, m, factored):
    if factored:
        return FactoredTable(*(rng.normal(size=shape) for shape in [(m, m), (VOTERS, m), VOTERS]))
    return FullTable(rng.normal(size=(VOTERS * m, m)))


def pack(kernels, X, form):
    shift, factor = np.zeros(X.shape[1]), np.ones(X.shape[1])
    if form == "sparse":
        return kernels.pack_sparse(sp.csr_matrix(X), shift, factor)
    return kernels.pack_dense([X], len(X), shift, factor, np.dtype(form))


@pytest.mark.parametrize("form", ["float64", "float32", "sparse"])
@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize(("n", "m"), [(1, 2), (70, 3), (700, 10), (130, 17), (65, 70)])
def test_native_kernels_match_numpy(native, n, m, factored, form):
    rng = np.random.default_rng(n)
    X, theta = rng.normal(size=(n, 5)), rng.normal(size=(m, 6))
    votes, table = random_votes(rng, n, m), random_table(rng, m, factored)
    expected = Backend().evaluate_votes(pack(Backend(), X, "float64"), votes, theta, table)
    found = native.evaluate_votes(pack(native, X, form), votes, theta, table)
    tolerance = 2e-4 if form == "float32" else 1e-10
    assert found.value == pytest.approx(expected.value, rel=tolerance, abs=tolerance)
    assert_allclose(found.gradient, expected.gradient, atol=tolerance)
    for part, wanted in zip(found.tallies, expected.tallies, strict=True):
        assert_allclose(part, wanted, atol=tolerance)
    logits = rng.normal(size=(n, m))
    assert_allclose(
        *(k.add_vote_evidence(logits.copy(), votes, table) for k in (native, Backend()))
    )


class Identity:
    def __init__(self, width):
        self.variance = np.ones(width)


def likelihood_and_point(kernels, has_own, trust=1.0, held=(False, False, False)):
    rng = np.random.default_rng(0)
    X, votes = rng.normal(size=(30, 2)), random_votes(rng, 30, 3)
    mapped = Mapped(FeatureOptions(), Identity(2), pack(kernels, X, "float64"))
    layout, priors = Confusions.usual(3, VOTERS, has_own), Precisions(0.5, 1.5, 2.5, 3.5)
    caseload = rng.normal(size=(3, VOTERS))
    likelihood = VoteLikelihood(
        mapped, votes, caseload, layout, np.array(held), 0.3, kernels, priors, trust
    )
    return likelihood, rng.normal(size=9 + len(layout.flat())), X


@pytest.mark.parametrize("trust", [1.0, 0.5])
@pytest.mark.parametrize("has_own", [True, False])
def test_the_objective_is_its_formula(kernels, has_own, trust):
    likelihood, x, X = likelihood_and_point(kernels, has_own, trust)
    (theta, parts), votes = likelihood.split(x), likelihood.votes
    expected = 0.3 / 2 * np.sum(theta[:, :-1] ** 2)
    cast = np.bincount(votes.voters, np.repeat(votes.weights, np.diff(votes.starts)))
    precisions = 0.5, 1.5, 2.5 * (1 + (20 / cast) ** 2), 3.5 * (1 + (30 / cast) ** 2)
    expected += sum(np.sum(w / 2 * p**2) for w, p in zip(precisions, parts.parts, strict=False))
    posterior = []
    for i, row in enumerate(X):
        joint = softmax(theta @ np.append(row, 1))
        for entry in range(votes.starts[i], votes.starts[i + 1]):
            a, voted = votes.voters[entry], votes.labels[entry]
            for z in range(3):
                logits = parts.shared[:, z] + parts.leaning[:, a]
                logits[z] += np.log(6) + parts.skill[a]
                joint[z] *= softmax(logits + (parts.own[:, z, a] if has_own else 0))[voted] ** trust
            joint *= np.exp(trust * likelihood.caseload[:, a])
        if votes.gold[i] >= 0:
            joint *= np.arange(3) == votes.gold[i]
        expected -= votes.weights[i] * np.log(joint.sum())
        posterior.append(joint / joint.sum())
    assert likelihood(x).value == pytest.approx(expected, rel=1e-12)
    assert_allclose(likelihood.posterior(JointFit(theta, parts, [])), posterior, atol=1e-12)


@pytest.mark.parametrize(("trust", "held"), [(1.0, [False] * 3), (0.5, [False, True, False])])
@pytest.mark.parametrize("has_own", [True, False])
def test_the_gradient_matches_finite_differences(kernels, has_own, trust, held):
    likelihood, x, _ = likelihood_and_point(kernels, has_own, trust, held)
    steps = 1e-6 * np.eye(len(x))
    slopes = [(likelihood(x + step).value - likelihood(x - step).value) / 2e-6 for step in steps]
    assert_allclose(likelihood(x).gradient, slopes, atol=1e-5)


def test_a_caseload_is_the_mix_of_the_other_votes_on_a_voters_items():
    votes = random_votes(np.random.default_rng(0), 200, 3)
    seen = np.zeros((3, VOTERS))
    for i, weight in enumerate(votes.weights):
        entries = range(votes.starts[i], votes.starts[i + 1])
        for own, other in itertools.permutations(entries, 2):
            seen[votes.labels[other], votes.voters[own]] += weight / (len(entries) - 1)
    usual = (seen.sum(axis=1)[:, None] + 1) / (seen.sum() + 3)
    expected = np.log((seen + 20 * usual) / (seen.sum(axis=0) + 20) / usual)
    per_item = np.average(np.diff(votes.starts), weights=votes.weights)
    assert_allclose(caseload_evidence(votes, 3, VOTERS), expected / per_item)


def test_thousands_of_votes_on_an_item_do_not_underflow(kernels):
    labels = np.repeat(np.int32([0, 1]), [3000, 2999])
    votes = VotedRows(np.array([0, 5999]), 0 * labels, labels, np.int32([-1]), np.ones(1))
    table = FullTable(np.log([[0.8, 0.2], [0.2, 0.8]]))
    rows = pack(kernels, np.zeros((1, 1)), "float64")
    found = kernels.evaluate_votes(rows, votes, np.zeros((2, 2)), table)
    assert found.value == pytest.approx(-2999 * np.log(0.16) - np.log(0.5))
    assert_allclose(found.gradient[:, -1], [-0.3, 0.3], atol=1e-8)


@pytest.mark.parametrize("factored", [False, True])
def test_results_do_not_depend_on_the_threads(native, factored):
    rng = np.random.default_rng(0)
    rows = pack(native, rng.normal(size=(40_000, 30)), "float64")
    arguments = random_votes(rng, 40_000, 10), rng.normal(size=(10, 31))
    table = random_table(rng, 10, factored)
    one, three = (
        NativeBackend(native.isa, n).evaluate_votes(rows, *arguments, table) for n in (1, 3)
    )
    assert one.value == three.value
    for a, b in zip([one.gradient, *one.tallies], [three.gradient, *three.tallies], strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize("field", ["voters", "labels", "gold", "starts"])
def test_the_extension_refuses_ids_outside_the_table(native, field):
    rng = np.random.default_rng(0)
    votes, rows = random_votes(rng, 20, 3), pack(native, np.ones((20, 1)), "float64")
    getattr(votes, field)[3] = 1000
    with pytest.raises(ValueError, match=r"outside the table|not in row order"):
        native.evaluate_votes(rows, votes, np.zeros((3, 2)), random_table(rng, 3, False))
