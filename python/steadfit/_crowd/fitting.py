"""The steps of CrowdLDL4C's fit.

1. Learn the voters from the votes alone, and then in turn with the usual linear model.
2. Choose the features and the penalty by how well they predict held-out items' votes.
3. Take one more turn with that model, and find the consensus.
4. Fit the classifier to the posterior of the true labels.

Labels and distributions are their own posterior, and skip steps 1 and 3.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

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
from steadfit._voters import EM_STOPPING, Crowd, Items, VoterLearner, Voters, learn_voters


class Findings(NamedTuple):
    choice: Choice
    posterior: Array  # of the true labels, which the classifier is to learn
    voters: Voters
    items: Items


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
    learner = JointLearner(voters, search, voters.posterior(voters.with_rules(beliefs)))
    quick_prior = QuickPrior(search, usual, weights)
    first = learner.take_turns(Joint(beliefs), quick_prior, constants.MOST_TURNS)

    # The turns blur the voters, so whatever judges by them lets them settle at full trust first.
    settled = Joint(voters.run(first.beliefs, EM_STOPPING, first.offsets).beliefs)
    by_votes = learner.posterior(settled)

    def likelihood_of(rows: Array) -> Likelihood:
        evidence = np.maximum(by_votes[rows] / settled.beliefs.prior, np.finfo(float).tiny)
        return likelihood_of_votes(np.log(evidence))

    posterior_without = functools.partial(_posterior_without, learner, settled, by_votes, usual)
    choice = search.best(usual, posterior_without, likelihood_of)

    held_out_prior = HeldOutPrior(search, choice, likelihood_of)
    last = learner.take_turns(first, held_out_prior, most_turns=1)
    # This mean of low and full trust teaches a classifier more safely than either.
    posterior = (learner.posterior(first) + learner.posterior(last._replace(trust=1.0))) / 2
    offsets, _ = learner.as_offsets(held_out_prior(posterior))
    if choice is not usual:
        choice = choice._replace(temperature=held_out_prior.temperature)

    beliefs = voters.run(last.beliefs, EM_STOPPING, offsets).beliefs
    probabilities = voters.posterior(voters.honest(beliefs), offsets, with_gold=False)
    items = Items.of(votes, voters.crowd, probabilities)
    return Findings(choice, posterior, Voters.of(votes, voters, beliefs, items), items)


def _posterior_without(
    learner: JointLearner, joint: Joint, posterior: Array, usual: Choice, fold: Fold
) -> Array:
    """The joint posterior has seen the held-out votes, and would pass them on."""
    prior = QuickPrior(learner.search, usual, fold.train)
    for _ in range(constants.TURNS_IN_A_FOLD):
        offsets, _ = learner.as_offsets(prior(posterior))
        posterior = learner.posterior(joint._replace(offsets=offsets))
    return posterior


def fit_classifier(
    search: ModelSearch, choice: Choice, posterior: Array, classes: Array, class_weight: Any
) -> tuple[Predictor, Convergence]:
    weights, backend, stopping = search.rows.weights, search.backend, search.stopping
    factors = class_weights(class_weight, classes, weights @ posterior)
    D, tilted = apply_class_weights(posterior, weights, factors)
    tilted = tilted * (weights.sum() / tilted.sum())
    problem = search.problem(choice.mapped, D, tilted)
    solution = fit_logistic(problem, choice.alpha, choice.theta, stopping, stopping.progress)
    theta = solution.theta / choice.temperature
    if choice.temperature != 1:
        theta[:, -1] += intercept_shift(
            backend.logits(choice.mapped.rows, theta), D, tilted, backend
        )
    convergence = Convergence.of(solution.history, solution.converged, backend.name)
    return choice.mapped.features.predictor(theta), convergence
