"""The public result of `outlier_map`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._input import frames
from steadfit._subspace.outliers import OutlierModel
from steadfit._typing import Array


class OutlierMap(NamedTuple):
    """Where rows lie relative to a fitted subspace.

    Attributes
    ----------
    orthogonal_distance : ndarray of shape (n_samples,)
        The distance from the subspace, in the units of ``X / scale_``.
    score_distance : ndarray of shape (n_samples,)
        The robust Mahalanobis distance within the subspace.
    orthogonal_cutoff, score_cutoff : float
        Fixed at fit time.
    flags : ndarray of bool of shape (n_samples,)
        True where either distance exceeds its cutoff.
    library, row_index
        For `to_frame`: the name of X's library and its pandas index, where it has them.
    """

    orthogonal_distance: Array
    score_distance: Array
    orthogonal_cutoff: float
    score_cutoff: float
    flags: Array
    library: str | None = None
    row_index: Any = None

    def to_frame(self) -> Any:
        """Return the map as a table with a row for each row of X.

        It is of X's kind (pandas, Polars or Arrow) and has its index; for an array it is a pandas
        DataFrame. The columns are `orthogonal_distance`, `score_distance`, `flag`, and `kind`:
        "regular", "good leverage" (far within the subspace), "orthogonal" (far from it) or
        "bad leverage" (both).
        """
        orthogonal, within = np.asarray(self.orthogonal_distance), np.asarray(self.score_distance)
        kinds = np.array(["regular", "good leverage", "orthogonal", "bad leverage"], object)
        columns = {
            "orthogonal_distance": orthogonal,
            "score_distance": within,
            "flag": np.asarray(self.flags),
            "kind": kinds[2 * (orthogonal > self.orthogonal_cutoff) + (within > self.score_cutoff)],
        }
        return frames.from_columns(columns, self.library, self.row_index)


def make_outlier_map(model: OutlierModel, distances: Any, X: Any = None) -> OutlierMap:
    """X is the table as the user passed it."""
    cutoffs = model.orthogonal_cutoff, model.score_cutoff
    flags, library, index = model.flags(distances), frames.kind_of(X), frames.row_index(X)
    return OutlierMap(distances[:, 0], distances[:, 1], *cutoffs, flags, library, index)
