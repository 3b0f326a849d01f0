"""What y can be: labels, distributions or votes. `read_targets` makes `Targets` of them all."""

from steadfit._labels.alignment import (
    match_rows,
    match_targets,
    read_gold,
    require_same_rows,
)
from steadfit._labels.ballots import Ballots, agreeing_pairs
from steadfit._labels.cells import EMPTY, as_list, positions, some
from steadfit._labels.ids import RowIds, find_ids
from steadfit._labels.pairs import (
    Pair,
    pair_with_estimator,
    predicted_shares,
    predicts_shares,
    read_pair,
)
from steadfit._labels.parser import column_labels, read_targets
from steadfit._labels.shares import votes_to_distribution
from steadfit._labels.spellings import as_number, find_labels
from steadfit._labels.targets import Targets, classes_of
from steadfit._labels.training import read_training_targets, require_usable_classes
from steadfit._labels.votes import VoteDistributions, Votes, ballots_of, is_unordered, table_kind_of
from steadfit._labels.weights import (
    apply_class_weights,
    check_class_weight,
    class_weights,
    given_weights,
    row_weights,
    weight_of_one_observation,
)
