"""The records of LDL4C's kernels.

`theta` has a row a label, and a column a feature and then the intercept.
"""

from __future__ import annotations

from typing import NamedTuple, Protocol

from steadfit._typing import Array


class RowTargets(NamedTuple):
    """What a loss may know of n rows."""

    D: Array  # (n, m) distributions
    top: Array  # the first of each row's largest labels
    weights: Array
    entropy: Array


class Evaluation(NamedTuple):
    """An objective at one point."""

    smooth: float  # with its kinks rounded; the gradient belongs to this
    exact: float
    gradient: Array


class Likelihood(NamedTuple):
    """Of the rows under probabilities h. `targets` is (labels, rows).

    A row's logarithm is targets' ln h, or if the targets `are_likelihoods`, ln(targets' h).
    """

    targets: Array
    are_likelihoods: bool


class NewtonSums(NamedTuple):
    """A weighted log-likelihood, its gradient, and its curvature if the posterior stood still."""

    score: float
    gradient: Array
    curvature: Array


class RowObjective(Protocol):
    """A sum over rows that depends on their logits, plus alpha / 2 |weights|^2."""

    @property
    def alpha(self) -> float: ...

    def on_logits(self, logits: Array, targets: RowTargets) -> Evaluation:
        """The sum, and its n x m gradient on the logits."""

    def native_arguments(self) -> tuple[str, float, tuple[float, float, float, bool, bool], bool]:
        """The loss's name and smoothing, the margin, and whether entropy weighs the loss."""
