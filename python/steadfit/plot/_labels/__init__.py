"""Pictures of labels, votes and voters."""

from steadfit.plot._labels.confidence import AccuracyCoverageDisplay, ReliabilityDisplay
from steadfit.plot._labels.distributions import DistributionDisplay
from steadfit.plot._labels.voters import VoterConfusionDisplay, VoterDisplay

__all__ = [
    "AccuracyCoverageDisplay",
    "DistributionDisplay",
    "ReliabilityDisplay",
    "VoterConfusionDisplay",
    "VoterDisplay",
]
