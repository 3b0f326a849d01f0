"""Learning the voters in turn with a softmax model of the features, which is their prior."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from steadfit._backend.types.crowd import Beliefs
from steadfit._crowd import constants
from steadfit._crowd.search import ModelSearch
from steadfit._typing import Array
from steadfit._voters import VoterLearner

_TINY = float(np.finfo(float).tiny)


class Joint(NamedTuple):
    beliefs: Beliefs
    offsets: Array | None = None  # (n, m) ln of the model's probabilities, over their mean
    trust: float = 1.0  # the power to which the votes' own posterior is raised


@dataclass(frozen=True)
class JointLearner:
    voters: VoterLearner
    search: ModelSearch
    by_votes_alone: Beliefs

    @functools.cached_property
    def information_of_votes(self) -> float:
        logits = np.log(np.maximum(self.posterior(Joint(self.by_votes_alone)), _TINY))
        return max(_label_information(logits, self.search.rows.weights)[1], _TINY)

    def posterior(self, joint: Joint) -> Array:
        beliefs, offsets, trust = joint
        beliefs = self.voters.with_rules(beliefs)
        if offsets is None or trust == 1:
            return self.voters.posterior(beliefs, offsets)
        odds = _normalised(self.voters.posterior(beliefs, offsets / trust) ** trust)
        # Less trust lifts rare labels, and a stray one would come to mean "the voters disagree".
        is_stray = self.voters.usual * odds.shape[1] < constants.STRAY_SHARE
        if not is_stray.any():
            return odds
        np.minimum(odds, self.voters.posterior(beliefs, offsets), out=odds, where=is_stray)
        return _normalised(odds)

    def take_turns(self, joint: Joint, prior: Callable[[Array], Array], most_turns: int) -> Joint:
        """Fit the prior to the posterior, and the voters to the new posterior, until that rests."""
        voters, weights = self.voters, self.search.rows.weights
        beliefs, posterior = joint.beliefs, self.posterior(joint)
        for _ in range(most_turns):
            before = posterior
            offsets, information = self.as_offsets(prior(posterior))
            ratio = min(information / (constants.ENOUGH_INFORMATION * self.information_of_votes), 1)
            trust = 1 - (1 - constants.LEAST_TRUST) * ratio**2
            for _ in range(constants.VOTER_STEPS):
                posterior = self.posterior(Joint(beliefs, offsets, trust))
                totals = voters.weights @ posterior
                beliefs = voters.step(beliefs, posterior * voters.weights[:, None], totals)
            self.search.stopping.progress.advance()
            change = (weights @ np.abs(posterior - before)).sum() / weights.sum()
            if change <= constants.TURN_TOL * voters.movable:
                break
        return Joint(beliefs, offsets, trust)

    def as_offsets(self, logits: Array) -> tuple[Array, float]:
        """What the features add to the labels' prevalence, and their information on the label."""
        mean, information = _label_information(logits, self.search.rows.weights)
        return logits - np.log(np.maximum(mean, _TINY)), information


def _normalised(odds: Array) -> Array:
    odds /= np.einsum("ij->i", odds)[:, None]
    return odds


def _label_information(logits: Array, weights: Array) -> tuple[Array, float]:
    """The mean of the rows' softmax, and the mutual information of a row and its label."""
    by_label = np.array(logits.T, order="C")  # numpy reduces this layout several times faster
    by_label -= by_label.max(axis=0)
    odds, shares = np.exp(by_label), weights / weights.sum()
    totals = odds.sum(axis=0)
    mean = odds @ (shares / totals)
    entropies = np.log(totals) - np.einsum("ji,ji->i", odds, by_label) / totals
    return mean, float(entr(mean).sum() - shares @ entropies)
