"""Robust statistics of plain arrays: scale, scatter, cutoffs and the number of components."""

from steadfit._robust.components import choose_components
from steadfit._robust.matrix import (
    Located,
    Matrix,
    Subspace,
    as_matrix,
    orthonormalise,
    squared_norms,
)
from steadfit._robust.scale import ColumnSummary, column_scales, summarise_columns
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
    principal_axes,
    robust_start,
    sample_size,
    squared_distances,
    trusted_rows,
)
