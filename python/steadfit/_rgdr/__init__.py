"""RGDR: robust graph dimensionality reduction."""

from steadfit._rgdr.estimator import RGDR
from steadfit._rgdr.outliers import OutlierMap

__all__ = ["RGDR", "OutlierMap"]
