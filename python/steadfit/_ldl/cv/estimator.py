"""The LDL4CCV estimator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from steadfit._estimator import Fitted
from steadfit._input import check_number, check_option
from steadfit._labels import VoteDistributions, given_weights, match_rows, match_targets
from steadfit._ldl import constants
from steadfit._ldl.classifier import MarginClassifier
from steadfit._ldl.cv.ensemble import HeldOut, member_weights
from steadfit._ldl.cv.folds import read_folds
from steadfit._ldl.cv.grid import Grid, is_auto, make_candidates
from steadfit._ldl.cv.halving import SuccessiveHalving
from steadfit._ldl.cv.members import MemberEstimators, changed_parameters, essential_parameters
from steadfit._ldl.cv.refit import Refit
from steadfit._ldl.cv.results import tabulate
from steadfit._ldl.cv.scoring import FoldScorer, read_scoring, warn_if_predict_is_useless
from steadfit._ldl.cv.workers import Workers
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.model import EnsembleModel, Member
from steadfit._optim import Stopping
from steadfit._runtime import single_threaded_blas
from steadfit._softmax import Fold, Rows, TrainingSet, draw_landmarks


class LDL4CCV(MarginClassifier):
    """LDL4C with its kernel, kernel width, penalty and margin chosen by cross-validation.

    Candidates run along warm-started paths that share a feature map and packed data. Inner scores
    are noisy, so the model averages the logits of the best few, refitted on all the rows.
    The model and its objective are `LDL4C`'s (Wang and Geng, IJCAI 2019), and the search is
    successive halving (Jamieson and Talwalkar, AISTATS 2016).

    Parameters
    ----------
    kernels : sequence of str, default=("linear", "rbf", "laplacian")
        The kernels to try.
    gammas, alphas, margins : "auto" or sequence of float, default="auto"
        The values to try for `gamma`, `alpha` and `margin` of `LDL4C`. "auto" is a geometric grid
        around the value that `LDL4C` would choose.
    cv : int, splitter or iterable of splits, default=5
        An integer gives shuffled folds, stratified on the top label, that keep copies of a row on
        one side. A splitter is given the top labels as its y.
    scoring : str, callable or None, default=None
        A name from `steadfit.metrics.get_scorer_names` or from scikit-learn, or ``scorer(estimator,
        X, y)``. It gets y as you passed it or, if it refuses that, the top labels, and
        `sample_weight` if it takes that. None is accuracy, under `class_weight`, and ranks the
        averaged candidates after the best by their held-out log-likelihood as well.
    n_best : "auto" or int, default="auto"
        How many candidates to average. "auto" is the best eighth, and 1 gives the model of
        `best_params_` alone.
    drop_early : "auto" or bool, default="auto"
        Whether to drop the worse half of the candidates after each fold, until a third more than
        `n_best` are left. Small folds are taken a few at a time. "auto" does so unless you list
        the `alphas`.
    calibrate : bool, default=True
        Whether to fit the two heads, as in `LDL4C`, on the held-out folds.
    n_jobs : int or None, default=None
        The fits run at once: in threads, or by the backend of an enclosing
        ``joblib.parallel_config``. None follows that too, or else uses `n_threads` threads.
    n_landmarks : int, default=2000
        The landmarks of the final models.
    search_landmarks : int, default=500
        The most landmarks during the search, which needs only to rank the candidates. With
        `drop_early` and over 20 labels it takes fewer, down to 200.
    margin_weight, margin_loss, ties, loss, entropy_weighting, class_weight
        As in `LDL4C`.
    fit_intercept, standardize
        As in `LDL4C`.
    max_iter, tol, n_threads, backend
        As in `LDL4C`. The search, and the refits of all but the best, run at 10 times `tol`,
        or 25 times with `drop_early`, which with dozens of labels also cuts their iterations short.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the landmarks. None behaves as 0.
    verbose : int, default=0
        1 shows a progress bar. 2 prints every step.

    Attributes
    ----------
    best_params_ : dict
        The best candidate as arguments of `LDL4C`, with any others that it needs to be that model.
    best_score_ : float
        Its mean score over the folds.
    cv_results_ : dict
        "params", "param_kernel", "param_gamma", "param_alpha", "param_margin", "mean_test_score",
        "std_test_score", "rank_test_score", "split<k>_test_score" and "n_splits_scored", with an
        entry a candidate. One that was dropped early ranks last, and has NaN for the folds that it
        missed, for its mean and for its deviation.
    estimators_ : list of LDL4C
        The best candidates, best first, refitted.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        The model's logits are the sum of theirs, times these.
    coef_, intercept_ : ndarray
        That sum as one linear model, as in `LDL4C`. They exist if every member is linear.
    temperature_ : float
        What `calibrate` divided `estimator_weights_` by, before the heads; else 1.
    classes_, encoded_feature_names_, objective_history_, n_iter_, converged_, backend_
        As in `LDL4C`. The history and the iterations are those of ``estimators_[0]``.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(150, noise=0.05, factor=0.5, random_state=0)
    >>> search = LDL4CCV(kernels=["linear", "rbf"], cv=3).fit(X[:100], y[:100])
    >>> search.best_params_["kernel"], search.score(X[100:], y[100:])
    ('rbf', 1.0)
    """

    _model_type = EnsembleModel
    # Under metadata routing, it is the splitter that asks for the groups.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    best_params_ = Fitted("best_params")
    best_score_ = Fitted("best_score")
    cv_results_ = Fitted("cv_results")
    estimators_ = MemberEstimators()
    estimator_weights_ = Fitted("weights")

    def __init__(
        self,
        *,
        kernels: Sequence[str] = ("linear", "rbf", "laplacian"),
        gammas: Sequence[float] | str = "auto",
        alphas: Sequence[float] | str = "auto",
        margins: Sequence[float] | str = "auto",
        cv: Any = 5,
        scoring: Any = None,
        n_best: int | str = "auto",
        drop_early: bool | str = "auto",
        calibrate: bool = True,
        n_jobs: int | None = None,
        margin_weight: float | str = "auto",
        margin_loss: str = "soft",
        ties: str = "auto",
        loss: str = "absolute",
        entropy_weighting: bool = True,
        class_weight: Any = None,
        n_landmarks: int = 2000,
        search_landmarks: int = 500,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.kernels = kernels
        self.gammas = gammas
        self.alphas = alphas
        self.margins = margins
        self.cv = cv
        self.scoring = scoring
        self.n_best = n_best
        self.drop_early = drop_early
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.margin_weight = margin_weight
        self.margin_loss = margin_loss
        self.ties = ties
        self.loss = loss
        self.entropy_weighting = entropy_weighting
        self.class_weight = class_weight
        self.n_landmarks = n_landmarks
        self.search_landmarks = search_landmarks
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> LDL4CCV:
        """Search and refit. X, y and `sample_weight` are as in `LDL4C.fit`.

        `groups` goes to the splitter, and `sample_weight` also to the scorer. With scikit-learn's
        metadata routing on, these and any other `params` go to whichever has asked for them.
        """
        self._check_parameters()
        scorer, seed = read_scoring(self.scoring), self._seed()
        y, sample_weight = match_targets(X, y, sample_weight)
        params = {
            name: match_rows(value, name, X=X, y=y)
            for name, value in (params | {"groups": groups}).items()
            if value is not None
        }
        with single_threaded_blas:
            training, targets = self._read_training_set(X, y, sample_weight)
            if sample_weight is not None:
                params["sample_weight"] = given_weights(sample_weight, len(targets))
            split_params, score_params = self._route(params)
            (rows,) = training.shards.gather(lambda part: part)
            folds = read_folds(self.cv, rows, training.summary, targets.top, split_params, seed)
            fold_scorer = None
            if scorer is not None:
                X, y = indexable(
                    X, targets.distributions if isinstance(y, VoteDistributions) else y
                )
                fold_scorer = FoldScorer(
                    scorer,
                    X if callable(self.scoring) else None,
                    y,
                    score_params,
                    not get_config()["enable_metadata_routing"],
                    rows,
                    targets,
                    training.schema,
                    LDL4C(
                        **self._shared_parameters(), n_threads=self.n_threads, backend=self.backend
                    ),
                )
            model = self._fit_model(training, rows, folds, fold_scorer, seed)
            if scorer is not None:
                warn_if_predict_is_useless(self.scoring, model, rows, self._get_backend())
        self._finish_fit(model)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata goes to this estimator, its splitter and its scorer."""
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
            .add(
                scorer=read_scoring(self.scoring),
                method_mapping=MethodMapping().add(caller="fit", callee="score"),
            )
        )

    def _route(self, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments of the splitter, and those of the scorer."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return dict(routed.splitter.split), dict(routed.scorer.score)
        if others := sorted(params.keys() - {"groups", "sample_weight"}):
            raise ValueError(
                f"Passing {others} to fit needs sklearn.set_config(enable_metadata_routing=True)."
            )
        return (
            {name: value for name, value in params.items() if name == "groups"},
            {name: value for name, value in params.items() if name == "sample_weight"},
        )

    def _fit_model(
        self,
        training: TrainingSet,
        rows: Rows,
        folds: list[Fold],
        scorer: FoldScorer | None,
        seed: int,
    ) -> EnsembleModel:
        backend, summary = self._get_backend(), training.summary
        options, final_landmarks = self._feature_options(seed=seed), None
        drops = is_auto(self.alphas) if self.drop_early == "auto" else bool(self.drop_early)
        n_landmarks = self._landmarks_of_search(drops, summary.n_labels)
        needs_more = n_landmarks < min(self.n_landmarks, summary.n_rows)
        if needs_more and set(self.kernels) != {"linear"}:  # first, so that too many fail early
            final_landmarks = draw_landmarks(training.shards, summary, options)
        options = options._replace(n_landmarks=n_landmarks)
        objective = self._objective_options()
        candidates = make_candidates(self._grid(), training, options, objective, backend)
        total, shared = len(candidates.all), self._shared_parameters()
        parameters = [candidates.parameters(i) | shared for i in range(total)]
        essential = [essential_parameters(one, summary.n_rows) for one in parameters]
        count = math.ceil(constants.SHARE_AVERAGED * total)
        count = count if self.n_best == "auto" else min(int(self.n_best), total)
        rough, refit_iterations = self._rough_stopping(drops, count, summary.n_labels)

        with self._progress("fit", total * len(folds) + count) as progress:
            workers = Workers.of(self.n_jobs, backend)
            search = SuccessiveHalving(candidates, rows, summary, rough, scorer, workers, backend)
            fold_scores = search.run(folds, count if drops else None, progress)
            results = tabulate(essential, fold_scores, len(folds))
            held_out = HeldOut(fold_scores, rows, folds, summary.weight_of_a_row)
            chosen = held_out.choose(results, count, self.scoring is None, backend)
            starts = {i: fold_scores[i].theta_sum / len(folds) for i in chosen}
            full = Stopping(self.max_iter, self.tol)
            refit = Refit(
                starts, candidates, training, final_landmarks, full, rough.tol, refit_iterations
            )
            models = refit.run(backend, progress)

        margins = [candidates.all[i].objective.margin for i in chosen]
        weights, temperature, heads = member_weights(margins, summary.n_labels), 1.0, None
        if self.calibrate:
            temperature, heads = held_out.calibrate(chosen, weights, backend)
        return EnsembleModel(
            training.schema.columns,
            training.schema.classes,
            [Member(parameters[i], model) for i, model in zip(chosen, models, strict=True)],
            weights / temperature,
            temperature,
            dict(essential[chosen[0]]),
            float(results["mean_test_score"][chosen[0]]),
            results,
            encoding=training.schema.encoding,
            heads=heads,
        )

    def _landmarks_of_search(self, drops: bool, n_labels: int) -> int:
        allowed = min(self.n_landmarks, self.search_landmarks)
        affordable = max(constants.HALVING_PARAMETERS // n_labels, constants.LEAST_LANDMARKS)
        return min(allowed, affordable) if drops else allowed

    def _rough_stopping(self, drops: bool, n_best: int, n_labels: int) -> tuple[Stopping, int]:
        """When a fit of the search ends, and the most iterations of a refit."""
        if not drops:
            return Stopping(self.max_iter, constants.SEARCH_TOL * self.tol), self.max_iter
        most = max(constants.HALVING_WORK // n_labels, constants.LEAST_ITERATIONS)
        rough = Stopping(min(self.max_iter, most), constants.HALVING_TOL * self.tol)
        return rough, min(
            self.max_iter, constants.REFIT_WORK * most if n_best > 1 else self.max_iter
        )

    def _shared_parameters(self) -> dict[str, Any]:
        """What every candidate takes from this estimator."""
        return changed_parameters(self.get_params(deep=False))

    def _grid(self) -> Grid:
        return Grid(self.kernels, self.gammas, self.alphas, self.margins)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_best", self.n_best, 1, integer=True, also=("auto",))
        check_option("drop_early", self.drop_early, "auto", True, False)
        check_number("search_landmarks", self.search_landmarks, 1, integer=True)
        if self.n_jobs == 0 or not isinstance(self.n_jobs, Integral | None):
            raise ValueError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        if not (hasattr(self.cv, "split") or np.iterable(self.cv)) or isinstance(self.cv, str):
            check_number("cv", self.cv, 2, integer=True, also=(None,))
        self._grid().check()
