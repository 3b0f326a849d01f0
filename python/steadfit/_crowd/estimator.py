"""The CrowdLDL4C estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from steadfit._crowd.fitting import find_truth, fit_classifier
from steadfit._crowd.inputs import read_crowd_targets
from steadfit._crowd.search import ModelSearch
from steadfit._estimator import Convergence, Fitted
from steadfit._input import check_number, check_option
from steadfit._labels import Votes, check_class_weight, class_weights
from steadfit._optim import Stopping
from steadfit._runtime import InMemory, single_threaded_blas
from steadfit._softmax import (
    FeatureOptions,
    Predictor,
    SoftmaxClassifier,
    SoftmaxModel,
    feature_kinds,
    make_rows,
    summarise_rows,
)
from steadfit._voters import Items, Voters, VotersMixin


@dataclass(frozen=True, eq=False)
class CrowdModel(SoftmaxModel, kind="crowd model"):
    predictor: Predictor
    convergence: Convergence
    alpha: float
    temperature: float
    voters: Voters
    items: Items

    @property
    def kernel(self) -> str:
        return getattr(self.predictor, "similarity", "linear")


class CrowdLDL4C(VotersMixin, SoftmaxClassifier):
    """A classifier that learns from a crowd's votes, together with how each voter errs.

    An item's true label z is hidden, with the probability ``h = softmax(W x + b)``, and each voter
    answers through a confusion matrix, as in Raykar et al. (2010), "Learning from crowds". The
    voters are those of `Consensus`, and are learned in turn with h, so no gold labels are needed.
    `predict_proba` is the probability of the true label, not of a vote.

    Parameters
    ----------
    alpha : "auto" or float, default="auto"
        The L2 penalty on W, for the scaled features. "auto" chooses it, and a temperature, by the
        likelihood of held-out items' votes. A number turns that search off.
    kernel : {"auto", "linear", "rbf", "laplacian"}, default="auto"
        The last two put a Nystroem feature map in front of the linear model. "auto" is "linear",
        unless the search finds "laplacian" better; it tries that on up to 10,000 rows that are not
        mostly zeros.
    gamma : "auto" or float, default="auto"
        The kernel's inverse width, as in `LDL4C`.
    n_landmarks : int, default=700
        The training rows that span a kernel's feature map.
    standardize : "auto" or bool, default="auto"
        Whether to give each feature unit variance. "auto" is as in `LDL4C`, and also lets the
        search leave non-negative features with many zeros, such as a network's activations, as
        they are.
    class_weight : "balanced", dict or None, default=None
        Weights of the true labels, which tilt `predict` and `predict_proba` towards them. They
        change neither the consensus nor the voters.
    max_iter : int, default=1000
        The most L-BFGS iterations in the classifier's last fit.
    tol : float, default=1e-5
        The relative gain, over three iterations, that counts as none.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the choice of landmarks. None behaves as 0.
    verbose : int, default=0
        1 shows progress, and 2 prints every iteration.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The labels.
    consensus_ : ndarray of shape (n_items, n_labels)
        The probability of each training item's true label, given its votes and its features.
    review_priority_ : ndarray of shape (n_items,)
        The probability that an item's majority label is wrong; of tied labels, the first. For an
        item with no votes, the probability that its most likely label is.
    vote_counts_ : ndarray of shape (n_items, n_labels)
        The votes for each label, if y was `Votes`.
    calibrated_ : bool
        Whether `calibrate` has corrected the consensus. It leaves the classifier as it is.
    voters_ : ndarray of shape (n_voters,)
        The ids of the voters.
    voter_accuracy_ : ndarray of shape (n_voters,)
        The probability that a voter is right on a random training item. A voter with few votes
        stays near the crowd. `voter_report` gives an interval.
    voter_confusion_ : ndarray of shape (n_voters, n_labels, n_labels)
        ``[voter, true, voted]``: the probability of each vote, given the true label.
    coef_, intercept_, dual_coef_, landmarks_, feature_factors_, gamma_
        As in `LDL4C`. Only a linear model has `coef_`: pass ``kernel="linear"`` to be sure of it.
    kernel_ : str
        The kernel that was used.
    alpha_, temperature_ : float
        The penalty, and what the fitted weights were then divided by.
    objective_history_ : ndarray of shape (n_iter_ + 1,)
        The penalised cross-entropy, in the classifier's last fit.
    n_iter_, converged_, backend_
        The iterations of that fit, whether there were enough, and "native" or "numpy".

    See Also
    --------
    Consensus : The same voters, for items that have no features.

    Examples
    --------
    >>> from steadfit.datasets import make_votes
    >>> X, votes, truth, accuracy = make_votes(300, random_state=0)
    >>> model = CrowdLDL4C().fit(X, votes)
    >>> model.consensus_.shape, model.voter_confusion_.shape
    ((300, 3), (20, 3, 3))
    """

    _model_type = CrowdModel

    kernel_ = Fitted("kernel")
    alpha_ = Fitted("alpha")
    temperature_ = Fitted("temperature")

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        kernel: str = "auto",
        gamma: float | str = "auto",
        n_landmarks: int = 700,
        standardize: bool | str = "auto",
        class_weight: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-5,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.standardize = standardize
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, *, gold: Any = None, sample_weight: Any = None) -> CrowdLDL4C:
        """Learn the voters, the consensus and the classifier.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n_items, n_features)
            The features. A table may have holes and categories.
        y : Votes
            The votes on each row of X; a row may have none. Labels or distributions also work, and
            are taken as the truth.
        gold : Series, dict or array-like of shape (n_items,), default=None
            True labels by the items' ids; or an entry for every row, with None or NaN where the
            label is not known. They need not be a random sample.
        sample_weight : array-like of shape (n_items,), default=None
            Multiplies a row's log-likelihood. A whole number acts as that many copies of the row.

        Returns
        -------
        CrowdLDL4C
            This estimator.
        """
        self._check_parameters()
        if X is None or isinstance(X, Votes):
            raise ValueError(
                "CrowdLDL4C needs the items' features as X, and then the votes. If there are only "
                "votes, use Consensus().fit(votes)."
            )
        options = FeatureOptions(
            self.kernel, self.gamma, self.n_landmarks, self.standardize, seed=self._seed()
        )
        with single_threaded_blas, self._progress("step") as progress:
            (features, columns, encoding), backend = self._read_features(X), self._get_backend()
            targets = read_crowd_targets(X, features.shape[0], y, gold, sample_weight)
            classes = targets.classes
            totals = targets.weights @ targets.shares
            class_weights(self.class_weight, classes, totals)  # to fail early
            given = InMemory(make_rows(features, targets.shares, targets.weights, backend))
            shards, summary, encoding = summarise_rows(given, encoding, self.standardize, backend)
            assert isinstance(shards, InMemory)
            stopping = Stopping(self.max_iter, self.tol, progress)
            search = ModelSearch(shards.part, summary, options, self.alpha, stopping, backend)
            choice, posterior, voters, items = find_truth(search, targets)
            classifier = fit_classifier(search, choice, posterior, classes, self.class_weight)
        fields = *classifier, choice.alpha, choice.temperature, voters, items
        self._finish_fit(CrowdModel(columns, classes, *fields, encoding=encoding))
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, 0, also=("auto",))
        check_option("kernel", self.kernel, "auto", *feature_kinds())
        check_number("gamma", self.gamma, 0, above=True, also=("auto",))
        check_number("n_landmarks", self.n_landmarks, 1, integer=True)
        check_option("standardize", self.standardize, "auto", True, False)
        check_class_weight(self.class_weight)
