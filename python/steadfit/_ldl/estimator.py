"""The LDL4C estimator."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._estimator import Convergence, Fitted
from steadfit._input import check_number, check_option
from steadfit._labels import match_targets
from steadfit._ldl.classifier import MarginClassifier
from steadfit._ldl.defaults import resolve_objective
from steadfit._ldl.held_out import HeadRows
from steadfit._ldl.model import SingleModel
from steadfit._optim import Stopping
from steadfit._runtime import single_threaded_blas
from steadfit._softmax import (
    FINEST_FLOAT32_TOL,
    DataSchema,
    FeatureMap,
    Heads,
    Objective,
    Problem,
    Solution,
    TrainingSet,
    choose_dtype,
    feature_kinds,
    finish_in_float64,
    fit_path,
    make_feature_map,
    shortcut_error,
)
from steadfit._typing import Array


class LDL4C(MarginClassifier):
    """A classifier that learns from label distributions, such as shares of crowd votes.

    The model is ``h = softmax(W x + b)``. With y the top label of a row's distribution d, and E its
    entropy, it minimises (Wang and Geng, IJCAI 2019):

        T = sum_i E_i |h_i - d_i|_1
            + margin_weight sum_i max(0, 1 - (h_iy - max_{j != y} h_ij) / margin)
            + alpha / 2 |W|^2

    `predict` is the largest of h. The margin bends h, so two heads on held-out logits then give the
    shares, in `predict_proba`, and the chance of being the top label, in `predict_top_proba`.

    Parameters
    ----------
    alpha : "auto" or float, default="auto"
        The L2 penalty; the paper's C2. With `standardize` it applies to the standardised features.
        "auto" follows the features' total variance, the loss and the margin. It takes whole sample
        weights for counts, and follows the mean of any others.
    margin : "auto" or float, default="auto"
        The lead in probability that the top label should have; the paper's rho. "auto" follows the
        median lead in y.
    margin_weight : "auto" or float, default="auto"
        The paper's C1. "auto" is the margin times ``max(10, n_labels * mean entropy)``, and 0
        removes the term.
    margin_loss : {"soft", "hinge"}, default="soft"
        "hinge" is the paper's. "soft" is ``ln(1 + sum_j exp(1 - (h_y - h_j) / margin))``, which
        does much better when no label wins half of the time.
    ties : {"auto", "first", "share"}, default="auto"
        Which of a training row's tied top labels the margin favours. "first" is the paper's, and
        biases the model towards early labels when ties are common, as with two or three votes a
        row. "auto" is "share" if over a tenth of the rows are tied and `margin_weight` is "auto".
    loss : {"absolute", "kl"}, default="absolute"
        The distance between h and d.
    entropy_weighting : bool, default=True
        Whether that distance is weighted by the row's entropy.
    class_weight : None, "balanced" or dict, default=None
        How many times a vote for each label counts. "balanced" gives every label the same total.
        It moves `predict`, and `predict_proba` with it, towards the labels with more weight.
    kernel : {"linear", "rbf", "laplacian"}, default="linear"
        The last two put a Nystroem feature map in front of the linear model.
    gamma : "auto" or float, default="auto"
        The kernel is ``exp(-gamma * distance)``, with the squared L2 distance for "rbf" and the L1
        distance for "laplacian". "auto" is one over the total variance, or over the mean distance.
    n_landmarks : int, default=700
        The training rows that span the feature map.
    fit_intercept : bool, default=True
        Whether to fit b, which is not penalised.
    standardize : "auto" or bool, default="auto"
        Whether to give each feature unit variance, after clipping any wild cells. "auto" does so
        too, but the levels of a category keep one size, and so do the words of a vocabulary. With
        False, X stays as it is, and the automatic `alpha` and `gamma` follow its largest columns,
        so use that only for features in one unit. Sparse input stays sparse.
    calibrate : bool, default=True
        Whether to fit the heads. They change no label, coefficient or objective. With False,
        `predict_proba` is the paper's h, and there is no `predict_top_proba`.
    max_iter : int, default=1000
        The most L-BFGS iterations.
    tol : float, default=1e-4
        The relative gain in T, over three iterations, that counts as none. With 0 the fit runs
        until `max_iter` or until no step makes progress.
    warm_start : bool, default=False
        Whether to start from the previous fit, if that had the same features and labels.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the choice of landmarks. None behaves as 0.
    verbose : int, default=0
        1 shows a progress bar. 2 prints every step.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The column names of a DataFrame y, else ``arange(n_labels)``, or the sorted labels.
    encoded_feature_names_ : ndarray of shape (n_features,)
        The features that X became: its numbers, one for each level of a category, and one for each
        column that had holes.
    coef_ : ndarray of shape (n_labels, n_features)
        For the linear kernel: the logits are ``X @ coef_.T + intercept_``, on those features.
    intercept_ : ndarray of shape (n_labels,)
        The intercept.
    dual_coef_, landmarks_, feature_factors_, kernel_, gamma_
        For the other kernels: the logits are ``K @ dual_coef_.T + intercept_``, where K compares
        ``X * feature_factors_`` with ``landmarks_ * feature_factors_``.
    alpha_, margin_, margin_weight_ : float
        The values used.
    temperature_ : float
        The divisor at which the held-out logits fit the shares best; 1 without `calibrate`.
    objective_history_ : ndarray of shape (n_iter_ + 1,)
        The lowest unsmoothed T so far, at the start and after each iteration. The last is T at the
        returned model.
    n_iter_, converged_, backend_
        The iterations run, whether they were enough, and "native" or "numpy".

    Examples
    --------
    >>> from steadfit.datasets import make_label_distributions
    >>> X, D = make_label_distributions(500, n_labels=3, random_state=0)
    >>> model = LDL4C().fit(X[:400], D[:400])
    >>> error = abs(model.predict_proba(X[400:]) - D[400:]).mean()  # of the shares
    >>> bool(error < 0.03), bool(model.score(X[400:], D[400:]) > 0.9)
    (True, True)
    >>> model.predict(X[:1]), model.predict_top_proba(X[:1]).round(1)
    (array([1]), array([[0., 1., 0.]]))
    """

    _model_type = SingleModel

    alpha_ = Fitted("alpha")
    margin_ = Fitted("margin")
    margin_weight_ = Fitted("margin_weight")

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        margin: float | str = "auto",
        margin_weight: float | str = "auto",
        margin_loss: str = "soft",
        ties: str = "auto",
        loss: str = "absolute",
        entropy_weighting: bool = True,
        class_weight: Any = None,
        kernel: str = "linear",
        gamma: float | str = "auto",
        n_landmarks: int = 700,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        calibrate: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.margin = margin
        self.margin_weight = margin_weight
        self.margin_loss = margin_loss
        self.ties = ties
        self.loss = loss
        self.entropy_weighting = entropy_weighting
        self.class_weight = class_weight
        self.kernel = kernel
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.calibrate = calibrate
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LDL4C:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n_samples, n_features)
            The features. A dense X may have holes, and a table may have categories.
        y : array or table of shape (n_samples, n_labels), vector of labels, or Votes
            Distributions whose rows sum to 1. With `Votes`, a row with more votes weighs more.
        sample_weight : array of shape (n_samples,), optional
            Multiplies both of a row's terms. A whole number acts as that many copies of the row.

        Returns
        -------
        LDL4C
            This estimator.
        """
        self._check_parameters()
        y, sample_weight = match_targets(X, y, sample_weight)
        with single_threaded_blas:
            model = self._fit_model(self._read_training_set(X, y, sample_weight)[0])
        self._finish_fit(model)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, 0, also=("auto",))
        check_number("margin", self.margin, 1e-12, also=("auto",))
        check_number("gamma", self.gamma, 0, above=True, also=("auto",))
        check_option("kernel", self.kernel, *feature_kinds())
        check_option("warm_start", self.warm_start, True, False)

    def _fit_model(self, training: TrainingSet) -> SingleModel:
        (schema, shards, summary), backend = training, self._get_backend()
        seed = 0 if self.kernel == "linear" else self._seed()
        features = make_feature_map(
            shards, summary, self._feature_options(self.kernel, self.gamma, seed), backend
        )
        objective = resolve_objective(
            self._objective_options(self.alpha, self.margin), summary, features
        )
        start = self._warm_start(schema, features)
        head_rows = HeadRows.choose(training, features, objective) if self.calibrate else None
        del training

        dtype = choose_dtype(summary, features, objective)
        takes_shortcut = shortcut_error(summary, features, objective) <= self.tol
        problem = Problem.of(shards, summary, features, dtype, backend, takes_shortcut)
        needs_finish = (
            dtype == np.float32 and not summary.is_float32 and self.tol < FINEST_FLOAT32_TOL
        )
        if not needs_finish:
            del shards  # on a cluster this frees the raw rows
        with self._progress() as progress:
            stopping = Stopping(self.max_iter, self.tol, progress)
            first = stopping._replace(tol=FINEST_FLOAT32_TOL) if needs_finish else stopping
            (solution,) = fit_path(problem, [objective], first, start)
            if needs_finish and solution.converged:
                del problem
                problem = Problem.of(shards, summary, features, np.float64, backend)
                solution = finish_in_float64(problem, objective, solution, stopping)
        heads = head_rows and head_rows.fit_heads(problem, objective, solution.theta)
        return make_model(schema, problem, objective, solution, heads)

    def _warm_start(self, schema: DataSchema, features: FeatureMap) -> Array | None:
        """The earlier model as a theta, if that is wanted and had the same features and labels."""
        earlier = getattr(self, "_model", None) if self.warm_start else None
        if (
            earlier is None
            or earlier.classes.tolist() != schema.classes.tolist()
            or earlier.feature_names.tolist() != schema.encoding.names(schema.columns)
        ):
            return None
        theta = features.theta(earlier.predictor, self._get_backend())
        if theta is not None:
            theta[:, -1] *= self.fit_intercept
        return theta


def make_model(
    schema: DataSchema,
    problem: Problem,
    objective: Objective,
    solution: Solution,
    heads: Heads | None = None,
) -> SingleModel:
    return SingleModel(
        schema.columns,
        schema.classes,
        problem.features.predictor(solution.theta),
        Convergence.of(solution.history, solution.converged, problem.backend.name),
        objective.alpha,
        objective.margin.width,
        objective.margin.weight,
        1.0 if heads is None else 1 / heads.shares.scale,
        encoding=schema.encoding,
        heads=heads,
    )
