"""From votes to voters and a consensus: where the likelihood is minimised from, and its guards."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from steadfit._backend import softmax_in_place
from steadfit._crowd.likelihood import JointFit, VoteLikelihood
from steadfit._optim import Stopping
from steadfit._runtime import Progress
from steadfit._typing import Array
from steadfit._voters import discerning_votes, first_guess, precisions_for

# A label that is found this many times as often as it is voted for has stopped meaning what the
# voters mean by it. A stray label can come to stand for "the voters disagree".
_MOST_FOUND_PER_VOTED = 3
# Real voters share their mistakes, so their votes say less than independent ones would. A second
# fit counts each at half, and leans on the features instead.
_TRUST_OF_SECOND_FIT = 0.5
# That helps only where the features say nearly as much as the votes: otherwise it drifts to one
# label. Its share of the consensus rises from 0 to a half between these ratios of information.
_INFORMATION_RATIOS, _SECOND_FIT_SHARES = (0.45, 0.7), (0.0, 0.5)
# It is dropped if it moves this much of the labels' prevalence. On real crowds it moved up to 0.04.
_MOST_DRIFT = 0.1
# A second start costs as much as the first, and matters where voters have few votes to go by.
_MOST_VOTES_FOR_TWO_STARTS = 100_000
_EPSILON = float(np.finfo(float).eps)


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
    """Learn the skills and leanings, which decide the priors, and then the confusions.

    The likelihood has many minima, so each of the two takes the lowest from up to two starts.
    """
    votes, layout = likelihood.votes, likelihood.layout
    likelihood = replace(likelihood, layout=replace(layout, own=None))
    blank = JointFit(theta, likelihood.layout, [])

    def lowest(likelihood: VoteLikelihood, starts: list[JointFit]) -> Learned:
        found = (learn_voters(likelihood, start, stopping, progress) for start in starts)
        return min(found, key=lambda learned: learned.fit.history[-1])

    starts = [blank._replace(confusions=first_guess(likelihood.layout, likelihood.cast))]
    # When most voters are wrong on purpose, only the gold rows can say so.
    gold_weights = votes.weights * (votes.gold >= 0) * (np.diff(votes.starts) > 0)
    if gold_weights.any():
        of_gold = replace(likelihood, votes=votes._replace(weights=gold_weights))
        confusions = of_gold.minimise(blank, stopping, progress).confusions
        starts.append(blank._replace(confusions=confusions))
    likelihood, skills, posterior = lowest(likelihood, starts)

    of_labels = entr(votes.weights @ posterior / votes.weights.sum()).sum()
    clarity = _information(posterior, votes.weights) / max(of_labels, _EPSILON)
    del posterior
    likelihood = replace(likelihood, layout=layout, priors=precisions_for(clarity, len(theta)))
    starts = [skills._replace(confusions=replace(skills.confusions, own=layout.own))]
    if votes.weights @ np.diff(votes.starts) <= _MOST_VOTES_FOR_TWO_STARTS:
        starts.append(blank._replace(confusions=layout))
    return lowest(likelihood, starts)


def find_consensus(
    likelihood: VoteLikelihood, fit: JointFit, stopping: Stopping, progress: Progress
) -> Array:
    """The posterior, mixed with that of a fit that trusts the votes less."""
    share = np.interp(_information_ratio(likelihood, fit), _INFORMATION_RATIOS, _SECOND_FIT_SHARES)
    if share == 0:
        return likelihood.posterior(fit)
    doubting = replace(likelihood, trust=_TRUST_OF_SECOND_FIT)
    second = doubting.posterior(doubting.minimise(fit, stopping, progress))
    consensus = likelihood.posterior(fit)
    weights = likelihood.votes.weights
    drift = np.abs(weights @ second - weights @ consensus).sum() / (2 * weights.sum())
    if drift < _MOST_DRIFT and not _strayed_labels(likelihood, second).any():
        consensus *= 1 - share
        second *= share
        consensus += second
    return consensus


def _strayed_labels(likelihood: VoteLikelihood, posterior: Array) -> Array:
    """Gold rows anchor their labels, however seldom those are voted for."""
    votes, m = likelihood.votes, posterior.shape[1]
    found = (votes.weights * np.diff(votes.starts)) @ posterior
    is_anchored = np.bincount(votes.gold + 1, votes.weights, m + 1)[1:] > 0
    return (found > _MOST_FOUND_PER_VOTED * (discerning_votes(likelihood.cast) + 1)) & ~is_anchored


def _information_ratio(likelihood: VoteLikelihood, fit: JointFit) -> float:
    """What the features say of the true label, over what the votes say."""
    weights = likelihood.votes.weights
    by_features = likelihood.backend.logits(likelihood.mapped.rows, fit.theta)
    softmax_in_place(by_features)
    by_votes = likelihood.evidence(fit.confusions)
    by_votes += np.log(np.maximum(weights @ by_features, _EPSILON))  # the labels' prevalence
    softmax_in_place(by_votes)
    return _information(by_features, weights) / max(_information(by_votes, weights), _EPSILON)


def _information(distributions: Array, weights: Array) -> float:
    """The mutual information of a row and its label. `distributions` is overwritten."""
    shares = weights / weights.sum()
    of_mean = entr(shares @ distributions).sum()
    return float(of_mean - (shares @ entr(distributions, out=distributions)).sum())
