"""A pickle names the module of each class in it. These modules no longer exist."""

from __future__ import annotations

import functools
import pkgutil
import sys
from types import ModuleType
from typing import Any

# Where each class was, and where it is.
OLD_PATHS = {
    "steadfit._crowd.prediction_sets.PredictionSets": "steadfit:PredictionSets",
    "steadfit._rgdr.cells.model.CellMap": "steadfit:CellMap",
    "steadfit._rgdr.outlier_map.OutlierMap": "steadfit._storage.old.outlier_map:FiveValues",
    "steadfit._rgdr.rgdr.RGDR": "steadfit:RGDR",
    "steadfit._rgdr.robust_pca.RobustPCA": "steadfit:RobustPCA",
    "steadfit._targets.ballots.Ballots": "steadfit._labels.ballots:Ballots",
    "steadfit._targets.votes.VoteDistributions": "steadfit.datasets:VoteDistributions",
    "steadfit._targets.votes.Votes": "steadfit:Votes",
    "steadfit.datasets._votes.VoteDistributions": "steadfit.datasets:VoteDistributions",
}
# These and the paths above are the names by which earlier skops files ask for trust.
OLD_NAMES = (
    *OLD_PATHS,
    "steadfit.LDL4C",
    "steadfit.LDL4CCV",
    "steadfit.OutlierMap",
    "steadfit.RGDR",
    "steadfit.dask.DaskLDL4C",
    "steadfit.dask.DaskRGDR",
    "steadfit.metrics._Scorer",
)
_OLD_PACKAGES = ("steadfit._rgdr", "steadfit._rgdr.cells", "steadfit._targets")


def answer_to_old_paths() -> None:
    """Put a stand-in for each module where pickle, joblib and skops look first."""
    for name in {*_OLD_PACKAGES, *(path.rpartition(".")[0] for path in OLD_PATHS)}:
        module = sys.modules[name] = ModuleType(name)
        vars(module)["__getattr__"] = functools.partial(_find, name)


def _find(module: str, name: str) -> Any:
    if f"{module}.{name}" not in OLD_PATHS:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(OLD_PATHS[f"{module}.{name}"])
