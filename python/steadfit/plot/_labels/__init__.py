"""Pictures of labels, votes and voters."""

from steadfit.plot._labels.distributions import DistributionDisplay

__all__ = ["DistributionDisplay"]
