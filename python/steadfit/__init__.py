"""scikit-learn estimators for data that is not clean, on a C++ core."""

import importlib
from types import ModuleType

from steadfit import metrics as metrics
from steadfit._cells import CellMap
from steadfit._cleaning import TableCleaner
from steadfit._crowd import CrowdLDL4C
from steadfit._detector import RGDRDetector
from steadfit._graph import RGDR
from steadfit._installation import show_versions
from steadfit._labels import Votes
from steadfit._ldl import LDL4C, LDL4CCV, KernelRidgeLDL
from steadfit._report import report
from steadfit._sets import PredictionSets
from steadfit._storage import load, save, trusted_types
from steadfit._subspace import OutlierMap, RobustPCA
from steadfit._version import __version__ as __version__
from steadfit._voters import Consensus

__all__ = [
    "LDL4C",
    "LDL4CCV",
    "RGDR",
    "CellMap",
    "Consensus",
    "CrowdLDL4C",
    "KernelRidgeLDL",
    "OutlierMap",
    "PredictionSets",
    "RGDRDetector",
    "RobustPCA",
    "TableCleaner",
    "Votes",
    "load",
    "report",
    "save",
    "show_versions",
    "trusted_types",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "datasets", "model_selection", "plot"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
