"""The alternating minimisation of RGDR's J, from a given subspace. No update can raise J.

An iteration smooths Z and renews the edges among each row's candidates. A search for new candidates
and a move of the subspace cost several times that and change little, so they come only now and
then.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend.types.subspace import RobustLoss
from steadfit._graph import local
from steadfit._graph.constants import MOST_JACOBI_ITERATIONS, WEAK_GRAPH
from steadfit._graph.local import GraphSettings, LocalGraph, Losses
from steadfit._graph.scales import choose_losses
from steadfit._optim import Descent, Stopping
from steadfit._robust import Matrix, Start, Subspace, orthonormalise
from steadfit._runtime import Shards


class GraphSolution(NamedTuple):
    subspace: Subspace
    graphs: Shards[LocalGraph]
    history: list[float]
    converged: bool


class _Updates(NamedTuple):
    """What one iteration does."""

    uses_conjugate_gradients: bool  # for Z, or else Jacobi steps
    searches: bool
    may_be_last: bool

    @classmethod
    def of(cls, iteration: int, may_be_last: bool, settings: GraphSettings) -> _Updates:
        if settings.has_few_rows:
            return cls(True, may_be_last or iteration % 2 == 0, may_be_last)
        if settings.graph_weight <= WEAK_GRAPH and iteration <= MOST_JACOBI_ITERATIONS:
            # By the fourth iteration the distrusted rows have left their first neighbours.
            return cls(False, may_be_last or iteration == 4, may_be_last)
        # Rows move most at first, so searches come ever more rarely.
        is_power_of_two = iteration.bit_count() == 1
        return cls(True, may_be_last or is_power_of_two, may_be_last)


def first_graph(
    matrices: Shards[Matrix],
    n_rows: int,
    start: Start,
    scale: float | None,
    subspace_loss: RobustLoss | None,
    settings: GraphSettings,
) -> tuple[Losses, Shards[LocalGraph]]:
    """Fix the losses, and connect the rows as they lie in the subspace."""
    losses, graphs = choose_losses(
        matrices.map(local.begin, start.subspace, settings), n_rows, start, scale, settings
    )
    if subspace_loss is not None:
        # The residuals have shrunk since the start. A scale that followed them would trust ever
        # fewer rows, and without smoothing J is the subspace's own.
        is_wider = (
            settings.graph_weight == 0 or subspace_loss.squared_scale > losses.rows.squared_scale
        )
        losses = losses._replace(rows=subspace_loss) if is_wider else losses
    return losses, graphs.map(local.connect, losses, settings)


def descend(
    graphs: Shards[LocalGraph],
    subspace: Subspace,
    losses: Losses,
    settings: GraphSettings,
    stopping: Stopping,
    moves_subspace: bool,
) -> GraphSolution:
    descent = Descent(graphs.total(local.objective)[0], stopping)
    is_moving = moves_subspace
    while descent.iterations_left and not descent.has_failed:
        had_converged = descent.converged
        # The graph must be that of the final Z, so the last iteration always searches.
        may_be_last = had_converged or descent.iterations_left == 1
        updates = _Updates.of(len(descent.history), may_be_last, settings)
        trial, moved = graphs, subspace
        if moves_subspace and (is_moving or may_be_last):
            trial, moved, gain = _move_subspace(graphs, subspace)
            is_moving = not descent.is_negligible(gain)
        trial = trial.map(_iterate, losses, settings, updates)
        if descent.accepts(*trial.total(local.objective)):
            graphs, subspace = trial, moved
        # On many rows each search finds a few more neighbours, which change next to nothing.
        # Waiting for them to stop takes three times as long, and lowers J by 0.4%.
        is_settled = descent.converged and updates.searches
        if is_settled if settings.is_strict else had_converged and not descent.has_failed:
            return GraphSolution(subspace, graphs, descent.history, True)
    return GraphSolution(subspace, graphs, descent.history, descent.converged)


def _move_subspace(
    graphs: Shards[LocalGraph], subspace: Subspace
) -> tuple[Shards[LocalGraph], Subspace, float]:
    """The best mean and basis for Z (a Procrustes step), and by how much they lower J at least."""
    weight, z_sum, x_sum, cross = graphs.total(local.moments, subspace.mean)
    z_mean, shift = z_sum / weight, x_sum / weight
    cross = cross - np.outer(z_sum, shift)
    moved = Subspace(subspace.mean + shift, orthonormalise(cross))
    gain = 2 * np.sum((moved.basis - subspace.basis) * cross)
    gain += weight * np.sum((shift - z_mean @ subspace.basis) ** 2)
    return graphs.map(local.relocate, moved, z_mean), moved, float(gain)


def _iterate(
    part: LocalGraph, losses: Losses, settings: GraphSettings, updates: _Updates
) -> LocalGraph:
    if updates.uses_conjugate_gradients:
        part = local.smooth(part, settings.graph_weight)
    else:
        part = local.smooth_by_jacobi(part, losses, settings.graph_weight)
    if updates.searches:
        part = local.search(part, updates.may_be_last)
    return local.connect(part, losses, settings)
