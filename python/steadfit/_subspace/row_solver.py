"""The robust subspace of whole rows: minimise J = sum_i f_a(|x_i - mean - z_i W|^2).

Each iteration weighs the rows by their distances, then moves towards their weighted PCA.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend.types.subspace import Reweighted, RobustLoss
from steadfit._optim import Descent, Stopping
from steadfit._robust import Matrix, Start, Subspace, distance_cutoff, median
from steadfit._runtime import Shards
from steadfit._subspace.constants import (
    FEW_FEATURES,
    REJECTED_RATE,
    SQUARED_SCALE_PER_MEDIAN,
    STEEP_DROP,
)
from steadfit._typing import Array

# Of a sum of eigenvalues. Where J is as small as that error, only J itself can tell a gain.
_ROUNDING = 1e-14


class RowSolution(NamedTuple):
    subspace: Subspace
    row_weights: Shards[Array]
    history: list[float]
    converged: bool


class _Probes(NamedTuple):
    """A subspace, and the directions along which an iteration measures the scatter."""

    subspace: Subspace
    directions: Array | None  # orthonormal rows, of which the first span the basis; None for all


class _Moments(NamedTuple):
    """`Reweighted`, summed over all the rows."""

    loss: float
    weight: float
    sums: Array
    products: Array


def choose_loss(squared: Array, start: Start, least_squared_scale: float = 0) -> RobustLoss:
    """From the squared residuals of distinct rows at the start."""
    rounding = 1e-12 * start.spread
    scale = max(SQUARED_SCALE_PER_MEDIAN * float(median(squared)), least_squared_scale, rounding)
    if not start.is_decisive:
        return RobustLoss(scale)
    # Geman-McClure's tail lets many moderate outliers tilt the subspace. Cut it off, but only if
    # the majority fills every component: a spare one may belong to a minority.
    return RobustLoss(scale, max(scale, distance_cutoff(squared, REJECTED_RATE) ** 2))


def solve(
    matrices: Shards[Matrix],
    start: Start,
    loss: RobustLoss,
    stopping: Stopping,
    rng: np.random.Generator,
) -> RowSolution:
    def weigh(probes: _Probes) -> tuple[Shards[Reweighted], _Moments]:
        parts = matrices.map(_weigh, probes, loss)
        return parts, _Moments(*parts.total(_moments))

    probes = _first_probes(start, rng)
    parts, moments = weigh(probes)
    descent = Descent(moments.loss, stopping, _rounding(probes, moments))
    while descent.goes_on:
        moved, least_gain = _step(probes, moments)
        # Near the end a step gains between once and twice what it guarantees. So a step that
        # guarantees next to nothing is the last, and is not worth another read of X.
        if descent.is_negligible(2 * least_gain):
            descent.accepts(moments.loss - least_gain)
            probes = moved
            break
        moved_parts, moved_moments = weigh(moved)
        if descent.accepts(moved_moments.loss):
            probes, parts, moments = moved, moved_parts, moved_moments
    return RowSolution(probes.subspace, parts.map(_weights), descent.history, descent.converged)


def probe_count(n_components: int) -> int:
    """The basis and some spare directions, so that convergence does not hang on the next gap."""
    # Randomised SVD's usual oversampling, and more for a long basis.
    return n_components + max(10, n_components // 2)


def _rounding(probes: _Probes, moments: _Moments) -> float:
    """The error in J. Where the subspace holds every row, J is nothing else."""
    products, directions = moments.products, probes.directions
    scatter = float(np.trace(products) if directions is None else np.sum(products * directions))
    # Distances come from residuals or, while they are not much smaller, from differences of norms.
    from_distances = np.sqrt(abs(scatter)) * np.sqrt(moments.loss)
    return _ROUNDING * (from_distances + min(scatter, 1e3 * moments.loss) + 1e-4 * scatter)


def _first_probes(start: Start, rng: np.random.Generator) -> _Probes:
    subspace = start.subspace
    d, p = subspace.basis.shape
    if p <= max(FEW_FEATURES, 2 * probe_count(d)):
        return _Probes(subspace, subspace.basis if _basis_suffices(subspace, start.drop) else None)
    directions = np.vstack([subspace.basis, rng.standard_normal((probe_count(d) - d, p))])
    return _Probes(subspace, np.linalg.qr(directions.T)[0].T)


def _step(probes: _Probes, moments: _Moments) -> tuple[_Probes, float]:
    """Towards the PCA of the weighted rows; and what that takes off their squared distances.

    The loss is concave in those, so J falls by at least as much.
    """
    (mean, basis), directions = probes
    d, shift = len(basis), moments.sums / moments.weight
    if directions is None:
        scatter = moments.products - np.outer(moments.sums, shift)
        held = np.sum(basis @ scatter * basis)
        variances, axes = np.linalg.eigh(scatter)
        variances, axes = variances[::-1], axes.T[::-1]
    else:
        products = moments.products - np.outer(directions @ moments.sums, shift)
        held = np.sum(products[:d] * directions[:d])
        variances, axes = _nystrom_axes(directions, products)
    gain = max(variances[:d].sum() - held, 0) + _ROUNDING * held
    gain += moments.weight * np.sum((shift - basis @ shift @ basis) ** 2)
    moved = Subspace(mean + shift, np.ascontiguousarray(axes[:d]))
    if directions is not None:
        return _Probes(moved, axes), float(gain)
    drop = variances[d - 1] / variances[d] if d < len(mean) and variances[d] > 0 else 1
    return _Probes(moved, moved.basis if _basis_suffices(moved, drop) else None), float(gain)


def _basis_suffices(subspace: Subspace, drop: float) -> bool:
    """Whether the scatter along the basis alone is much cheaper, and gains nearly as much."""
    d, p = subspace.basis.shape
    return 4 * d <= p and drop > STEEP_DROP


def _nystrom_axes(probes: Array, products: Array) -> tuple[Array, Array]:
    """The spectrum and axes of Nystrom's approximation of a scatter matrix S, from probes @ S.

    It never exceeds S and equals S on the probes, so its leading axes hold at least as much
    variance as any of their subspaces does. The ridge is that of Tropp et al., NeurIPS 2017.
    """
    ridge = 1e-14 * np.abs(products).max() * np.sqrt(probes.shape[1]) + 1e-300
    products = products + ridge * probes
    values, vectors = np.linalg.eigh(products @ probes.T)
    root = (vectors / np.sqrt(np.maximum(values, ridge))).T @ products
    _, roots, axes = np.linalg.svd(root, full_matrices=False)
    return roots**2, axes


def _weigh(matrix: Matrix, probes: _Probes, loss: RobustLoss) -> Reweighted:
    (mean, basis), directions = probes
    if directions is None:
        return matrix.reweighted_scatter(probes.subspace, loss)
    return matrix.reweighted_along(Subspace(mean, directions), len(basis), loss)


def _moments(part: Reweighted) -> _Moments:
    return _Moments(part.loss, part.weights.sum(), part.sums, part.products)


def _weights(part: Reweighted) -> Array:
    return part.weights
