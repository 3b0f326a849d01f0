"""The estimators on Dask arrays and DataFrames, through the same solvers as in memory."""

try:
    import dask.array  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        "steadfit.dask needs Dask: install steadfit with its 'dask' extra."
    ) from error

from steadfit.dask._cleaning import DaskTableCleaner
from steadfit.dask._detector import DaskRGDRDetector
from steadfit.dask._ldl import DaskLDL4C
from steadfit.dask._rgdr import DaskRGDR, DaskRobustPCA

__all__ = ["DaskLDL4C", "DaskRGDR", "DaskRGDRDetector", "DaskRobustPCA", "DaskTableCleaner"]
