"""Features and targets from MATLAB files."""

from steadfit.datasets._matlab.load import load_mat

__all__ = ["load_mat"]
