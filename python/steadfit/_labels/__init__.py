"""What y can be: labels, distributions or votes. `read_targets` makes `Targets` of them all."""

from steadfit._labels.alignment import warn_if_rows_are_shuffled
from steadfit._labels.ballots import Ballots
from steadfit._labels.cells import EMPTY, read_cells, some, to_array
from steadfit._labels.pairs import Pair, pair_with_estimator, read_pair
from steadfit._labels.parser import column_labels, read_targets
from steadfit._labels.spellings import label_key
from steadfit._labels.tables import choose_rows, read_long_table
from steadfit._labels.targets import Targets, as_list, classes_of, positions
from steadfit._labels.training import read_training_targets, require_usable_classes
from steadfit._labels.votes import VoteDistributions, Votes, ballots_of, table_kind_of
from steadfit._labels.weights import (
    apply_class_weights,
    check_class_weight,
    class_weights,
    given_weights,
    row_weights,
    weight_of_one_observation,
)
