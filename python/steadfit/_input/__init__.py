"""What users pass as X and as parameters: frames, and checks that name the cause and the remedy."""

from steadfit._input import frames
from steadfit._input.features import (
    CSR_TYPES,
    FLOATS,
    check_features,
    finite_result,
    with_float64_entries,
)
from steadfit._input.frames import take_rows
from steadfit._input.parameters import check_number, check_option, check_share
from steadfit._input.values import (
    as_floats,
    check_distributions,
    check_weight_values,
    first_cell,
    require_finite,
    require_some_weight,
)
