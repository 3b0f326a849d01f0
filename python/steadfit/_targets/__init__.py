"""What y can be: labels, distributions or votes. `read_targets` makes `Targets` of them all."""

from steadfit._targets.alignment import warn_if_rows_are_shuffled
from steadfit._targets.parser import read_targets
from steadfit._targets.targets import Targets
from steadfit._targets.training import read_training_targets, require_usable_classes
from steadfit._targets.votes import Votes
from steadfit._targets.weights import (
    apply_class_weights,
    check_class_weight,
    class_weights,
    row_weights,
)

__all__ = [
    "Targets",
    "Votes",
    "apply_class_weights",
    "check_class_weight",
    "class_weights",
    "read_targets",
    "read_training_targets",
    "require_usable_classes",
    "row_weights",
    "warn_if_rows_are_shuffled",
]
