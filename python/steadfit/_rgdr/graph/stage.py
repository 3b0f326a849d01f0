"""The alternating minimisation of RGDR's J, from a given subspace. No update can raise J.

An iteration smooths Z and renews the edges among each row's candidates. A search for new candidates
and a move of the subspace cost several times that and change little, so they come only now and
then.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend.types.subspace import RobustLoss
from steadfit._rgdr.descent import Descent, Stopping
from steadfit._rgdr.graph import patch
from steadfit._rgdr.graph.patch import GraphSettings, Losses, Patch
from steadfit._rgdr.graph.scales import choose_losses
from steadfit._rgdr.matrix import Matrix, Subspace, orthonormalise
from steadfit._rgdr.start import Start
from steadfit._runtime.shards import Shards

# Rows move most at first, so searches come ever more rarely: at iterations 4, 64, 1024 and so on.
_FIRST_SEARCH = 4
_SEARCH_SPACING = 16


class GraphSolution(NamedTuple):
    subspace: Subspace
    patches: Shards[Patch]
    history: list[float]
    converged: bool


def first_graph(
    matrices: Shards[Matrix],
    n_rows: int,
    start: Start,
    scale: float | None,
    subspace_loss: RobustLoss | None,
    settings: GraphSettings,
) -> tuple[Losses, Shards[Patch]]:
    """Fix the losses, and connect the rows as they lie in the subspace."""
    losses, patches = choose_losses(
        matrices.map(patch.begin, start.subspace, settings), n_rows, start, scale, settings
    )
    if subspace_loss is not None:
        # The residuals have shrunk since the start. A scale that followed them would trust ever
        # fewer rows, and without smoothing J is the subspace's own.
        is_wider = (
            settings.graph_weight == 0 or subspace_loss.squared_scale > losses.rows.squared_scale
        )
        losses = losses._replace(rows=subspace_loss) if is_wider else losses
    return losses, patches.map(patch.connect, losses, settings)


def descend(
    patches: Shards[Patch],
    subspace: Subspace,
    losses: Losses,
    settings: GraphSettings,
    stopping: Stopping,
    moves_subspace: bool,
) -> GraphSolution:
    descent = Descent(*patches.total(patch.objective), stopping)
    is_moving, next_search = moves_subspace, _FIRST_SEARCH
    while descent.iterations_left:
        # The graph must be that of the final Z, so the last iteration always searches.
        may_be_last = descent.converged or descent.iterations_left == 1
        searches = may_be_last or len(descent.history) == next_search
        if len(descent.history) == next_search:
            next_search *= _SEARCH_SPACING
        trial, moved = patches, subspace
        if moves_subspace and (is_moving or may_be_last):
            trial, moved, gain = _move_subspace(patches, subspace)
            is_moving = not descent.is_negligible(gain)
        trial = trial.map(_iterate, losses, settings, searches, may_be_last)
        had_converged = descent.converged
        if descent.accepts(*trial.total(patch.objective)):
            patches, subspace = trial, moved
        # An approximate search always finds a few more neighbours, so it cannot be asked to agree.
        if may_be_last and (descent.converged or (had_converged and settings.approximate)):
            return GraphSolution(subspace, patches, descent.history, True)
    return GraphSolution(subspace, patches, descent.history, False)


def _move_subspace(
    patches: Shards[Patch], subspace: Subspace
) -> tuple[Shards[Patch], Subspace, float]:
    """The best mean and basis for Z (a Procrustes step), and by how much they lower J at least."""
    weight, z_sum, x_sum, cross = patches.total(patch.moments, subspace.mean)
    z_mean, shift = z_sum / weight, x_sum / weight
    cross = cross - np.outer(z_sum, shift)
    moved = Subspace(subspace.mean + shift, orthonormalise(cross))
    gain = 2 * np.sum((moved.basis - subspace.basis) * cross)
    gain += weight * np.sum((shift - z_mean @ subspace.basis) ** 2)
    return patches.map(patch.relocate, moved, z_mean), moved, float(gain)


def _iterate(
    part: Patch, losses: Losses, settings: GraphSettings, searches: bool, is_last: bool
) -> Patch:
    part = patch.smooth(part, settings.graph_weight)
    return patch.connect(patch.search(part, is_last) if searches else part, losses, settings)
