"""The routines of the model of voters, against loops over the votes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from steadfit._backend.native import NativeBackend
from steadfit._backend.types.crowd import Beliefs, ConfusionArrays, Doubts, VoterPriors, VotesByItem

VOTERS = 6
SHAPES = [(1, 2), (70, 3), (300, 5), (140, 8), (130, 17)]


class Job:
    """Some items have no votes, some are gold, and some have no weight. Voter 5 never votes."""

    def __init__(self, n, m, most_votes=5):
        rng = np.random.default_rng(n)
        starts = np.append(0, np.cumsum(rng.integers(0, most_votes, n)))
        voters, labels = (rng.integers(k, size=starts[-1], dtype=np.int32) for k in (VOTERS - 1, m))
        self.n, self.m, self.votes = n, m, VotesByItem(starts, voters, labels)
        self.triples = list(zip(np.repeat(range(n), np.diff(starts)), voters, labels, strict=True))
        self.gold = np.where(rng.random(n) < 0.2, rng.integers(m, size=n), -1).astype(np.int32)
        self.weights, self.values = rng.integers(0, 3, n) * 0.7, rng.random((n, m))

        def matrices(*shape):
            return rng.dirichlet(np.ones(m), (*shape, m)).swapaxes(-1, -2).copy()

        self.confusions = ConfusionArrays(
            matrices(),
            np.append(0, rng.random(VOTERS - 1)),
            rng.dirichlet(np.ones(m), VOTERS),
            np.int32([-1, 0, -1, 1, -1, 2]),
            matrices(3),
        )
        self.beliefs = Beliefs(
            self.confusions, rng.uniform(0.5, 2, (VOTERS, m)), rng.dirichlet(np.ones(m))
        )
        self.priors = VoterPriors(
            rng.random(VOTERS), 3.0, rng.random(m), rng.random(VOTERS), rng.random(VOTERS)
        )

    def by_voter(self, kernels):
        return kernels.sort_by_voter(self.votes, VOTERS, self.m)


@pytest.mark.parametrize(("n", "m"), SHAPES)
def test_counts_and_sums(kernels, n, m):
    job, voter_weights = Job(n, m), np.arange(VOTERS) / 2
    counts, by_label, seen = np.zeros((n, m)), np.zeros((VOTERS, m)), np.zeros((VOTERS, m))
    agreed = np.zeros(VOTERS)
    for i, a, label in job.triples:
        counts[i, label] += voter_weights[a]
        by_label[a, label] += job.weights[i]
        seen[a] += job.weights[i] * job.values[i]
        agreed[a] += job.weights[i] * job.values[i, label]
    found = kernels.count_votes(job.votes, voter_weights, m)
    assert_array_equal(found.counts, counts)
    assert_array_equal(found.totals, counts.sum(axis=1))
    assert_array_equal(found.top, np.where(counts.any(axis=1), counts.argmax(axis=1), -1))
    by_voter = job.by_voter(kernels)
    assert by_voter.items.tolist() == [i for *_, i in sorted((a, c, i) for i, a, c in job.triples)]
    sums = kernels.sum_by_voter(by_voter, job.values, job.weights)
    for part, expected in zip(sums, (by_label, seen, agreed), strict=True):
        assert_allclose(part, expected)


@pytest.mark.parametrize(
    ("doubts", "power"), [(None, 1), (None, 0.4), (Doubts(np.arange(VOTERS) / 4, 0.3, 0.6, 0.2), 1)]
)
@pytest.mark.parametrize(("n", "m"), SHAPES)
def test_the_posterior_is_its_formula(kernels, n, m, doubts, power):
    job = Job(n, m, most_votes=20)
    shared, attention, guess, own_of, own = job.confusions
    prior, evidence, counts = job.beliefs.prior, np.zeros((n, m)), np.zeros((n, m))
    for i, a, label in job.triples:
        mixed = attention[a] * shared[label] + (1 - attention[a]) * guess[a, label]
        chances = mixed if own_of[a] < 0 else own[own_of[a], label]
        evidence[i] += np.log(chances * job.beliefs.caseload[a])
        counts[i, label] += a / 4
    logits = job.values + power * (np.log(prior) + evidence)
    expected = softmax(logits, axis=1)
    for i, n_votes in enumerate(counts.sum(axis=1) if doubts else []):
        n_correlated = 0.4 * counts[i].max() + 0.6 * n_votes
        trust, blend = 1 / (1 + 0.3 * max(n_correlated - 1, 0)), 0.2 * min(n_votes, 1)
        tempered = softmax(job.values[i] + trust * (np.log(prior) + evidence[i]))
        correlated = softmax(job.values[i] + np.log(prior) + trust * evidence[i])
        capped = np.minimum(tempered, np.maximum(expected[i], correlated))
        shares = (counts[i] + prior) / (n_votes + 1)
        expected[i] = (1 - blend) * capped / capped.sum() + blend * shares
    is_gold = job.gold >= 0
    expected[is_gold] = np.eye(m)[job.gold[is_gold]]
    expected *= job.weights[:, None]
    likelihoods = np.where(is_gold, logits[np.arange(n), job.gold], logsumexp(logits, axis=1))

    found, beliefs = np.ones((n, m)), job.beliefs._replace(doubts=doubts, trust=power)
    facts = job.values, job.gold, job.weights
    sums = kernels.update_posterior(found, job.votes, beliefs, *facts, has_earlier=True)
    assert_allclose(found, expected, atol=1e-12)
    assert sums.log_likelihood == pytest.approx(job.weights @ likelihoods)
    assert sums.change == pytest.approx(np.abs(expected - 1).sum())
    assert_allclose(sums.totals, expected.sum(axis=0), atol=1e-10)


@pytest.mark.parametrize(("n", "m"), SHAPES)
def test_the_m_step_is_its_formula(kernels, n, m):
    job = Job(n, m)
    last, priors = job.confusions, job.priors
    shared, tallies = np.zeros((m, m)), np.zeros((VOTERS, m, m))
    attended, guessed = np.zeros(VOTERS), np.tile(priors.guesses, (VOTERS, 1))
    for i, a, label in job.triples:
        by_attention = last.attention[a] * last.shared[label]
        share = by_attention / (by_attention + (1 - last.attention[a]) * last.guess[a, label])
        tallies[a, label] += job.values[i]
        shared[label] += priors.shared_weight[a] * share * job.values[i]
        attended[a] += share @ job.values[i]
        guessed[a, label] += (1 - share) @ job.values[i]
    attention = (attended + 3 * priors.attention) / (tallies.sum(axis=(1, 2)) + 3)
    guess = guessed / guessed.sum(axis=1, keepdims=True)

    found = kernels.update_confusions(job.by_voter(kernels), job.values, last, priors)
    assert_allclose(found.shared, shared, atol=1e-12)
    assert_allclose(found.attention, attention)
    assert_allclose(found.guess, guess)
    for own, a in zip(found.own, [1, 3, 5], strict=True):
        counts = attention[a] * last.shared + (1 - attention[a]) * guess[a, :, None]
        counts += priors.own_weight[a] * tallies[a]
        assert_allclose(own, counts / counts.sum(axis=0))


def test_thousands_of_votes_on_an_item_do_not_underflow(kernels):
    labels = np.repeat(np.int32([0, 1]), [3000, 2999])
    votes, shared = VotesByItem(np.array([0, 5999]), 0 * labels, labels), 0.2 + 0.6 * np.eye(2)
    half = np.full((1, 2), 0.5)
    confusions = ConfusionArrays(shared, np.ones(1), half, np.int32([-1]), np.empty((0, 2, 2)))
    found = np.zeros((1, 2))
    sums = kernels.update_posterior(found, votes, Beliefs(confusions, np.ones((1, 2)), half[0]))
    assert_allclose(found, [[0.8, 0.2]])
    assert sums.log_likelihood == pytest.approx(2999 * np.log(0.16) + np.log(0.5))


def test_results_do_not_depend_on_the_threads(native):
    job = Job(200_000, 10)

    def results(backend):
        by_voter, posterior = job.by_voter(backend), np.zeros((job.n, job.m))
        sums = backend.update_posterior(posterior, job.votes, job.beliefs, has_earlier=True)
        learned = backend.update_confusions(by_voter, posterior, job.confusions, job.priors)
        return *by_voter, posterior, *sums, *learned

    one, three = (results(NativeBackend(native.isa, threads)) for threads in (1, 3))
    for a, b in zip(one, three, strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize("value", [1000, -5])
@pytest.mark.parametrize("field", ["voters", "labels", "starts"])
def test_the_extension_refuses_ids_outside_its_arrays(native, field, value):
    job = Job(20, 3)
    by_voter = job.by_voter(native)
    getattr(job.votes, field)[3] = value
    (by_voter.starts if field == "starts" else by_voter.items)[3] = value
    for call in [
        lambda: job.by_voter(native),
        lambda: native.count_votes(job.votes, np.ones(VOTERS), 3),
        lambda: native.update_posterior(job.values, job.votes, job.beliefs),
        lambda: native.sum_by_voter(by_voter, job.values, job.weights),
        lambda: native.update_confusions(by_voter, job.values, job.confusions, job.priors),
    ]:
        with pytest.raises(ValueError, match=r"out of range|not in order"):
            call()


def test_a_first_posterior_is_not_read(kernels):
    job = Job(20, 3)
    sums = kernels.update_posterior(np.full((20, 3), np.nan), job.votes, job.beliefs)
    assert sums.change == 0
