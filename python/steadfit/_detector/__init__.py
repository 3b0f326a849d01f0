"""The outlier detector."""

from steadfit._detector.estimator import RGDRDetector
