"""What `Consensus` and `CrowdLDL4C` have in common."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from steadfit._estimator import Fitted
from steadfit._input import frames
from steadfit._labels import EMPTY, RowIds, as_list, find_ids, read_gold, some
from steadfit._typing import Array
from steadfit._voters.report import item_columns, voter_columns

_Self = TypeVar("_Self", bound="VotersMixin")


class VotersMixin:
    """For an estimator whose model has the fields `classes`, `voters` and `items`."""

    _model: Any

    consensus_ = Fitted("items.consensus")
    review_priority_ = Fitted("items.review_priority")
    vote_counts_ = Fitted("items.counts")
    calibrated_ = Fitted("items.is_calibrated")
    voters_ = Fitted("voters.ids")
    voter_accuracy_ = Fitted("voters.accuracy")
    voter_confusion_ = Fitted("voters.matrices")

    def calibrate(self: _Self, gold: Any) -> _Self:
        """Correct the consensus on all items by the true labels of a random sample of them.

        It learns how sure the consensus may be, and where the whole crowd draws the line between
        labels wrongly. Twenty items help, and fifty are better. They must be drawn at random: test
        questions or reviewed items would teach it the wrong shares, and belong in `fit`'s `gold`.
        The voters' records do not change, and a second call replaces the first.

        Parameters
        ----------
        gold : Series, dict or array-like of shape (n_items,)
            True labels by the items' ids; or an entry for every item, with None or NaN where the
            label is not known.

        Returns
        -------
        self
            With new `consensus_` and `review_priority_`. The sampled items get their true labels.
        """
        model = self._model
        n_items = len(model.items.majority)
        ids = RowIds.of_items(model.items.ids, n_items, model.items.is_unordered)
        audit = read_gold(gold, model.classes, n_items, votes=ids)
        if (audit == EMPTY).all():
            raise ValueError("gold has no label. Pass the true labels of a random sample of items.")
        self._model = replace(model, items=model.items.calibrated(audit))
        return self

    def item_report(self) -> Any:
        """Give each item's label, and how sure it is.

        Returns
        -------
        DataFrame
            A row for each row of `consensus_`, in the kind of table that the votes came from, or
            else in pandas, where the items are also the index. The columns are "item", "label",
            its "probability", "n_votes", "majority" (of tied labels, the first; missing where
            there are no votes) and "review_priority", which is `review_priority_`.
        """
        model = self._model
        columns = item_columns(model.items, model.classes)
        return frames.from_columns(columns, model.voters.table_kind, columns["item"])

    def voter_report(self) -> Any:
        """Say which voters are bad, and how.

        Returns
        -------
        DataFrame
            A row for each of `voters_`, in the kind of table that the votes came from, or else in
            pandas, where the voters are also the index. The columns are:

            - "voter", "n_votes", and "accuracy", which is `voter_accuracy_`;
            - "accuracy_low" and "accuracy_high": a 90% interval. It reaches further down than up,
              because mistakes that the crowd shares count as right in "accuracy";
            - "agreement": the mean probability that the consensus gives their votes;
            - "verdict": "good", "weak" (well below the crowd), "guessing", "contrary" (worse than
              chance), "one label" (nearly always the same, to no purpose), "rule" (one label, on
              items of its choice), "too few votes" (under 10), or "unclear" where the interval
              supports none of these;
            - "mistakes", "mistakes_for" and "mistake_rate": the true and the voted label of their
              commonest mistake, and the share of that true label's items on which they make it.
        """
        model = self._model
        columns = voter_columns(model.voters, model.items, model.classes)
        return frames.from_columns(columns, model.voters.table_kind, model.voters.ids)

    def voter_confusion(self, voter: Any) -> Array:
        """Give one voter's confusion matrix, without forming everyone's.

        Parameters
        ----------
        voter : str or number
            One of `voters_`.

        Returns
        -------
        ndarray of shape (n_labels, n_labels)
            ``[true, voted]``, in the order of `classes_`.
        """
        voters = self._model.voters
        (place,) = find_ids([voter], voters.ids)
        if place == EMPTY:
            known = some(as_list(voters.ids))
            raise ValueError(f"voter must be one of voters_ ({known}); got {voter!r}.")
        return voters.confusions.matrices(slice(place, place + 1))[0]
