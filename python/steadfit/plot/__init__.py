"""Displays in the style of scikit-learn's: build one with `from_estimator`, and pass `ax=`."""

from steadfit.plot._fitting import ConvergenceDisplay, CVPathDisplay
from steadfit.plot._labels.confidence import AccuracyCoverageDisplay, ReliabilityDisplay
from steadfit.plot._labels.distributions import DistributionDisplay
from steadfit.plot._labels.voters import VoterConfusionDisplay, VoterDisplay
from steadfit.plot._tables.cell_map import CellMapDisplay
from steadfit.plot._tables.components import LoadingsDisplay, ScreeDisplay
from steadfit.plot._tables.control_chart import ControlChartDisplay
from steadfit.plot._tables.embedding import EmbeddingDisplay
from steadfit.plot._tables.outlier_map import OutlierMapDisplay

__all__ = [
    "AccuracyCoverageDisplay",
    "CVPathDisplay",
    "CellMapDisplay",
    "ControlChartDisplay",
    "ConvergenceDisplay",
    "DistributionDisplay",
    "EmbeddingDisplay",
    "LoadingsDisplay",
    "OutlierMapDisplay",
    "ReliabilityDisplay",
    "ScreeDisplay",
    "VoterConfusionDisplay",
    "VoterDisplay",
]
