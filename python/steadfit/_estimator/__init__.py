"""What every estimator is made of: parameters, one frozen model, and attributes that read it."""

from steadfit._estimator.base import Estimator, FeatureEstimator, IterativeEstimator
from steadfit._estimator.fitted import Columns, Convergence, Fitted
from steadfit._estimator.records import (
    FORMAT_VERSION,
    KIND_KEY,
    Axes,
    Record,
    check_record,
    from_plain,
    map_items,
    replace_field,
    to_plain,
)
from steadfit._estimator.training_rows import (
    TrainingRows,
    as_dense,
    refuse_bad_values,
    refuse_huge_values,
)
