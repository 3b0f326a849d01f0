"""The steps of CrowdLDL4C's fit.

1. Learn the voters from the votes alone, and then in turn with the usual linear model.
2. Choose the features and the penalty by how well they predict held-out items' votes.
3. Learn the voters in turn with that model, and find the consensus.
4. Fit the classifier to the posterior of the true labels.

Labels and distributions are their own posterior, and skip steps 1 and 3.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend.types.crowd import Beliefs
from steadfit._crowd import constants
from steadfit._crowd.inputs import CrowdTargets
from steadfit._crowd.joint import Joint, JointLearner
from steadfit._crowd.priors import HeldOutPrior, QuickPrior
from steadfit._crowd.search import ModelSearch
from steadfit._estimator import Convergence
from steadfit._labels import Votes, apply_class_weights, class_weights
from steadfit._softmax import (
    Choice,
    Fold,
    Likelihood,
    Predictor,
    fit_logistic,
    intercept_shift,
    likelihood_of_shares,
    likelihood_of_votes,
)
from steadfit._typing import Array
from steadfit._voters import (
    EM_STOPPING,
    Crowd,
    Items,
    VoterLearner,
    Voters,
    learn_voters,
    record_findings,
)


class Findings(NamedTuple):
    choice: Choice
    posterior: Array  # of the true labels, which the classifier is to learn
    voters: Voters
    items: Items


class Classifier(NamedTuple):
    predictor: Predictor
    convergence: Convergence
    alpha: float
    temperature: float


def find_truth(search: ModelSearch, targets: CrowdTargets) -> Findings:
    if targets.votes is not None:
        return _from_votes(search, targets.votes, targets.gold)
    shares, weights = targets.shares, targets.weights
    choice = search.best(
        search.usual(), lambda _: shares, lambda rows: likelihood_of_shares(shares[rows])
    )
    voters = Voters.none(weights @ shares / weights.sum())
    return Findings(choice, shares, voters, Items(shares.copy(), search.rows.top))


def _from_votes(search: ModelSearch, votes: Votes, gold: Array) -> Findings:
    weights, usual = search.rows.weights, search.usual()
    alone = VoterLearner.of(Crowd.of(votes, gold, weights, search.backend))
    beliefs, voters = learn_voters(alone, EM_STOPPING).beliefs, alone.with_other_evidence()
    learner = JointLearner(voters, search, beliefs)
    prior = QuickPrior(search, usual, weights)
    first = learner.take_turns(Joint(beliefs), prior, constants.FIRST_TURNS)

    # The turns blur the voters, so whatever judges by them lets them settle at full trust first.
    beliefs = voters.run(first.beliefs, EM_STOPPING, first.offsets).beliefs
    likelihood_of = functools.partial(_likelihood_of_votes, learner, beliefs)
    posterior_without = functools.partial(_posterior_without, learner, beliefs, usual)
    choice = search.best(usual, posterior_without, likelihood_of)

    held_out_prior = HeldOutPrior(search, choice, likelihood_of)
    last = learner.take_turns(first, held_out_prior, constants.LAST_TURNS)
    posterior = _mix(learner.posterior(first), learner.posterior(last._replace(trust=1.0)), weights)
    offsets, _ = learner.as_offsets(held_out_prior(posterior))
    if choice is not usual:
        choice = choice._replace(temperature=held_out_prior.temperature)

    beliefs = voters.run(last.beliefs, EM_STOPPING, offsets).beliefs
    probabilities = voters.posterior(voters.honest(beliefs), offsets, with_gold=False)
    return Findings(choice, posterior, *record_findings(votes, voters, beliefs, probabilities))


def _mix(by_features: Array, by_votes: Array, weights: Array) -> Array:
    """The mean of two posteriors, which teaches a classifier better than either.

    Low trust in the votes has evened out the first one's labels, so it gets the second's shares.
    """
    logits = np.log(np.maximum(by_features, np.finfo(float).tiny))
    by_features = by_features * np.exp(intercept_shift(logits, by_votes, weights))
    by_features /= by_features.sum(axis=1, keepdims=True)
    return (by_features + by_votes) / 2


def _likelihood_of_votes(learner: JointLearner, beliefs: Beliefs, rows: Array) -> Likelihood:
    evidence = learner.posterior(Joint(beliefs))[rows] / beliefs.prior
    return likelihood_of_votes(np.log(np.maximum(evidence, np.finfo(float).tiny)))


def _posterior_without(learner: JointLearner, beliefs: Beliefs, usual: Choice, fold: Fold) -> Array:
    """The joint posterior has seen the held-out votes, and would pass them on."""
    posterior = learner.posterior(Joint(beliefs))
    prior = QuickPrior(learner.search, usual, fold.train)
    for _ in range(constants.TURNS_IN_A_FOLD):
        offsets, _ = learner.as_offsets(prior(posterior))
        posterior = learner.posterior(Joint(beliefs, offsets))
    return posterior


def fit_classifier(
    search: ModelSearch, choice: Choice, posterior: Array, classes: Array, class_weight: Any
) -> Classifier:
    weights, backend, stopping = search.rows.weights, search.backend, search.stopping
    factors = class_weights(class_weight, classes, weights @ posterior)
    D, tilted = apply_class_weights(posterior, weights, factors)
    tilted = tilted * (weights.sum() / tilted.sum())
    start = choice.theta if factors is None else None
    solution = fit_logistic(
        search.problem(choice.mapped, D, tilted), choice.alpha, start, stopping, stopping.progress
    )
    theta = solution.theta / choice.temperature
    if choice.temperature != 1:
        theta[:, -1] += intercept_shift(backend.logits(choice.mapped.rows, theta), D, tilted)
    convergence = Convergence.of(solution.history, solution.converged, backend.name)
    predictor = choice.mapped.features.predictor(theta)
    return Classifier(predictor, convergence, choice.alpha, choice.temperature)
