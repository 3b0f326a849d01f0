"""The automatic scales a and g of the robust losses, and sigma."""

from __future__ import annotations

import numpy as np

from steadfit._backend import geman_mcclure
from steadfit._backend.types.subspace import RobustLoss
from steadfit._graph.constants import SCALE_ROWS
from steadfit._graph.local import GraphSettings, LocalGraph, Losses, connect, smooth
from steadfit._robust import Start, find_copies
from steadfit._runtime import Shards
from steadfit._subspace import SQUARED_SCALE_PER_MEDIAN, choose_loss
from steadfit._typing import Array


def choose_losses(
    graphs: Shards[LocalGraph],
    n_rows: int,
    start: Start,
    scale: float | None,
    settings: GraphSettings,
) -> tuple[Losses, Shards[LocalGraph]]:
    """Return the losses, and the graphs after one smoothing. `scale` is the user's, if any."""
    stride, k = 1 + n_rows // SCALE_ROWS, settings.n_neighbors
    negligible = 1e-20 * start.spread  # a squared distance between copies
    samples = graphs.map(_sample, k + 1, stride)
    if scale is None:
        lengths = np.concatenate(samples.gather(_edge_lengths, k, negligible))
        typical = SQUARED_SCALE_PER_MEDIAN * float(np.median(lengths)) if len(lengths) else 0
        edge_scale = typical or start.spread
    else:
        edge_scale = scale * scale
    ridge_sum, count = samples.total(_ridge_sum, edge_scale, k)
    ridge = max(ridge_sum / count, 1e-9 * min(edge_scale, start.spread))  # ties give a ridge of 0
    losses = Losses(RobustLoss(edge_scale), edge_scale, ridge)
    # Smoothing first keeps the residuals positive even when the subspace holds all of the data.
    smoothed = graphs.map(_smooth_unweighted, losses, settings)
    if scale is not None:
        return losses, smoothed
    # Below the distance that the graph can pull a row, pulled rows lose weight, are pulled further,
    # and collapse into cliques. That happens when the subspace holds all of the data.
    pull = 2 * settings.graph_weight / (1 + 2 * settings.graph_weight)
    residuals = np.concatenate(smoothed.gather(_distinct_residuals, stride))
    return losses._replace(rows=choose_loss(residuals, start, pull**2 * edge_scale)), smoothed


def _sample(graph: LocalGraph, k: int, stride: int) -> tuple[Array, Array]:
    """The distances of every `stride`-th row to its k nearest, and which are first copies."""
    rows = np.arange(0, len(graph.Z), stride)
    k = min(k, graph.candidates.shape[1])
    _, distances = graph.backend.rank_candidates(graph.Z, graph.candidates[rows], k, graph.Z[rows])
    return distances, find_copies(graph.Z[rows]).first


def _edge_lengths(sample: tuple[Array, Array], k: int, negligible: float) -> Array:
    """Copies count once, so that they cannot pull a median to 0."""
    distances, first_copies = sample
    lengths = distances[first_copies, :k]
    return lengths[lengths > negligible]


def _ridge_sum(sample: tuple[Array, Array], edge_scale: float, k: int) -> tuple[float, int]:
    """Nie, Wang, Jordan and Huang's rule: the ridge at which a row keeps about k neighbours."""
    losses, _ = geman_mcclure(sample[0], edge_scale)
    return float((losses[:, -1:] - losses[:, :k]).sum()) / 2, len(losses)


def _smooth_unweighted(graph: LocalGraph, losses: Losses, settings: GraphSettings) -> LocalGraph:
    connected = connect(graph, losses, settings)._replace(weights=graph.weights)
    return smooth(connected, settings.graph_weight)


def _distinct_residuals(graph: LocalGraph, stride: int) -> Array:
    """One for each distinct place before smoothing."""
    scores, squared = graph.located
    places = np.column_stack([squared[::stride], scores[::stride]])
    return graph.residuals[::stride][find_copies(places).first]
