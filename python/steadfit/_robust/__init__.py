"""Robust statistics of plain arrays: scale, scatter, cutoffs and the number of components."""

from steadfit._robust.components import choose_components, count_above_noise
from steadfit._robust.constants import MOST_TIED_RATE, PLAIN_DEVIATIONS, TRUSTED_SHARE
from steadfit._robust.matrix import (
    Located,
    Matrix,
    Subspace,
    as_matrix,
    locate,
    orthonormalise,
    squared_norms,
)
from steadfit._robust.order import find_copies
from steadfit._robust.quantiles import median, quantiles
from steadfit._robust.sampling import Sampler, shuffled_rows
from steadfit._robust.scale import ColumnSummary, summarise_columns
from steadfit._robust.scatter import (
    Scatter,
    distance_cutoff,
    hotelling_bound,
    noise_edge,
    robust_scatter,
)
from steadfit._robust.start import (
    Start,
    StartSample,
    held_out_factor,
    leading_axes,
    principal_axes,
    robust_start,
    sample_size,
    trusted_rows,
)
