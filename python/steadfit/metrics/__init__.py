"""Measures of predicted label distributions, scorers made from them, bounds, and agreement."""

from steadfit.metrics._agreement import fleiss_kappa, krippendorff_alpha
from steadfit.metrics._agreement_table import agreement
from steadfit.metrics._bounds import excess_error_bound, plug_in_bound, zero_one_bound
from steadfit.metrics._distances import (
    canberra,
    chebyshev,
    clark,
    cosine,
    earth_movers,
    error_probability,
    intersection,
    jensen_shannon,
    kl_divergence,
    zero_one_loss,
)
from steadfit.metrics._scorers import _Scorer, get_scorer, get_scorer_names  # noqa: F401

# Pickles of searches name `_Scorer` in this module.
__all__ = [
    "agreement",
    "canberra",
    "chebyshev",
    "clark",
    "cosine",
    "earth_movers",
    "error_probability",
    "excess_error_bound",
    "fleiss_kappa",
    "get_scorer",
    "get_scorer_names",
    "intersection",
    "jensen_shannon",
    "kl_divergence",
    "krippendorff_alpha",
    "plug_in_bound",
    "zero_one_bound",
    "zero_one_loss",
]
