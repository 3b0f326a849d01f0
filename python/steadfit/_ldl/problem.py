"""An LDL4C problem: packed rows, and an objective whose automatic parts follow the data."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from steadfit._backend import Kernels
from steadfit._backend.types.ldl import Evaluation, Loss
from steadfit._ldl.features import FeatureMap, LinearMap
from steadfit._ldl.lbfgs import LBFGS, Point
from steadfit._ldl.rows import Rows, Summary
from steadfit._runtime.shards import Shards
from steadfit._typing import Array

_FLOAT32_FROM_ENTRIES = 1 << 18


class Objective(NamedTuple):
    """The parameters of T."""

    alpha: float
    margin: float
    margin_weight: float
    hinge: bool
    kl: bool
    entropy_weighting: bool
    share_ties: bool

    @property
    def is_smooth(self) -> bool:
        return self.kl and not (self.hinge and self.margin_weight > 0)

    def loss(self, smoothing: float) -> Loss:
        """The loss with its kinks rounded over `smoothing` margins."""
        tau = smoothing if self.hinge else 1.0
        mu = smoothing * min(self.margin, 1.0)
        return Loss(
            self.kl,
            self.entropy_weighting,
            self.hinge,
            self.margin,
            self.margin_weight,
            mu,
            tau,
            self.share_ties,
        )


def default_margin(summary: Summary) -> float:
    return float(np.clip(3 * summary.median_gap, 0.03, 0.3))


def resolve_objective(
    parameters: dict[str, Any], summary: Summary, features: FeatureMap
) -> Objective:
    """Replace each "auto" among an estimator's parameters by its value on these data."""
    alpha, margin, weight = (parameters[name] for name in ("alpha", "margin", "margin_weight"))
    # A numeric margin_weight asks for the paper's objective.
    ties_matter = weight == "auto" and summary.has_many_ties
    margin = default_margin(summary) if margin == "auto" else float(margin)
    # The absolute loss pulls on each label with the row's entropy, and must not drown the margin.
    usual_weight = margin * max(10, len(summary.label_mean) * summary.mean_entropy)
    weight = float(usual_weight if weight == "auto" else weight)
    if weight == 0 and parameters["entropy_weighting"] and summary.mean_entropy < 1e-12:
        raise ValueError(
            "The objective is empty: every row of y is one-hot, so entropy weighting removes its "
            "loss, and margin_weight=0 removes the margin. Set entropy_weighting=False or a "
            "positive margin_weight."
        )
    if alpha == "auto":
        # A prior under which the logits vary by about what it takes to open a gap of one margin.
        # That is m * margin near the uniform distribution, and grows only logarithmically beyond.
        linear = len(summary.label_mean) * margin
        logit_scale = min(linear, 2.2 * np.log1p(linear))
        alpha = (weight or usual_weight) * (features.variance.sum() or 1.0) / logit_scale**2
    return Objective(
        float(alpha),
        margin,
        weight,
        hinge=parameters["margin_loss"] == "hinge",
        kl=parameters["loss"] == "kl",
        entropy_weighting=bool(parameters["entropy_weighting"]),
        share_ties=ties_matter if parameters["ties"] == "auto" else parameters["ties"] == "share",
    )


class Packed(NamedTuple):
    features: Any
    targets: Any


def working_dtype(rows: Rows, features: FeatureMap, wanted: Any) -> Any:
    """float32 is used only where it saves something worth its rounding error."""
    stays_sparse = sp.issparse(rows.X) and isinstance(features, LinearMap)
    small = len(rows.D) * len(features.variance) < _FLOAT32_FROM_ENTRIES
    return np.float64 if stays_sparse or small else wanted


def pack_rows(rows: Rows, features: FeatureMap, kernels: Kernels, wanted: Any = None) -> Packed:
    dtype = working_dtype(rows, features, wanted or rows.X.dtype)
    return Packed(features.pack(rows.X, dtype, kernels), pack_targets(rows, dtype, kernels))


def pack_targets(rows: Rows, dtype: Any, kernels: Kernels) -> Any:
    return kernels.pack_targets(rows.D, rows.top, rows.weights, rows.entropy, dtype)


def _evaluate(packed: Packed, theta: Array, loss: Loss, kernels: Kernels) -> Evaluation:
    return kernels.evaluate(packed.features, packed.targets, theta, loss)


class Problem(NamedTuple):
    """Parameters are `theta`: a row a label, a column a mapped feature, then the intercept."""

    packed: Shards[Packed]
    summary: Summary
    features: FeatureMap
    fit_intercept: bool
    kernels: Kernels

    def start(self) -> Array:
        """The model that predicts the mean distribution."""
        mean = self.summary.label_mean
        theta = np.zeros((len(mean), len(self.features.variance) + 1))
        if self.fit_intercept:
            logits = np.log(np.maximum(mean, 1e-3 / len(mean)))
            theta[:, -1] = logits - logits.mean()
        return theta

    def evaluate(self, x: Array, loss: Loss, alpha: float) -> Point:
        """The penalised objective at a flattened theta."""
        theta = x.reshape(len(self.summary.label_mean), -1)
        smooth, exact, gradient = self.packed.total(_evaluate, theta, loss, self.kernels)
        pull = alpha * theta
        pull[:, -1] = 0
        penalty = 0.5 * float(pull.ravel().dot(x))
        pull += gradient
        return Point(x, smooth + penalty, pull.ravel(), exact + penalty)

    def optimiser(self, objective: Objective) -> LBFGS:
        """L-BFGS that starts from a guess at the Hessian, taken at the uniform distribution."""
        m, margin = len(self.summary.label_mean), objective.margin
        fit = self.summary.mean_entropy if objective.entropy_weighting else 1.0
        per_row = fit / m if objective.kl else fit / (m**2 * margin)
        per_row += objective.margin_weight / (m * np.log1p(m * margin) ** 2)
        variance, covariance = self.features.variance, self.features.covariance
        curvature = self.summary.weight * per_row * np.append(variance, 1.0)
        curvature[:-1] += objective.alpha
        free = np.append(variance > 0, self.fit_intercept)
        metric = np.divide(1, curvature, out=np.zeros_like(curvature), where=free)
        if covariance is None:
            return LBFGS(np.tile(metric, m), self.kernels)
        root = np.sqrt(metric)
        hessian = np.zeros((len(root), len(root)))
        hessian[:-1, :-1] = (
            covariance * root[:-1] * (self.summary.weight * per_row * root[:-1, None])
        )
        np.fill_diagonal(hessian, 1)
        factor = lapack.dpotrf(hessian.T, lower=1, overwrite_a=1)[0]
        whitener = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0] * root
        return LBFGS(np.ones(m * len(root)), self.kernels, whitener)
