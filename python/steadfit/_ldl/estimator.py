"""The LDL4C estimator."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._ldl.calibration import temperature_on_problem
from steadfit._ldl.classifier import KERNELS, DistributionClassifier, model_logits
from steadfit._ldl.features import (
    FeatureMap,
    LinearMap,
    NystroemMap,
    choose_landmarks,
    default_gamma,
)
from steadfit._ldl.problem import Objective, Problem, pack_rows, resolve_objective
from steadfit._ldl.rows import Rows, Summary, summarise
from steadfit._ldl.similarity import Similarity
from steadfit._ldl.solver import solve
from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.memory import require_memory
from steadfit._runtime.shards import InMemory, Shards
from steadfit._typing import Array
from steadfit._validation.features import finite_result
from steadfit._validation.parameters import check_number, check_option


class LDL4C(DistributionClassifier):
    """A classifier that learns from label distributions, such as shares of crowd votes.

    The model is ``h = softmax(W x + b)``. With y the top label of a row's distribution d, and E its
    entropy, it minimises (Wang and Geng, IJCAI 2019)::

        T = sum_i E_i |h_i - d_i|_1
            + margin_weight sum_i max(0, 1 - (h_iy - max_{j != y} h_ij) / margin)
            + alpha / 2 |W|^2

    Parameters
    ----------
    alpha : "auto" or float, default="auto"
        The L2 penalty; the paper's C2. With `standardize` it applies to the standardised features.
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
    kernel : {"linear", "rbf", "laplacian"}, default="linear"
        The last two put a Nystroem feature map in front of the linear model.
    gamma : "auto" or float, default="auto"
        The kernel is ``exp(-gamma * distance)``, with the squared L2 distance for "rbf" and the L1
        distance for "laplacian". "auto" is one over the total variance, or over the mean distance.
    n_landmarks : int, default=700
        The training rows that span the feature map.
    fit_intercept : bool, default=True
        Whether to fit b, which is not penalised.
    standardize : bool, default=True
        Whether to give each feature unit variance. Sparse input stays sparse.
    calibrate : bool, default=False
        Whether to divide the logits by the temperature with the lowest training KL divergence.
        This undoes most of the margin's bend in `predict_proba`, and changes no predicted label.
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
        1 prints progress about once a second, 2 every iteration.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The column names of a DataFrame y, else ``arange(n_labels)``, or the sorted labels.
    coef_ : ndarray of shape (n_labels, n_features)
        For the linear kernel: `predict_proba` is ``softmax(X @ coef_.T + intercept_)``.
    intercept_ : ndarray of shape (n_labels,)
        The intercept.
    dual_coef_, landmarks_, feature_factors_, kernel_, gamma_
        For the other kernels: the logits are ``K @ dual_coef_.T + intercept_``, where K compares
        ``X * feature_factors_`` with ``landmarks_ * feature_factors_``.
    alpha_, margin_, margin_weight_ : float
        The values used.
    temperature_ : float
        What `calibrate` divided the coefficients by; else 1.
    objective_history_ : ndarray of shape (n_iter_ + 1,)
        The lowest unsmoothed T so far, at the start and after each iteration. The last is T at the
        returned model, before calibration.
    n_iter_, converged_, backend_
        The iterations run, whether they were enough, and "native" or "numpy".
    """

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
        kernel: str = "linear",
        gamma: float | str = "auto",
        n_landmarks: int = 700,
        fit_intercept: bool = True,
        standardize: bool = True,
        calibrate: bool = False,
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
        """Fit on dense or sparse X.

        `y` is an array of shape (n_samples, n_labels) whose rows sum to 1, or a vector of labels.
        A sample weight multiplies both of its row's terms.
        """
        self._check_parameters()
        with single_threaded_blas:
            rows, described = self._check_training_data(X, y, sample_weight)
            fitted = self._fit_shards(InMemory(rows), described)
        self._finish_fit(fitted)
        return self

    def _logits(self, X: Any, first_row: int = 0) -> Array:
        return model_logits(self.__dict__, X, self._kernels(), first_row)

    def _proba(self, X: Any, first_row: int = 0) -> Array:
        model = self.__dict__
        if "coef_" not in model:
            return super()._proba(X, first_row)
        return finite_result(
            self._kernels().affine(X, model["coef_"], None, model["intercept_"], True), X, first_row
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, 0, also=("auto",))
        check_number("margin", self.margin, 1e-12, also=("auto",))
        check_number("gamma", self.gamma, 0, above=True, also=("auto",))
        check_option("kernel", self.kernel, *KERNELS)
        check_option("warm_start", self.warm_start, True, False)

    def _fit_shards(self, shards: Shards[Rows], described: dict[str, Any]) -> dict[str, Any]:
        """Return the fitted attributes."""
        kernels = self._kernels()
        summary = summarise(shards, kernels)
        features = self._feature_map(shards, summary)
        m, width = len(summary.label_mean), len(features.variance)
        require_memory(
            128.0 * m * width,
            f"A model of {m:,} labels on {width:,} features",
            "Use fewer of either.",
        )
        objective = resolve_objective(self.__dict__, summary, features)
        packed = shards.map(pack_rows, features, kernels)
        del shards  # on a cluster this frees the raw rows
        problem = Problem(packed, summary, features, self.fit_intercept, kernels)
        resumes = self.warm_start and all(
            np.array_equal(vars(self).get(name, ()), value) for name, value in described.items()
        )
        return described | self._solve(
            problem, objective, features, self.__dict__ if resumes else {}
        )

    def _solve(
        self, problem: Problem, objective: Objective, features: FeatureMap, earlier: dict[str, Any]
    ) -> dict[str, Any]:
        """Start from the fitted attributes `earlier`, if they are of the same kind."""
        start = features.theta(earlier, problem.kernels)
        if start is not None:
            start *= earlier.get("temperature_", 1)
            start[:, -1] *= self.fit_intercept
        theta, history, converged = solve(
            problem,
            objective,
            problem.start() if start is None else start,
            self.max_iter,
            self.tol,
            self._progress("T"),
            warm_up=start is None,
        )
        if not np.isfinite(history[-1]):
            raise ValueError(
                "The objective overflows. Lower sample_weight, margin_weight or alpha."
            )
        temperature = temperature_on_problem(problem, theta) if self.calibrate else 1.0
        return features.model(theta / temperature) | {
            "alpha_": objective.alpha,
            "margin_": objective.margin,
            "margin_weight_": objective.margin_weight,
            "temperature_": temperature,
            "objective_history_": np.array(history),
            "n_iter_": len(history) - 1,
            "converged_": converged,
            "backend_": problem.kernels.name,
        }

    def _feature_map(self, shards: Shards[Rows], summary: Summary) -> FeatureMap:
        if self.kernel == "linear":
            return LinearMap(shards, summary, self.standardize, self.fit_intercept)
        kernels = self._kernels()
        landmarks = choose_landmarks(
            shards, summary, self.n_landmarks, self.standardize, self._seed()
        )
        gamma = (
            default_gamma(self.kernel, landmarks, summary, kernels)
            if self.gamma == "auto"
            else float(self.gamma)
        )
        return NystroemMap(Similarity(self.kernel, gamma, landmarks), self.fit_intercept, kernels)
