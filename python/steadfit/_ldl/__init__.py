"""LDL4C: classification from label distributions."""

from steadfit._ldl.classifier import PredictorClassifier
from steadfit._ldl.cv import LDL4CCV
from steadfit._ldl.estimator import LDL4C
