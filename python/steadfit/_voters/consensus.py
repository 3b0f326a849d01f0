"""The Consensus estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from steadfit._backend.types.crowd import Beliefs, Doubts, VotesByItem
from steadfit._estimator import Axes, Convergence, Fitted, IterativeEstimator, Record
from steadfit._labels import EMPTY, Votes, as_list, find_ids, find_labels, read_gold, some
from steadfit._optim import Stopping
from steadfit._typing import Array
from steadfit._voters.base import VotersMixin
from steadfit._voters.camps import learn_voters
from steadfit._voters.confusions import AttentionConfusions
from steadfit._voters.crowd import Crowd, require_memory_for_consensus, votes_by_item
from steadfit._voters.em import EM_STOPPING, VoterLearner
from steadfit._voters.model import Items, Voters


@dataclass(frozen=True, eq=False)
class ConsensusModel(Record, kind="consensus model"):
    classes: Annotated[Array, Axes("labels", holds="anything")]
    convergence: Convergence
    voters: Voters
    items: Items
    caseloads: Annotated[Array, Axes("voters and one", "labels")]
    voter_weights: Annotated[Array, Axes("voters and one")]
    correlation: float
    dissent: float
    blend: float

    @property
    def beliefs(self) -> Beliefs:
        confusions = self.voters.confusions
        assert isinstance(confusions, AttentionConfusions)
        doubts = Doubts(self.voter_weights, self.correlation, self.dissent, self.blend)
        return Beliefs(confusions.arrays, self.caseloads, self.voters.prevalence, doubts)


class Consensus(VotersMixin, IterativeEstimator):
    """Each item's true label from the votes alone, how sure it is, and how each voter errs.

    This is the model of Dawid and Skene (1979), in which each voter answers through a confusion
    matrix, with a prior that keeps it safe on few votes. As in MACE (Hovy et al., 2013), a voter
    attends to an item or guesses; those who attend share one matrix, and a voter departs from that
    mixture only as far as their votes show. The probabilities allow for the mistakes that voters
    share. A voter who names one label or abstains, as a labelling rule does, is taken at their word
    until other voters or gold say otherwise.

    Parameters
    ----------
    max_iter : int, default=500
        The most iterations of expectation-maximisation.
    tol : float, default=0.002
        It stops when an iteration moves less than this share of the items' probability.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Has no effect: nothing in the fit is random.
    verbose : int, default=0
        1 shows progress, and 2 prints every iteration.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The labels.
    consensus_ : ndarray of shape (n_items, n_labels)
        The probability of each item's true label.
    review_priority_ : ndarray of shape (n_items,)
        The probability that an item's majority label is wrong; of tied labels, the first. For an
        item with no votes, the probability that its most likely label is.
    vote_counts_ : ndarray of shape (n_items, n_labels)
        The votes for each label.
    calibrated_ : bool
        Whether `calibrate` has corrected the consensus.
    voters_ : ndarray of shape (n_voters,)
        The ids of the voters.
    voter_accuracy_ : ndarray of shape (n_voters,)
        The probability that a voter is right on a random item, or that a rule is where it fires. A
        voter with few votes stays near the crowd. `voter_report` gives an interval.
    voter_confusion_ : ndarray of shape (n_voters, n_labels, n_labels)
        ``[voter, true, voted]``: the probability of each vote, given the true label.
    objective_history_ : ndarray of shape (n_iter_ + 1,)
        The negative log-likelihood of the votes. The priors can make it rise a little.
    n_iter_, converged_, backend_
        The iterations, whether there were enough, and "native" or "numpy".

    See Also
    --------
    CrowdLDL4C : The same voters, for items that have features.

    Examples
    --------
    >>> from steadfit.datasets import make_votes
    >>> _, votes, truth, _ = make_votes(1000, random_state=0)
    >>> model = Consensus().fit(votes)
    >>> labels = model.consensus_.argmax(axis=1)
    >>> bool((labels == truth).mean() > (votes.counts.argmax(axis=1) == truth).mean() + 0.05)
    True
    >>> list(model.item_report().columns)
    ['item', 'label', 'probability', 'n_votes', 'majority', 'review_priority']
    """

    _model_type = ConsensusModel

    classes_ = Fitted("classes")

    def __init__(
        self,
        *,
        max_iter: int = EM_STOPPING.max_iter,
        tol: float = EM_STOPPING.tol,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, votes: Votes, *, gold: Any = None) -> Consensus:
        """Learn the voters, and find the consensus.

        Parameters
        ----------
        votes : Votes
            Who voted for which label on each item; an item may have no votes.
        gold : Series, dict or array-like of shape (n_items,), default=None
            True labels by the items' ids; or an entry for every item, with None or NaN where the
            label is not known. They need not be a random sample. If they are, `calibrate` makes
            more of them.

        Returns
        -------
        Consensus
            This estimator.
        """
        self._check_parameters()
        _require_votes(votes)
        if len(votes.classes) < 2:
            raise ValueError(
                f"votes needs at least 2 labels; it has {as_list(votes.classes)}. List those that "
                "nobody voted for in classes when you read the votes."
            )
        require_memory_for_consensus(votes)
        known = read_gold(gold, votes.classes, len(votes), votes=votes)
        crowd = Crowd.of(votes, known, np.ones(len(votes)), self._get_backend())
        if not len(crowd.by_item.labels):
            raise ValueError("votes has no votes: every cell is missing or abstains.")
        learner = VoterLearner.of(crowd)
        with self._progress() as progress:
            learned = learn_voters(learner, Stopping(self.max_iter, self.tol, progress))
        beliefs = learner.honest(learned.beliefs)
        items = Items.of(votes, crowd, learner.posterior(beliefs, with_gold=False))
        voters = Voters.of(votes, learner, beliefs, items)
        convergence = Convergence.of(learned.history, learned.converged, crowd.backend.name)
        assert beliefs.doubts is not None
        fields = convergence, voters, items, beliefs.caseload, *beliefs.doubts
        self._finish_fit(ConsensusModel(votes.classes.copy(), *fields))
        return self

    def predict_proba(self, votes: Votes) -> Array:
        """Judge a later batch by what is known of the voters, and by `calibrate`'s correction.

        Parameters
        ----------
        votes : Votes
            Voters and labels are matched by name. A new voter counts as an anonymous one does.

        Returns
        -------
        ndarray of shape (n_items, n_labels)
            The probability of each item's true label, in the order of `classes_`.
        """
        return self._judge(votes, self._model)

    def predict(self, votes: Votes) -> Array:
        """Give the most likely label of each item of a later batch.

        Parameters
        ----------
        votes : Votes
            As in `predict_proba`.

        Returns
        -------
        ndarray of shape (n_items,)
            One of `classes_` for each item.
        """
        model = self._model
        return model.classes[self._judge(votes, model).argmax(axis=1)]

    def _judge(self, votes: Votes, model: ConsensusModel) -> Array:
        _require_votes(votes)
        probabilities = np.empty((len(votes), len(model.classes)))
        self._get_backend().update_posterior(probabilities, _as_known(votes, model), model.beliefs)
        calibration = model.items.calibration
        return probabilities if calibration is None else calibration.apply(probabilities)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.sparse = False
        return tags


def _require_votes(votes: Any) -> None:
    if not isinstance(votes, Votes):
        raise TypeError(
            f"votes must be Votes; got {type(votes).__name__}. For a table with a row a vote, pass "
            "Votes.from_table(items, voters, labels). For a row an item, pass "
            "Votes.from_wide(table) or Votes.from_counts(table)."
        )


def _as_known(votes: Votes, model: ConsensusModel) -> VotesByItem:
    """A later batch, with the model's positions for its voters and labels."""
    stranger = len(model.voters.ids)
    places = np.append(find_ids(votes.voters, model.voters.ids), EMPTY)
    starts, voters, own_labels = votes_by_item(votes, np.where(places == EMPTY, stranger, places))
    labels = find_labels(votes.classes, model.classes).astype(np.int32)[own_labels]
    if EMPTY in labels:
        new = as_list(votes.classes[np.unique(own_labels[labels == EMPTY])])
        raise ValueError(
            f"votes has labels that are not in classes_ ({some(as_list(model.classes))}): "
            f"{some(new)}. Fit on both batches together."
        )
    if (rules := model.voters.rules) is not None:
        # Nothing is known of a voter who had named only one label, once they name another.
        only_label = np.full(stranger + 1, EMPTY)
        only_label[rules.voters] = rules.labels
        has_changed = (only_label[voters] != EMPTY) & (only_label[voters] != labels)
        voters = np.where(has_changed, np.int32(stranger), voters)
    return VotesByItem(starts, voters, labels)
