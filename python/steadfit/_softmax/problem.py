"""Packed rows, on which any objective can be evaluated."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.ldl import Evaluation, RowTargets
from steadfit._optim import LBFGS, Point
from steadfit._runtime import Shards, require_memory
from steadfit._softmax.features.base import FeatureMap
from steadfit._softmax.objective import Objective
from steadfit._softmax.rows import Rows
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# A label that is never seen starts at this fraction of the uniform share, not at minus infinity.
_RAREST_START = 1e-3
# L-BFGS keeps at least 6 vectors of parameters, and an iteration about 10 more.
_BYTES_PER_PARAMETER = 16 * 8
# Its curvature pairs. More save a search no iterations, and slow it where there are many labels.
_MEMORY = {False: 10, True: 5}


class Packed(NamedTuple):
    """One part of the rows, as the kernels hold it."""

    rows: Any
    targets: Any
    plain_targets: RowTargets  # as they were before they were packed
    first_row: int

    @classmethod
    def of(cls, rows: Any, targets: RowTargets, backend: Backend, first_row: int = 0) -> Packed:
        """Features that are packed already, which can so be given other labels or weights."""
        return cls(rows, backend.pack_targets(rows, targets), targets, first_row)

    def find(self, positions: Array) -> Array:
        """Of some positions among all the rows, those in this part, counted from its start."""
        here = positions - self.first_row
        return here[(here >= 0) & (here < len(self.plain_targets.D))]


class Problem(NamedTuple):
    """Parameters are `theta`: a row a label, a column a mapped feature, then the intercept."""

    packed: Shards[Packed]
    summary: Summary
    features: FeatureMap
    backend: Backend
    is_in_search: bool = False  # whose fits are warm, short and many

    @classmethod
    def of(
        cls,
        shards: Shards[Rows],
        summary: Summary,
        features: FeatureMap,
        dtype: Any,
        backend: Backend,
        takes_shortcut: bool = False,
    ) -> Problem:
        """The shortcut packs faster, at the price of `shortcut_error`."""
        require_memory_for_models(summary, features)
        packed = shards.map(_pack, features, dtype, takes_shortcut, backend)
        return cls(packed, summary, features, backend)

    def start(self) -> Array:
        """The model that predicts the mean distribution."""
        mean = self.summary.label_mean
        theta = np.zeros((len(mean), len(self.features.variance) + 1))
        if self.features.fit_intercept:
            logits = np.log(np.maximum(mean, _RAREST_START / len(mean)))
            theta[:, -1] = logits - logits.mean()
        return theta

    def evaluate(self, objective: Objective, x: Array) -> Point:
        """The objective at a flattened theta."""
        theta = x.reshape(self.summary.n_labels, -1)
        smooth, exact, gradient = self.packed.total(_evaluate, theta, objective, self.backend)
        return Point(x, smooth, gradient.ravel(), exact)

    def logits(self, theta: Array, positions: Array) -> Array:
        """Of the rows at some sorted positions."""
        return np.concatenate(self.packed.gather(_logits, theta, positions, self.backend))

    def distributions(self, positions: Array) -> Array:
        """The targets of those rows."""
        return np.concatenate(self.packed.gather(_distributions, positions))

    def optimiser(self, objective: Objective, share: float = 1.0) -> LBFGS:
        """L-BFGS that starts from a guess at the Hessian, taken at the uniform distribution.

        The rows are taken to have this `share` of their curvature there.
        """
        summary = self.summary
        curvature = summary.weight * objective.curvature(summary.n_labels, summary.mean_entropy)
        metric, whitener = self.features.preconditioner(share * curvature, objective.alpha)
        return LBFGS(
            np.tile(metric, summary.n_labels),
            self.backend,
            whitener,
            memory=_MEMORY[self.is_in_search],
        )


def shortcut_error(summary: Summary, features: FeatureMap, objective: Objective) -> float:
    """About the share by which T falls if the features take their shortcut."""
    row_weight = summary.weight / summary.n_rows
    curvature = row_weight * objective.curvature(summary.n_labels, summary.mean_entropy)
    # A row's own feature takes this share of its residual. A quarter of that showed in T, over
    # penalties from 0.003 to 0.3.
    own = features.shortcut_variance * curvature
    return own / (own + objective.alpha) / 4 if own else 0.0


def require_memory_for_models(summary: Summary, features: FeatureMap, more_bytes: int = 0) -> None:
    """Refuse a solver that cannot fit, with `more_bytes` for each parameter beside it."""
    m, width = summary.n_labels, len(features.variance)
    require_memory(
        float(_BYTES_PER_PARAMETER + more_bytes) * m * width,
        f"A model of {m:,} labels on {width:,} features",
        "Use fewer of either.",
    )


def _pack(
    rows: Rows, features: FeatureMap, dtype: Any, takes_shortcut: bool, backend: Backend
) -> Packed:
    packed = features.pack(rows.X, dtype, backend, rows.first_row if takes_shortcut else None)
    return Packed.of(packed, rows.targets, backend, rows.first_row)


def _evaluate(part: Packed, theta: Array, objective: Objective, backend: Backend) -> Evaluation:
    # Only one part may add the penalty.
    objective = objective if part.first_row == 0 else objective._replace(alpha=0.0)
    return backend.evaluate(part.rows, part.targets, theta, objective)


def _logits(part: Packed, theta: Array, positions: Array, backend: Backend) -> Array:
    return backend.logits(part.rows, theta)[part.find(positions)]


def _distributions(part: Packed, positions: Array) -> Array:
    return part.plain_targets.D[part.find(positions)]
