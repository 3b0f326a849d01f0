"""The automatic scales a and g of the robust losses, and sigma."""

from __future__ import annotations

import numpy as np

from steadfit._backend.reference.graph import geman_mcclure
from steadfit._rgdr import data
from steadfit._rgdr.data import Subspace
from steadfit._rgdr.outliers import distance_cutoff
from steadfit._rgdr.patch import Patch, Plan, Scales, connect, smooth
from steadfit._rgdr.start import Start
from steadfit._runtime.memory import row_blocks
from steadfit._runtime.shards import Shards
from steadfit._typing import Array

_MEDIAN_ROWS = 50_000


def choose_scales(
    patches: Shards[Patch], n_rows: int, start: Start, scale: float | None, plan: Plan
) -> tuple[Scales, Shards[Patch]]:
    """Return the scales, and the patches after one smoothing pass."""
    subspace, spread = start.subspace, start.spread
    stride = 1 + n_rows // _MEDIAN_ROWS
    negligible = 1e-20 * spread
    if scale is None:
        distances = np.concatenate(patches.gather(_neighbor_distances, stride, negligible, plan))
        graph = 4 * float(np.median(distances)) if len(distances) else spread
    else:
        graph = scale * scale
    (ridge,) = patches.total(_ridge_sum, graph, plan.n_neighbors)
    scales = Scales(graph, graph, max(ridge / n_rows, 1e-9 * min(graph, spread)))
    # Smoothing first keeps the residuals positive even when the subspace holds all of the data.
    smoothed = patches.map(_smooth_once, subspace, scales, plan)
    if scale is None:
        residuals = np.concatenate(smoothed.gather(_residuals, subspace, stride, negligible, plan))
        # Below the distance that the graph can pull a row, pulled rows lose weight, are pulled
        # further, and collapse into cliques. That happens when the subspace holds all of the data.
        pull = 2 * plan.graph_weight / (1 + 2 * plan.graph_weight)
        floor = max(pull**2 * graph, 1e-12 * spread)
        scales = scales._replace(residual=max(4 * float(np.median(residuals)), floor))
        if start.is_decisive:
            # Geman-McClure's tail lets many moderate outliers tilt the subspace. Cut it off, but
            # only if the majority fills every component: a spare one may belong to a minority.
            rejection = max(scales.residual, distance_cutoff(residuals, 1e-4) ** 2)
            scales = scales._replace(rejection=rejection)
    return scales, smoothed


def _representatives(patch: Patch, stride: int, negligible: float) -> Array:
    """Every `stride`-th row, counting duplicates once so that they cannot pull a median to 0."""
    ids, distances = patch.neighbors
    copies = (distances <= negligible) & (ids < np.arange(len(ids))[:, None])
    return np.flatnonzero(~copies.any(axis=1))[::stride]


def _neighbor_distances(patch: Patch, stride: int, negligible: float, plan: Plan) -> Array:
    rows = _representatives(patch, stride, negligible)
    distances = patch.neighbors.distances[rows, : plan.n_neighbors]
    return distances[distances > negligible]


def _ridge_sum(patch: Patch, graph_scale: float, k: int) -> tuple[float]:
    """Nie, Wang, Jordan and Huang's rule: the ridge at which a row keeps about k neighbours."""
    distances = patch.neighbors.distances[:, : k + 1]
    blocks = (
        geman_mcclure(distances[rows], graph_scale)[0] for rows in row_blocks(*distances.shape)
    )
    return (sum(float((f[:, -1:] - f[:, :k]).sum()) for f in blocks) / 2,)


def _smooth_once(patch: Patch, subspace: Subspace, scales: Scales, plan: Plan) -> Patch:
    return smooth(connect(patch, scales, plan), subspace, np.zeros(patch.Z.shape[1]), plan)


def _residuals(
    patch: Patch, subspace: Subspace, stride: int, negligible: float, plan: Plan
) -> Array:
    residuals = data.squared_residuals(patch.X, subspace, patch.Z, plan.kernels)
    return residuals[_representatives(patch, stride, negligible)]
