"""MATLAB files, public data sets, tables of votes and synthetic data."""

from steadfit._labels import VoteDistributions, votes_to_distribution
from steadfit.datasets._fetch import fetch_ldl, get_ldl_names
from steadfit.datasets._generators import (
    make_label_distributions,
    make_subspace_outliers,
    make_votes,
)
from steadfit.datasets._guides import fetch
from steadfit.datasets._matlab import load_mat

__all__ = [
    "VoteDistributions",
    "fetch",
    "fetch_ldl",
    "get_ldl_names",
    "load_mat",
    "make_label_distributions",
    "make_subspace_outliers",
    "make_votes",
    "votes_to_distribution",
]
