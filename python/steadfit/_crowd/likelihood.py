"""The likelihood of the votes, as a function of the classifier and the voters together."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend, softmax_in_place
from steadfit._backend.types.crowd import VotedRows, VoteTable
from steadfit._optim import LBFGS, Continuation, Point, Stopping
from steadfit._runtime import Progress
from steadfit._softmax import Mapped
from steadfit._typing import Array
from steadfit._voters import NO_CONFUSIONS, Confusions, Precisions, Tabulated, curvature, tabulate

# For a label that is held to its votes, each vote for another counts this many nats against it.
_HANDICAP = 5.0
# A hidden label leaves about this share of a known one's curvature.
_CURVATURE_LEFT = 0.5
# The voters have many parameters. Ten pairs of them take twice the memory, and save few iterations.
_CURVATURE_PAIRS = 5


class JointFit(NamedTuple):
    theta: Array
    confusions: Confusions
    history: list[float]
    converged: bool = True


@dataclass(frozen=True, eq=False)
class VoteLikelihood:
    """-sum_i weight_i ln sum_z h_iz prod_votes P(vote | z)^trust + alpha / 2 |W|^2 + priors.

    Its argument is theta and then the parts of `Confusions`, flattened. `layout` gives their
    shapes. `held` marks the labels that may be true only of items with votes for them.
    """

    mapped: Mapped
    votes: VotedRows
    caseload: Array  # (true, slot), fixed evidence from who voted
    layout: Confusions
    held: Array
    alpha: float
    backend: Backend
    priors: Precisions = NO_CONFUSIONS
    trust: float = 1.0

    @functools.cached_property
    def cast(self) -> Array:
        """(label, slot) the weight of the votes that were cast."""
        votes, (m, v) = self.votes, self.layout.leaning.shape
        weights = np.repeat(votes.weights, np.diff(votes.starts))
        return np.bincount(votes.labels * np.int64(v) + votes.voters, weights, m * v).reshape(m, v)

    @functools.cached_property
    def _handicap(self) -> Array:
        return _HANDICAP * (1 - np.eye(len(self.held))) * self.held

    @functools.cached_property
    def _precisions(self) -> Array:
        """Of every parameter."""
        m, width = len(self.held), len(self.mapped.features.variance)
        of_theta = np.tile(np.append(np.full(width, self.alpha), 0.0), m)
        return np.append(of_theta, self.priors.of_each(self.layout, self.cast.sum(axis=0)))

    def split(self, x: Array) -> tuple[Array, Confusions]:
        m, width = len(self.held), len(self.mapped.features.variance) + 1
        return x[: m * width].reshape(m, width), self.layout.shaped(x[m * width :])

    def __call__(self, x: Array) -> Point:
        theta, confusions = self.split(x)
        # A trial step may overflow. The line search takes NaN for a rise.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            table, constant, on_confusions = self._tabulate(confusions)
            value, on_theta, tallies = self.backend.evaluate_votes(
                self.mapped.rows, self.votes, theta, self._trusted(table)
            )
            gradient = self._precisions * x
            value += 0.5 * float(gradient @ x) - self.trust * constant
            of_theta, of_confusions = self.split(gradient)
            of_theta += on_theta
            for total, part in zip(of_confusions.parts, on_confusions(tallies).parts, strict=True):
                total += part if self.trust == 1 else self.trust * part
        return Point(x, value, gradient, value)

    def minimise(self, start: JointFit, stopping: Stopping, progress: Progress) -> JointFit:
        point = self(np.append(start.theta, start.confusions.flat()))
        if not np.isfinite(point.value):
            raise ValueError("The objective overflows. Lower sample_weight or alpha.")
        descent = Continuation(point, stopping._replace(progress=progress))
        converged = descent.run(self._optimiser(start), [self], point)
        return JointFit(*self.split(descent.best.x), descent.history, converged)

    def evidence(self, confusions: Confusions) -> Array:
        """(n, m) ln P(a row's votes | its true label), up to a constant for each row."""
        return self._add_evidence(confusions, np.zeros((len(self.votes.gold), len(self.held))))

    def posterior(self, fit: JointFit) -> Array:
        """(n, m) the probability of each true label, given a row's features and votes."""
        logits = self.backend.logits(self.mapped.rows, fit.theta)
        joint = self._add_evidence(fit.confusions, logits)
        softmax_in_place(joint)
        return joint

    def _add_evidence(self, confusions: Confusions, logits: Array) -> Array:
        table = self._trusted(self._tabulate(confusions).table)
        return self.backend.add_vote_evidence(logits, self.votes, table)

    def _tabulate(self, confusions: Confusions) -> Tabulated:
        return tabulate(confusions, self.cast, self._handicap, self.caseload)

    def _trusted(self, table: VoteTable) -> VoteTable:
        return table if self.trust == 1 else type(table)(*(self.trust * part for part in table))

    def _optimiser(self, start: JointFit) -> LBFGS:
        m, size = len(self.held), start.theta.size
        per_logit = _CURVATURE_LEFT * self.votes.weights.sum() / m
        metric, whitener = self.mapped.features.preconditioner(per_logit, self.alpha)
        of_votes = _CURVATURE_LEFT * self.trust * curvature(start.confusions, self.cast).flat()
        metric = np.append(np.tile(metric, m), 1 / (of_votes + self._precisions[size:]))
        return LBFGS(metric, self.backend, whitener, size, _CURVATURE_PAIRS)
