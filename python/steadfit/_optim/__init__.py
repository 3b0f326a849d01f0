"""Minimisers that know nothing of rows or labels."""

from steadfit._optim.continuation import Continuation, until_flat
from steadfit._optim.descent import Descent, Stopping
from steadfit._optim.lbfgs import LBFGS, Function, Point
