"""scikit-learn estimators for data that is not clean, on a C++ core."""

import importlib
from types import ModuleType

from steadfit import _crowd, _detector, _ldl, _rgdr, metrics  # noqa: F401
from steadfit._crowd import *  # noqa: F403
from steadfit._detector import *  # noqa: F403
from steadfit._ldl import *  # noqa: F403
from steadfit._rgdr import *  # noqa: F403
from steadfit._storage import load, save
from steadfit._versions import show_versions

__version__ = "0.1.0"
__all__ = ["load", "save", "show_versions"]
__all__ += _ldl.__all__
__all__ += _crowd.__all__
__all__ += _rgdr.__all__
__all__ += _detector.__all__


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "datasets", "model_selection", "plot"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
