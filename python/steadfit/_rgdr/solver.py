"""RGDR's alternating minimisation. No update can raise J."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from steadfit._rgdr import patch
from steadfit._rgdr.data import Subspace, orthonormalise
from steadfit._rgdr.patch import Patch, Plan, Scales
from steadfit._runtime.shards import Shards


class Solution(NamedTuple):
    subspace: Subspace
    patches: Shards[Patch]
    history: list[float]  # J at the start, then after each iteration
    converged: bool


def solve(
    patches: Shards[Patch],
    subspace: Subspace,
    scales: Scales,
    plan: Plan,
    max_iter: int,
    tol: float,
    report: Callable[[int, float], None] | None = None,
) -> Solution:
    history: list[float] = []
    while True:
        patches = patches.map(patch.reweight, subspace, scales, len(history), plan)
        objective, weight, x_sum, z_sum = patches.total(patch.weighted_sums, plan)
        converged = bool(history) and history[-1] - objective <= tol * objective
        if report:
            report(len(history), objective)
        history.append(objective)
        if converged or len(history) > max_iter:
            return Solution(subspace, patches, history, converged)
        # The weighted mean is the best centre for a Z whose own weighted mean is 0.
        mean = x_sum / weight
        patches = patches.map(patch.smooth, Subspace(mean, subspace.basis), z_sum / weight, plan)
        (cross,) = patches.total(patch.cross_product, mean, plan)
        subspace = Subspace(mean, orthonormalise(cross))
