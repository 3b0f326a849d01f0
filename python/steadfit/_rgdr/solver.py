"""The robust subspace of whole rows: minimise J = sum_i f_a(|x_i - mean - z_i W|^2).

Each iteration weighs the rows by their distances, then moves towards their weighted PCA.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend.types.subspace import RobustLoss
from steadfit._rgdr.descent import Descent, Stopping
from steadfit._rgdr.matrix import Matrix, Subspace
from steadfit._rgdr.scatter import distance_cutoff
from steadfit._rgdr.start import Start
from steadfit._runtime.shards import Shards
from steadfit._typing import Array

# a is twice the median distance, which leaves a typical row 64% of the largest weight.
SQUARED_SCALE_PER_MEDIAN = 4
# The share of regular rows that lie beyond the rejection distance.
_REJECTED_RATE = 1e-4
# Up to here the whole scatter matrix costs little more than reading X, and its step is exact.
_FEW_FEATURES = 128


class Solution(NamedTuple):
    subspace: Subspace
    row_weights: Shards[Array]
    history: list[float]
    converged: bool


class _Weighted(NamedTuple):
    matrix: Matrix
    weights: Array
    loss: float


def choose_loss(squared: Array, start: Start, least_squared_scale: float = 0) -> RobustLoss:
    """From the squared residuals of distinct rows at the start."""
    rounding = 1e-12 * start.spread
    scale = max(SQUARED_SCALE_PER_MEDIAN * float(np.median(squared)), least_squared_scale, rounding)
    if not start.is_decisive:
        return RobustLoss(scale)
    # Geman-McClure's tail lets many moderate outliers tilt the subspace. Cut it off, but only if
    # the majority fills every component: a spare one may belong to a minority.
    return RobustLoss(scale, max(scale, distance_cutoff(squared, _REJECTED_RATE) ** 2))


def solve(
    matrices: Shards[Matrix],
    subspace: Subspace,
    loss: RobustLoss,
    stopping: Stopping,
    rng: np.random.Generator,
) -> Solution:
    spare = _spare_directions(subspace.basis, rng)
    weighted = matrices.map(_weigh, subspace, loss)
    descent = Descent(*weighted.total(_loss), stopping)
    while descent.iterations_left and not descent.converged:
        moved, spare = reweighted_step(weighted, subspace, spare)
        reweighted = matrices.map(_weigh, moved, loss)
        if descent.accepts(*reweighted.total(_loss)):
            subspace, weighted = moved, reweighted
    return Solution(subspace, weighted.map(_weights), descent.history, descent.converged)


def reweighted_step(
    weighted: Shards[_Weighted], subspace: Subspace, spare: Array | None
) -> tuple[Subspace, Array | None]:
    """A subspace that fits the weighted rows no worse, and the next `spare` directions."""
    mean, basis = subspace
    d = len(basis)
    if spare is None:
        weight, sums, scatter = weighted.total(_scatter, mean)
        shift = sums / weight
        axes = np.linalg.eigh(scatter - np.outer(sums, shift))[1].T[::-1]
        return Subspace(mean + shift, np.ascontiguousarray(axes[:d])), None
    probes = np.linalg.qr(np.vstack([basis, spare]).T)[0].T
    weight, sums, products = weighted.total(_scatter_times, Subspace(mean, probes))
    shift = sums / weight
    axes = _nystrom_axes(probes, products - np.outer(probes @ sums, shift))
    return Subspace(mean + shift, axes[:d]), axes[d:]


def _spare_directions(basis: Array, rng: np.random.Generator) -> Array | None:
    """Directions to iterate on beside the basis, or None to take the whole scatter matrix.

    With them, convergence does not hang on the gap after the last component.
    """
    d, p = basis.shape
    count = max(10, d // 2)  # randomised SVD's usual oversampling, and more for a long basis
    return None if p <= max(_FEW_FEATURES, 2 * (d + count)) else rng.standard_normal((count, p))


def _nystrom_axes(probes: Array, products: Array) -> Array:
    """The principal axes of Nystrom's approximation of a scatter matrix S, from probes @ S.

    It never exceeds S and equals S on the probes, so its leading axes hold at least as much
    variance as any of their subspaces does. The ridge is that of Tropp et al., NeurIPS 2017.
    """
    ridge = 1e-14 * np.abs(products).max() * np.sqrt(probes.shape[1]) + 1e-300
    products = products + ridge * probes
    values, vectors = np.linalg.eigh(products @ probes.T)
    root = (vectors / np.sqrt(np.maximum(values, ridge))).T @ products
    return np.linalg.svd(root, full_matrices=False)[2]


def _weigh(matrix: Matrix, subspace: Subspace, loss: RobustLoss) -> _Weighted:
    return _Weighted(matrix, *matrix.kernels.robust_weights(matrix.locate(subspace).squared, loss))


def _loss(part: _Weighted) -> tuple[float]:
    return (part.loss,)


def _weights(part: _Weighted) -> Array:
    return part.weights


def _scatter(part: _Weighted, mean: Array) -> tuple[float, Array, Array]:
    return part.weights.sum(), *part.matrix.weighted_scatter(mean, part.weights)


def _scatter_times(part: _Weighted, probes: Subspace) -> tuple[float, Array, Array]:
    scores = part.matrix.locate(probes).scores
    return part.weights.sum(), *part.matrix.weighted_cross(probes.mean, part.weights, scores)
