"""Learning the voters in turn with a softmax model of the features, which is their prior."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr, softmax

from steadfit._backend.types.crowd import Beliefs
from steadfit._crowd import constants
from steadfit._crowd.search import ModelSearch
from steadfit._typing import Array
from steadfit._voters import VoterLearner


class Joint(NamedTuple):
    beliefs: Beliefs
    offsets: Array | None = None  # (n, m) ln of the model's probabilities, over their mean
    trust: float = 1.0  # the power to which the votes' likelihood is raised


@dataclass(frozen=True)
class JointLearner:
    voters: VoterLearner
    search: ModelSearch
    by_votes_alone: Array  # the posterior

    @functools.cached_property
    def label_shares(self) -> Array:
        """Those by the votes alone, drawn towards even ones by the rule of James and Stein.

        A crowd favours some labels, so shares that differ little may not differ at all. Clearly
        uneven shares keep nearly all of their spread, and those of two or three labels keep all.
        """
        voters, m = self.voters, self.voters.crowd.n_labels
        found = self.search.rows.weights @ self.by_votes_alone + 1
        logs = np.log([found, voters.crowd.given.sum(axis=0) + 1, voters.usual])
        logs -= logs.mean(axis=1, keepdims=True)
        # Noise only flattens the votes' own shares. Any other difference from them is in doubt
        # too: with many contrary voters, EM may have merged two labels.
        unexplained = logs[0] - np.linalg.lstsq(logs[1:].T, logs[0], rcond=1e-6)[0] @ logs[1:]
        variance = constants.BIAS_OF_SHARES**2 + unexplained @ unexplained / max(m - 2, 1)
        by_bias, spread = max(m - 3, 0) * variance, logs[0] @ logs[0]
        return softmax(logs[0] * (1 - by_bias / spread if spread > by_bias else 0))

    def posterior(self, joint: Joint) -> Array:
        beliefs, offsets, trust = joint
        if trust < 1:
            # The shares are fixed here. Learned at low trust, a rare label would die out; and
            # distrusted as the votes are, it would grow as common as the others. So this power
            # undoes the one that the backend applies to the prior.
            beliefs = beliefs._replace(prior=self.label_shares ** (1 / trust))
        return self.voters.posterior(self.voters.with_rules(beliefs)._replace(trust=trust), offsets)

    def take_turns(self, joint: Joint, prior: Callable[[Array], Array], most_turns: int) -> Joint:
        """Fit the prior to the posterior, and the voters to the new posterior, until that rests."""
        voters, (rows, shares) = self.voters, self.search.sample
        enough = constants.ENOUGH_INFORMATION * _information(self.by_votes_alone[rows], shares)
        beliefs, posterior = joint.beliefs, self.posterior(joint)
        has_weights = (voters.weights != 1).any()
        for _ in range(most_turns):
            before = posterior[rows]
            offsets, information = self.as_offsets(prior(posterior))
            ratio = 1.0 if information >= enough else information / enough
            trust = 1 - (1 - constants.LEAST_TRUST) * ratio**2
            for _ in range(constants.VOTER_STEPS):
                posterior = self.posterior(Joint(beliefs, offsets, trust))
                weighted = posterior * voters.weights[:, None] if has_weights else posterior
                beliefs = voters.step(beliefs, weighted, voters.weights @ posterior)
            self.search.stopping.progress.advance()
            change = (shares @ np.abs(posterior[rows] - before)).sum()
            if change <= constants.TURN_TOL * voters.movable:
                break
        return Joint(beliefs, offsets, trust)

    def as_offsets(self, logits: Array) -> tuple[Array, float]:
        """What the features add to the labels' prevalence, and their information on the label.

        The first takes the place of `logits`.
        """
        rows, shares = self.search.sample
        probabilities = softmax(logits[rows], axis=1)
        logits -= np.log(np.maximum(shares @ probabilities, np.finfo(float).tiny))
        return logits, _information(probabilities, shares)


def _information(probabilities: Array, shares: Array) -> float:
    """The mutual information of a row and its label."""
    return float(entr(shares @ probabilities).sum() - (shares @ entr(probabilities)).sum())
