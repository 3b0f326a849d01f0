"""Minimisers that know nothing of rows or labels."""

from steadfit._optim.continuation import Descent, Stopping, until_flat
from steadfit._optim.lbfgs import LBFGS, Function, Point

__all__ = ["LBFGS", "Descent", "Function", "Point", "Stopping", "until_flat"]
