"""CrowdLDL4C: the voters, with a softmax model of the features as their prior."""

from steadfit._crowd.estimator import CrowdLDL4C
