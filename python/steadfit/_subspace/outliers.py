"""The outlier model: robust variances within the subspace, two cutoffs, and the flag rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._estimator import Axes, Record
from steadfit._robust import (
    MOST_TIED_RATE,
    PLAIN_DEVIATIONS,
    Located,
    Scatter,
    distance_cutoff,
    find_copies,
    hotelling_bound,
    median,
    robust_scatter,
    squared_norms,
)
from steadfit._subspace.constants import FLAT_SHARE, LEAST_DISTINCT_SHARE
from steadfit._typing import Array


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
        offsets = located.scores - self.location
        squared = np.empty((len(offsets), 2))
        squared[:, 0] = located.squared
        squared[:, 1] = np.einsum("ij,j,ij->i", offsets, 1 / self.variance, offsets)
        return np.sqrt(squared, out=squared)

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
    has_ties: bool  # many distinct rows share a value in some column
    optimism: Array | float = 0.0  # what each squared distance would gain if it were held out
    # Wrong cells count in a distance, but are no part of a variance. None if cells are not judged.
    repaired: Located | None = None


class OutlierFit(NamedTuple):
    model: OutlierModel  # for the coordinates scores @ rotation.T
    rotation: Array
    n_distinct: int


def fit_outlier_model(evidence: Evidence, flag_rate: float, backend: Backend) -> OutlierFit:
    located, n = evidence.located, len(evidence.located.squared)
    distinct, is_repeated = find_copies(np.column_stack([located.squared, located.scores]))
    is_mostly_copies = len(distinct) < LEAST_DISTINCT_SHARE * n
    counted = np.arange(n) if is_mostly_copies else distinct
    is_plain = evidence.has_ties | (is_mostly_copies & is_repeated)
    if is_plain.any():
        is_plain &= _is_near_centre(evidence)

    def cutoff_of(squared: Array) -> float:
        rate = flag_rate / 2
        cutoff = max(distance_cutoff(squared[counted], rate), _tied_cutoff(squared[is_plain], rate))
        return max(cutoff * (1 + 1e-9), evidence.noise_floor)  # equal distances must stay within

    sound = evidence.repaired or located
    cutoff = cutoff_of(sound.squared)
    near = sound.take(counted[sound.squared[counted] <= cutoff**2])
    held_out = np.maximum(located.squared + evidence.optimism, 0)
    cutoff = max(cutoff, cutoff_of(held_out))

    bulk = _bulk(near.scores, evidence, backend)
    variance = np.maximum(_with_unseen_directions(bulk), max(evidence.noise_floor**2, 1e-300))
    # The two tests share the rate, unless the subspace holds all the data.
    score_rate = flag_rate / 2 if cutoff > evidence.noise_floor else flag_rate
    bulk = bulk._replace(variance=variance)
    within = bulk.squared_mahalanobis(located.scores[is_plain], backend)
    # Both parts of the total variance come from the same rows.
    near_within = bulk.squared_mahalanobis(near.scores, backend)
    in_bulk = near_within <= np.partition(near_within, bulk.n_rows - 1)[bulk.n_rows - 1]
    model = OutlierModel(
        location=bulk.axes @ bulk.location,
        variance=variance,
        variance_ratio=variance / (variance.sum() + near.squared[in_bulk].mean()),
        orthogonal_cutoff=cutoff,
        score_cutoff=max(_score_cutoff(bulk, score_rate), _tied_cutoff(within, score_rate)),
    )
    return OutlierFit(model, bulk.axes, len(distinct))


def noise_floor(spread: float, mean: Array) -> float:
    """Above float32's error in the spread, and float64's in the offset."""
    return 1e-6 * float(np.sqrt(spread)) + 1e-14 * float(np.linalg.norm(mean))


def _is_near_centre(evidence: Evidence) -> Array:
    scores, squared = evidence.located
    from_centre = squared + squared_norms(scores - median(scores))
    return from_centre <= PLAIN_DEVIATIONS**2 * evidence.spread


def _tied_cutoff(squared: Array, rate: float) -> float:
    """Just above the quantile, which is often the distance of a whole group."""
    if not len(squared):
        return 0.0
    return float(np.sqrt(np.quantile(squared, 1 - max(rate, MOST_TIED_RATE)))) * (1 + 1e-6)


def _score_cutoff(bulk: Scatter, rate: float) -> float:
    """Hotelling's bound holds on average over samples. Add the deviation of one sample's from it,
    or an unlucky small sample would flag several times the rate."""
    d, m = len(bulk.variance), bulk.n_rows
    deviation = np.sqrt(2 * m / d) / max(m - d, 1)
    return float(np.sqrt(hotelling_bound(d, m, rate) * (1 + deviation)))


def _bulk(scores: Array, evidence: Evidence, backend: Backend) -> Scatter:
    bulk = robust_scatter(scores, backend)
    if evidence.has_ties and bulk.variance[-1] < FLAT_SHARE * evidence.spread:
        return robust_scatter(scores, backend, 1 - 2 * MOST_TIED_RATE)
    return bulk


def _with_unseen_directions(bulk: Scatter) -> Array:
    """m rows vary in only m - 1 directions, but new rows will vary in the others too.

    Hotelling's bound is then so wide that a thousandth of the least variance admits them.
    """
    seen = max(bulk.n_rows - 1, 1)
    variance = bulk.variance.copy()
    variance[seen:] = 1e-3 * variance[:seen][-1]
    return variance
