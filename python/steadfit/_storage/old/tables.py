"""RobustPCA, RGDR and the detector, from format 2 to today's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from steadfit._estimator import KIND_KEY


def _subspace(fields: dict[str, Any]) -> dict[str, Any]:
    """RobustPCA and RGDR had one record."""
    if fields.get("graph_scales") is not None:
        return fields | {KIND_KEY: "graph on a subspace"}
    return {name: value for name, value in fields.items() if not name.startswith("graph")}


def _detector(fields: dict[str, Any]) -> dict[str, Any]:
    """Its score had a record for each of five terms, and two sets of references."""
    scorer, cutoff = fields["scorer"], fields["cutoff"]
    trusted, gaussian, _, _, regular = scorer["terms"]
    score = {
        KIND_KEY: "outlier score",
        **{name: scorer[name] for name in ("centre", "scale", "cells", "weights")},
        "limit": np.full(len(scorer["scale"]), 1e100),
        "gaussian": gaussian,
        "references": np.vstack([trusted["references"], regular["references"]]),
        "n_trusted": len(trusted["references"]),
        "first_regular": len(trusted["references"]),
        "n_neighbors": trusted["n_neighbors"],
        "n_regular_neighbors": regular["n_neighbors"],
    }
    automatic = max(_box_plot_cutoff(cutoff["scores"]), scorer["least_fence"])
    return fields | {"scorer": score, "cutoff": cutoff | {"automatic": automatic}}


def _box_plot_cutoff(scores: Any) -> float:
    """What "auto" meant, for ascending scores."""
    lower, upper = np.cbrt(np.quantile(scores, [0.25, 0.75]))
    fence = float(upper + 1.5 * (upper - lower)) ** 3 * (1 + 1e-9)
    repeated = scores[1:][scores[1:] <= scores[:-1] * (1 + 1e-9)]
    if 2 * len(repeated) < len(scores):
        return fence
    return max(fence, float(np.quantile(repeated, 0.95, method="higher")))


UPGRADES: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
    "robust subspace": _subspace,
    "detector": _detector,
}
DROPPED_PARAMETERS: dict[str, tuple[str, ...]] = {}
