"""Learning from the voters themselves."""

from steadfit._crowd.estimator import CrowdLDL4C
from steadfit._crowd.prediction_sets import PredictionSets
from steadfit._targets import Votes

__all__ = ["CrowdLDL4C", "PredictionSets", "Votes"]
