"""Learning the voters by expectation-maximisation (EM)."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from steadfit._backend.types.crowd import Beliefs, ConfusionArrays, Doubts, VoterPriors
from steadfit._labels import EMPTY
from steadfit._optim import Stopping
from steadfit._typing import Array
from steadfit._voters import constants
from steadfit._voters.caseloads import Rules, find_rules, judge_rules, ordinary_caseloads
from steadfit._voters.crowd import Crowd

EM_STOPPING = Stopping(max_iter=500, tol=2e-3)


class Learned(NamedTuple):
    beliefs: Beliefs  # which take the votes as independent
    history: list[float]  # the votes' negative log-likelihood, at the start and after each step
    converged: bool


@dataclass(frozen=True, eq=False)
class VoterLearner:
    """All that stays fixed while the voters of one crowd are learned."""

    crowd: Crowd
    rules: Rules | None
    rule_caseloads: Array  # which EM leaves out: nothing in it offsets a rule that did not fire
    caseloads: Array  # of the ordinary voters
    usual: Array  # the labels' shares of the votes that say something
    priors: VoterPriors
    first_attention: Array
    weights: Array  # of the items, as teachers of the voters
    has_ordinary_votes: Array  # of each item: any that are not by rules

    @classmethod
    def of(cls, crowd: Crowd) -> VoterLearner:
        m, is_rule = crowd.n_labels, find_rules(crowd.given)
        ordinary = crowd.counts
        if is_rule.any():
            ordinary = crowd.backend.count_votes(crowd.by_item, 1.0 - is_rule, m)
        attention = constants.ATTENTION * ~is_rule
        # Voters who nearly always give the same label agree well with each other. Where they are
        # many, a fit that starts from equal voters takes them for the experts.
        first_attention = attention * _relative_variety(crowd.given)
        totals = np.einsum("a,al->l", first_attention, crowd.given) + 1
        usual = totals / totals.sum()

        n_votes = crowd.given.sum(axis=1)
        room = 1 - m * m / (constants.CELLS_PER_VOTE * np.maximum(n_votes, 1))
        priors = VoterPriors(
            attention,
            constants.ATTENTION_VOTES,
            m * usual,
            own_weight=np.maximum(room, 0) * ~is_rule / constants.OWN_PRIOR_VOTES,
            shared_weight=constants.CROWD_VOTES / (constants.CROWD_VOTES + n_votes),
        )
        caseloads = np.where(is_rule[:, None], 1.0, ordinary_caseloads(crowd, ordinary))
        rules, of_rules = None, np.empty((0, m))
        if is_rule.any():
            rules, of_rules = judge_rules(crowd, is_rule, ordinary, usual)
        weights, is_voted = _teaching_weights(crowd, ordinary.totals), ordinary.totals > 0
        return cls(
            crowd, rules, of_rules, caseloads, usual, priors, first_attention, weights, is_voted
        )

    @property
    def movable(self) -> float:
        """The mean absolute change to an item's posterior, if its label were drawn afresh.

        Against this, a rare label gets as many steps to settle as a common one.
        """
        return 2 * float(1 - self.usual @ self.usual)

    def posterior(
        self, beliefs: Beliefs, offsets: Array | None = None, with_gold: bool = True
    ) -> Array:
        """(items, labels) the probability of each true label."""
        crowd, posterior = self.crowd, np.empty(self.crowd.counts.counts.shape)
        gold = crowd.gold if with_gold else None
        crowd.backend.update_posterior(posterior, crowd.by_item, beliefs, offsets, gold)
        return posterior

    def with_other_evidence(self) -> VoterLearner:
        """For items whose features can check a lone vote, and a voter's own matrix."""
        own_weight = self.priors.own_weight * constants.OWN_WEIGHT_WITH_FEATURES
        priors = self.priors._replace(own_weight=own_weight)
        return replace(self, priors=priors, weights=self.crowd.weights * self.has_ordinary_votes)

    def start(self) -> Beliefs:
        guess = self.crowd.given + self.priors.guesses
        guess /= guess.sum(axis=1, keepdims=True)
        attention, shared = self.first_attention, self._usual_confusion
        has_own = self.priors.own_weight > 0
        own_of = np.where(has_own, np.cumsum(has_own) - 1, -1).astype(np.int32)
        own = attention[has_own, None, None] * shared
        own += ((1 - attention[has_own, None]) * guess[has_own])[:, :, None]
        confusions = ConfusionArrays(shared, attention, guess, own_of, own)
        return Beliefs(confusions, self.caseloads, self.usual)

    def run(self, beliefs: Beliefs, stopping: Stopping, offsets: Array | None = None) -> Learned:
        """Iterate from `beliefs`. `offsets` are what else speaks for each item's labels, as logits.

        It stops when a step moves less than `tol` of what is `movable`.
        """
        crowd, weights = self.crowd, self.weights
        gold = crowd.gold if crowd.gold.max() > EMPTY else None  # then a step is a third faster
        posterior = np.empty((len(weights), crowd.n_labels))
        negligible = stopping.tol * self.movable * weights.sum()
        history: list[float] = []
        while True:
            sums = crowd.backend.update_posterior(
                posterior, crowd.by_item, beliefs, offsets, gold, weights, has_earlier=bool(history)
            )
            history.append(-sums.log_likelihood)
            converged = len(history) > 1 and sums.change <= negligible
            if converged or len(history) > stopping.max_iter:
                return Learned(beliefs, history, converged)
            beliefs = self.step(beliefs, posterior, sums.totals)
            stopping.progress.advance(objective=history[-1])

    def step(self, beliefs: Beliefs, posterior: Array, totals: Array) -> Beliefs:
        """The M-step. The rows of `posterior` are times `weights`, and add up to `totals`."""
        crowd = self.crowd
        confusions = crowd.backend.update_confusions(
            crowd.by_voter, posterior, beliefs.confusions, self.priors
        )
        shared = confusions.shared  # expected votes, until they are divided here
        shared += constants.KNOWLEDGE_VOTES * crowd.n_labels * self._usual_confusion
        shared /= shared.sum(axis=0)
        prior = totals + constants.CROWD_VOTES * self.usual + 1
        return beliefs._replace(confusions=confusions, prior=prior / prior.sum())

    def with_rules(self, beliefs: Beliefs) -> Beliefs:
        if self.rules is None:
            return beliefs
        caseload = beliefs.caseload.copy()
        caseload[self.rules.voters] = self.rule_caseloads
        return beliefs._replace(caseload=caseload)

    def honest(self, beliefs: Beliefs) -> Beliefs:
        """What the consensus follows. Inside EM, these would blur the voters."""
        beliefs = self.with_rules(beliefs)
        n_votes = self.crowd.given.sum(axis=1)
        shares = n_votes / (n_votes.sum() or 1)
        # One over the effective number of voters, of which the anonymous are any number.
        per_voter = float((1 - shares[-1]) * np.exp(-entr(shares).sum()))
        correlation = min(constants.CORRELATION + constants.PANEL_VOTERS * per_voter, 1.0)
        # Among an item's plain votes, a blind guess counts as nothing.
        weights = np.minimum(beliefs.confusions.attention / (constants.ATTENTION / 2), 1)
        if self.rules is not None:
            weights[self.rules.voters] = self.rules.is_useful
        dissent = self._weight_of_dissent(beliefs)
        doubts = Doubts(weights, correlation, dissent, dissent * constants.BLEND)
        return beliefs._replace(doubts=doubts)

    def _weight_of_dissent(self, beliefs: Beliefs) -> float:
        """From 0, where two wrong votes on an item never name the same label, up to 1."""
        crowd = self.crowd
        if (crowd.n_labels - 1) * constants.ALIKE_MISTAKES <= 1:
            return 1.0  # chance alone makes enough of them alike
        posterior, (counts, n_votes, _) = self.posterior(beliefs), crowd.counts
        # Each item's expected number of right votes, and of its square.
        right = np.einsum("iz,iz->i", posterior, counts)
        squared = np.einsum("iz,iz,iz->i", posterior, counts, counts)
        n_wrong = n_votes - right
        n_pairs = crowd.total(n_votes**2 - 2 * n_votes * right + squared - n_wrong)
        n_alike = crowd.total(np.einsum("iz,iz->i", counts, counts) - squared - n_wrong)
        prior = constants.CROWD_VOTES  # pairs, so that a small job keeps its doubts
        return min((n_alike / constants.ALIKE_MISTAKES + prior) / (n_pairs + prior), 1.0)

    @functools.cached_property
    def _usual_confusion(self) -> Array:
        """(voted, true). Mistakes follow the usual shares, so a rare label is no mere noise."""
        knowledge = constants.KNOWLEDGE
        return knowledge * np.eye(len(self.usual)) + (1 - knowledge) * self.usual[:, None]


def _relative_variety(given: Array) -> Array:
    """The chance that two of a voter's votes differ, over the crowd's, and at most 1."""
    m = given.shape[1]
    usual = (given.sum(axis=0) + 1) / (given.sum() + m)
    shares = (given + m * usual) / (given.sum(axis=1, keepdims=True) + m)
    return np.minimum((1 - np.einsum("al,al->a", shares, shares)) / (1 - usual @ usual), 1)


def _teaching_weights(crowd: Crowd, n_votes: Array) -> Array:
    """A lone vote cannot show a mistake. Where nearly all are alone, EM would drift on them."""
    is_alone = (n_votes == 1) & (crowd.gold == EMPTY)
    alone_share = crowd.total(is_alone) / (crowd.total(n_votes) or 1)
    return crowd.weights * np.where(is_alone, 1 - alone_share, n_votes > 0)
