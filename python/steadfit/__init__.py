"""scikit-learn estimators for data that is not clean, on a C++ core."""

import importlib
from types import ModuleType

from steadfit import metrics as metrics
from steadfit._crowd import CrowdLDL4C, PredictionSets, Votes
from steadfit._detector import RGDRDetector
from steadfit._ldl import LDL4C, LDL4CCV
from steadfit._rgdr import RGDR, CellMap, OutlierMap, RobustPCA
from steadfit._storage import load, save
from steadfit._versions import show_versions

__version__ = "0.1.0"
__all__ = [
    "LDL4C",
    "LDL4CCV",
    "RGDR",
    "CellMap",
    "CrowdLDL4C",
    "OutlierMap",
    "PredictionSets",
    "RGDRDetector",
    "RobustPCA",
    "Votes",
    "load",
    "save",
    "show_versions",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "datasets", "model_selection", "plot"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
