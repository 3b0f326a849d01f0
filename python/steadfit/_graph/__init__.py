"""RGDR: a neighbour graph on a fitted subspace."""

from steadfit._graph.estimator import RGDR
