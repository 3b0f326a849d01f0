"""From votes to voters and a consensus: where the likelihood is minimised from, and its guards."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from steadfit._backend.reference.crowd import softmax_in_place
from steadfit._crowd.likelihood import JointFit, VoteLikelihood
from steadfit._optim import Stopping
from steadfit._runtime.progress import Progress
from steadfit._typing import Array

# A label that is found this many times as often as it is voted for has stopped meaning what the
# voters mean by it. A stray label can come to stand for "the voters disagree".
_MOST_FOUND_PER_VOTED = 3
# Real voters share their mistakes, so their votes say less than independent ones would. A second
# fit counts each at half, and leans on the features instead.
_TRUST_OF_SECOND_FIT = 0.5
# That helps only where the features say nearly as much as the votes: otherwise it drifts to one
# label. Its share of the consensus rises from 0 to a half between these ratios of information.
_INFORMATION_RATIOS, _SECOND_FIT_SHARES = (0.45, 0.7), (0.0, 0.5)


class Learned(NamedTuple):
    likelihood: VoteLikelihood
    fit: JointFit
    posterior: Array


def learn_voters(
    likelihood: VoteLikelihood, start: JointFit, stopping: Stopping, progress: Progress
) -> Learned:
    """Minimise from `start`, and again for as long as labels stray and have to be held."""
    while True:
        fit = likelihood.minimise(start, stopping, progress)
        posterior = likelihood.posterior(fit)
        strayed = _strayed_labels(likelihood, posterior) & ~likelihood.held
        if not strayed.any():
            return Learned(likelihood, fit, posterior)
        likelihood = replace(likelihood, held=likelihood.held | strayed)


def learn_voters_afresh(
    likelihood: VoteLikelihood, theta: Array, stopping: Stopping, progress: Progress
) -> Learned:
    """Start by believing the votes and, if there are gold rows, also by believing only those.

    When most voters are wrong on purpose, the second start finds the lower minimum.
    """
    start, votes = JointFit(theta, likelihood.layout, []), likelihood.votes
    learned = learn_voters(likelihood, start, stopping, progress)
    gold_weights = votes.weights * (votes.gold >= 0) * (np.diff(votes.starts) > 0)
    if not gold_weights.any():
        return learned
    of_gold = replace(likelihood, votes=votes._replace(weights=gold_weights))
    start = start._replace(confusions=of_gold.minimise(start, stopping, progress).confusions)
    other = learn_voters(likelihood, start, stopping, progress)
    return other if other.fit.history[-1] < learned.fit.history[-1] else learned


def find_consensus(learned: Learned, stopping: Stopping, progress: Progress) -> Array:
    """The posterior, mixed with that of a fit that trusts the votes less. It may be overwritten."""
    likelihood, fit, posterior = learned
    share = np.interp(_information_ratio(learned), _INFORMATION_RATIOS, _SECOND_FIT_SHARES)
    if share == 0:
        return posterior
    doubting = replace(likelihood, trust=_TRUST_OF_SECOND_FIT)
    second = doubting.posterior(doubting.minimise(fit, stopping, progress))
    if not _strayed_labels(likelihood, second).any():
        second -= posterior
        second *= share
        posterior += second
    return posterior


def _strayed_labels(likelihood: VoteLikelihood, posterior: Array) -> Array:
    """Gold rows anchor their labels, however seldom those are voted for."""
    votes, m = likelihood.votes, posterior.shape[1]
    found = (votes.weights * np.diff(votes.starts)) @ posterior
    is_anchored = np.bincount(votes.gold + 1, votes.weights, m + 1)[1:] > 0
    return (found > _MOST_FOUND_PER_VOTED * (likelihood.cast.sum(axis=1) + 1)) & ~is_anchored


def _information_ratio(learned: Learned) -> float:
    """What the features say of the true label, over what the votes say, in mutual information."""
    likelihood, fit, posterior = learned
    weights = likelihood.votes.weights / likelihood.votes.weights.sum()

    def information(logits: Array) -> float:
        softmax_in_place(logits)
        of_mean = entr(weights @ logits).sum()
        return float(of_mean - (weights @ entr(logits, out=logits)).sum())

    of_features = information(likelihood.kernels.logits(likelihood.mapped.rows, fit.theta))
    by_votes = likelihood.evidence(fit.confusions)
    by_votes += np.log(np.maximum(weights @ posterior, np.finfo(float).tiny))
    return of_features / max(information(by_votes), np.finfo(float).eps)
