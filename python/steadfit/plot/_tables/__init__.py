"""Pictures of subspaces, outliers and cells."""

from steadfit.plot._tables.cell_map import CellMapDisplay
from steadfit.plot._tables.components import LoadingsDisplay, ScreeDisplay
from steadfit.plot._tables.control_chart import ControlChartDisplay
from steadfit.plot._tables.embedding import EmbeddingDisplay
from steadfit.plot._tables.outlier_map import OutlierMapDisplay

__all__ = [
    "CellMapDisplay",
    "ControlChartDisplay",
    "EmbeddingDisplay",
    "LoadingsDisplay",
    "OutlierMapDisplay",
    "ScreeDisplay",
]
