"""A robust subspace (RobustPCA), and a neighbour graph on top of it (RGDR)."""

from steadfit._rgdr.cells import CellMap
from steadfit._rgdr.outlier_map import OutlierMap
from steadfit._rgdr.rgdr import RGDR
from steadfit._rgdr.robust_pca import RobustPCA

__all__ = ["RGDR", "CellMap", "OutlierMap", "RobustPCA"]
