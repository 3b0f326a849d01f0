"""The outlier model: robust variances within the subspace, two cutoffs, and the flag rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from steadfit._records import Axes, Record
from steadfit._rgdr.matrix import Located, squared_norms
from steadfit._rgdr.scatter import Scatter, distance_cutoff, hotelling_bound, robust_scatter
from steadfit._typing import Array

# Copies count once, so that they cannot shrink the spread of the other rows. But where less than
# this share of the rows is distinct, the copies are the data, and the rest may all be outliers.
_LEAST_DISTINCT_SHARE = 0.2
# Ties can put most rows exactly on a plane. It is the rule, and the rest are outliers, only if
# this share of the rows is on it.
_TIED_BULK_SHARE = 0.9
# The bulk is flat if a variance of it is below this share of the total.
_FLAT_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class OutlierModel(Record, kind="outlier model"):
    """A row is flagged if its distance from the subspace, or within it, exceeds that cutoff."""

    location: Annotated[Array, Axes("components")]
    variance: Annotated[Array, Axes("components")]
    variance_ratio: Annotated[Array, Axes("components")]
    orthogonal_cutoff: float
    score_cutoff: float

    def distances(self, located: Located) -> Array:
        """A column of orthogonal distances and one of score distances."""
        with np.errstate(over="ignore"):
            within = squared_norms((located.scores - self.location) / np.sqrt(self.variance))
        return np.sqrt(np.column_stack([located.squared, within]))

    def scores(self, distances: Any) -> Any:
        """Minus the larger of the two distances, each over its cutoff."""
        return -np.maximum(
            distances[:, 0] / self.orthogonal_cutoff, distances[:, 1] / self.score_cutoff
        )

    def flags(self, distances: Any) -> Any:
        return self.scores(distances) < -1


class Evidence(NamedTuple):
    """What the outlier model is estimated from."""

    located: Located
    spread: float  # the total variance of trusted rows
    noise_floor: float  # a smaller distance is rounding error
    has_ties: bool  # some column has few values, so rows may lie on a plane by coincidence
    optimism: Array | None = None  # what each squared distance would gain if it were held out
    unexplained: float | None = None  # the variance off the subspace, if the distances overstate it


class OutlierFit(NamedTuple):
    model: OutlierModel  # for the coordinates scores @ rotation.T
    rotation: Array
    n_distinct: int


def fit_outlier_model(evidence: Evidence, flag_rate: float) -> OutlierFit:
    scores, squared = evidence.located
    distinct = _first_copies(evidence.located)
    counted = distinct if len(distinct) >= _LEAST_DISTINCT_SHARE * len(squared) else slice(None)
    scores, squared = scores[counted], squared[counted]

    cutoff = _orthogonal_cutoff(squared, flag_rate / 2, evidence)
    near = squared <= _beyond_rounding(cutoff, evidence) ** 2
    if evidence.optimism is not None:
        held_out = np.maximum(squared + evidence.optimism[counted], 0)
        cutoff = max(cutoff, _orthogonal_cutoff(held_out, flag_rate / 2, evidence))
    # The two tests share the rate, unless the subspace holds all the data.
    score_rate = flag_rate / 2 if cutoff > evidence.noise_floor else flag_rate

    bulk = _bulk(scores[near], evidence)
    variance = np.maximum(_with_unseen_directions(bulk), evidence.noise_floor**2)
    unexplained = squared[near].mean() if evidence.unexplained is None else evidence.unexplained
    model = OutlierModel(
        location=bulk.axes @ bulk.location,
        variance=variance,
        variance_ratio=variance / (variance.sum() + unexplained),
        orthogonal_cutoff=_beyond_rounding(cutoff, evidence),
        score_cutoff=float(np.sqrt(hotelling_bound(len(variance), bulk.n_rows, score_rate))),
    )
    return OutlierFit(model, bulk.axes, len(distinct))


def noise_floor(spread: float, mean: Array) -> float:
    """Above float32's error in the spread, and float64's in the offset."""
    return 1e-6 * float(np.sqrt(spread)) + 1e-14 * float(np.linalg.norm(mean))


def _first_copies(located: Located) -> Array:
    """Rows that differ in any coordinate almost surely differ in one arbitrary mix of them."""
    mix = np.sqrt(np.arange(2, located.scores.shape[1] + 2))
    keys = np.einsum("ij,j->i", located.scores, mix) + np.sqrt(located.squared)
    return np.sort(np.unique(keys, return_index=True)[1])


def _beyond_rounding(cutoff: float, evidence: Evidence) -> float:
    return max(cutoff * (1 + 1e-9), evidence.noise_floor)


def _orthogonal_cutoff(squared: Array, rate: float, evidence: Evidence) -> float:
    cutoff = distance_cutoff(squared, rate)
    if evidence.has_ties and cutoff**2 < _FLAT_SHARE * evidence.spread:
        return distance_cutoff(squared, rate, _TIED_BULK_SHARE)
    return cutoff


def _bulk(scores: Array, evidence: Evidence) -> Scatter:
    bulk = robust_scatter(scores)
    if evidence.has_ties and bulk.variance[-1] < _FLAT_SHARE * evidence.spread:
        return robust_scatter(scores, _TIED_BULK_SHARE)
    return bulk


def _with_unseen_directions(bulk: Scatter) -> Array:
    """m rows vary in only m - 1 directions, but new rows will vary in the others too.

    Hotelling's bound is then so wide that a thousandth of the least variance admits them.
    """
    seen = max(bulk.n_rows - 1, 1)
    variance = bulk.variance.copy()
    variance[seen:] = 1e-3 * variance[:seen][-1]
    return variance
