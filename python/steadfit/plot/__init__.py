"""Displays in the style of scikit-learn's: build one with `from_estimator`, and pass `ax=`."""

from steadfit.plot._fitting import ConvergenceDisplay, CVPathDisplay
from steadfit.plot._labels import (
    AccuracyCoverageDisplay,
    DistributionDisplay,
    ReliabilityDisplay,
    VoterConfusionDisplay,
    VoterDisplay,
)
from steadfit.plot._tables import (
    CellMapDisplay,
    ControlChartDisplay,
    EmbeddingDisplay,
    LoadingsDisplay,
    OutlierMapDisplay,
    ScreeDisplay,
)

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
