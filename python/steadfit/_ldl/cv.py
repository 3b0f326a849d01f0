"""The LDL4CCV estimator."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.stats import rankdata

from steadfit._ldl import grid
from steadfit._ldl.classifier import DistributionClassifier, model_logits
from steadfit._ldl.ensemble import HeldOut, equal_voices
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.features import NystroemMap, choose_landmarks
from steadfit._ldl.folds import Fold, make_folds, make_judge
from steadfit._ldl.grid import Candidate
from steadfit._ldl.problem import Problem, pack_rows, working_dtype
from steadfit._ldl.rows import Rows, Summary, summarise
from steadfit._ldl.search import Budget, Family, Judge, Trial, run_fold
from steadfit._ldl.similarity import Similarity
from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.shards import InMemory
from steadfit._runtime.threads import map_in_threads
from steadfit._typing import Array
from steadfit._validation.parameters import check_number


class LDL4CCV(DistributionClassifier):
    """LDL4C with its kernel, kernel width, penalty and margin chosen by cross-validation.

    Candidates run along warm-started paths that share a feature map and packed data. Inner scores
    are noisy, so the model averages the logits of the best few, refitted on all the rows.

    Parameters
    ----------
    kernels : sequence of str, default=("linear", "rbf", "laplacian")
        The kernels to try.
    gammas, alphas, margins : "auto" or sequence of float, default="auto"
        The values to try for `gamma`, `alpha` and `margin` of `LDL4C`. "auto" is a geometric grid
        around the value that `LDL4C` would choose.
    cv : int, splitter or iterable of splits, default=5
        An integer gives shuffled folds stratified on the top label. A splitter is given the top
        labels as its y.
    scoring : str, callable or None, default=None
        A name from `steadfit.metrics.get_scorer_names`, a scikit-learn scorer's name, which is
        applied to the top label, or ``scorer(estimator, X, y)``. None is accuracy, and ranks
        the averaged candidates after the best by their held-out log-likelihood as well.
    n_best : "auto" or int, default="auto"
        How many candidates to average. "auto" is the best eighth, and 1 gives the model of
        `best_params_` alone.
    calibrate : bool, default=True
        Whether to divide the logits by the temperature with the lowest held-out KL divergence.
        This changes no predicted label.
    n_jobs : int or None, default=None
        The folds fitted at once, by joblib. None follows an enclosing ``joblib.parallel_config``,
        or else uses `n_threads` threads.
    n_landmarks : int, default=2000
        The landmarks of the final models.
    search_landmarks : int, default=500
        The most landmarks during the search, which needs only to rank the candidates.
    margin_weight, margin_loss, ties, loss, entropy_weighting, fit_intercept, standardize
        As in `LDL4C`.
    max_iter, tol, n_threads, backend
        As in `LDL4C`. The search itself runs at 10 times `tol`.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the landmarks. None behaves as 0.
    verbose : int, default=0
        1 prints a line for each feature map searched.

    Attributes
    ----------
    best_params_ : dict
        The best candidate, as arguments of `LDL4C`.
    best_score_ : float
        Its mean score over the folds.
    cv_results_ : dict
        "params", "param_kernel", "param_gamma", "param_alpha", "param_margin", "mean_test_score",
        "std_test_score", "rank_test_score" and "split<k>_test_score", with an entry a candidate.
    estimators_ : list of LDL4C
        The best candidates, best first, refitted.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        The model's logits are the sum of theirs, times these.
    classes_, temperature_, objective_history_, n_iter_, converged_, backend_
        As in `LDL4C`. The history and the iterations are those of ``estimators_[0]``.
    """

    estimators_: list[LDL4C]
    estimator_weights_: Array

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
        calibrate: bool = True,
        n_jobs: int | None = None,
        margin_weight: float | str = "auto",
        margin_loss: str = "soft",
        ties: str = "auto",
        loss: str = "absolute",
        entropy_weighting: bool = True,
        n_landmarks: int = 2000,
        search_landmarks: int = 500,
        fit_intercept: bool = True,
        standardize: bool = True,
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
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.margin_weight = margin_weight
        self.margin_loss = margin_loss
        self.ties = ties
        self.loss = loss
        self.entropy_weighting = entropy_weighting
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> LDL4CCV:
        """Search and refit. `groups` goes to the splitter; the rest is as in `LDL4C.fit`."""
        self._check_parameters()
        seed = self._seed()
        with single_threaded_blas:
            rows, described = self._check_training_data(X, y, sample_weight)
            summary = summarise(InMemory(rows), self._kernels())
            folds = make_folds(self.cv, rows, groups, seed)
            judge = make_judge(
                self.scoring,
                X,
                y,
                rows,
                sample_weight is not None,
                described,
                self._member(calibrate=self.calibrate),
            )
            families = grid.families(
                self.get_params(deep=False), rows, summary, seed, self._kernels()
            )
            trials = self._search(families, rows, summary, folds, judge)

            candidates = grid.candidates(families)
            results = _tabulate(candidates, trials)
            held_out = HeldOut(trials, rows, folds)
            count = math.ceil(len(candidates) / 8) if self.n_best == "auto" else int(self.n_best)
            if self.scoring is None:
                best = held_out.companions(results["mean_test_score"], count)
            else:
                best = np.argsort(results["rank_test_score"], kind="stable")[:count].tolist()
            chosen = [(candidates[i], trials[i]) for i in best]
            members = self._refit(chosen, rows, summary, described, seed)
            weights = equal_voices([candidates[i].objective.margin for i in best], rows.D.shape[1])
            temperature = held_out.temperature(best, weights) if self.calibrate else 1.0
        self._finish_fit(
            described
            | {
                "best_params_": results["params"][best[0]],
                "best_score_": float(results["mean_test_score"][best[0]]),
                "cv_results_": results,
                "estimators_": members,
                "estimator_weights_": weights / temperature,
                "temperature_": temperature,
                "converged_": all(vars(member)["converged_"] for member in members),
            }
            | {
                name: vars(members[0])[name]
                for name in ("objective_history_", "n_iter_", "backend_")
            }
        )
        return self

    def _logits(self, X: Any, first_row: int = 0) -> Array:
        # Members that share a feature map add up to one model, so each map is computed once.
        merged: dict[Any, dict[str, Any]] = {}
        for member, weight in zip(self.estimators_, self.estimator_weights_, strict=True):
            model = vars(member)
            names = ("coef_" if "coef_" in model else "dual_coef_", "intercept_")
            total = merged.setdefault(
                (model.get("kernel_"), model.get("gamma_")), model | dict.fromkeys(names, 0)
            )
            for name in names:
                total[name] = total[name] + weight * model[name]
        first, *rest = (
            model_logits(model, X, self._kernels(), first_row) for model in merged.values()
        )
        return sum(rest, first)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_best", self.n_best, 1, integer=True, also=("auto",))
        check_number("search_landmarks", self.search_landmarks, 1, integer=True)
        if self.n_jobs == 0 or not isinstance(self.n_jobs, Integral | None):
            raise ValueError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        if not (hasattr(self.cv, "split") or np.iterable(self.cv)) or isinstance(self.cv, str):
            check_number("cv", self.cv, 2, integer=True, also=(None,))
        grid.check_grids(self.get_params(deep=False))

    def _member(self, **overrides: Any) -> LDL4C:
        own: dict[str, Any] = self.get_params(deep=False)
        shared = {name: own[name] for name in LDL4C().get_params() if name in own}
        return LDL4C(**{**shared, "calibrate": False, "verbose": 0, **overrides})

    def _search(
        self,
        families: list[Family],
        rows: Rows,
        summary: Summary,
        folds: list[Fold],
        judge: Judge | None,
    ) -> list[Sequence[Trial]]:
        """Return each candidate's trials, one a fold."""
        kernels = self._kernels()
        n_jobs = effective_n_jobs(self.n_jobs)
        if self.n_jobs is None and n_jobs == 1:
            n_jobs = kernels.thread_count()
        budget = Budget(
            self.fit_intercept,
            self.max_iter,
            self.tol,
            kernels if n_jobs == 1 else kernels.serial(),
        )

        def tasks() -> Iterator[Any]:
            for family in families:
                dtype = working_dtype(rows, family.features, np.float32)
                lifted = rows._replace(X=family.features.lift(rows.X, dtype, kernels))
                for fold in folds:
                    yield delayed(run_fold)(lifted, dtype, family, summary, fold, budget, judge)

        began = time.monotonic()
        results = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)(tasks())
        trials: list[Sequence[Trial]] = []
        for done, family in enumerate(families, start=1):
            by_candidate = list(zip(*(next(results) for _ in folds), strict=True))
            trials += by_candidate
            best = max(np.mean([trial.score for trial in candidate]) for candidate in by_candidate)
            width = "" if family.gamma is None else f", gamma={family.gamma:.3g}"
            self._say(
                f"{done}/{len(families)} {family.kernel}{width}: best score {best:.4f} "
                f"({time.monotonic() - began:.1f} s)"
            )
        next(results, None)
        return trials

    def _refit(
        self,
        chosen: list[tuple[Candidate, Sequence[Trial]]],
        rows: Rows,
        summary: Summary,
        described: dict[str, Any],
        seed: int,
    ) -> list[LDL4C]:
        """Fit the chosen candidates on all rows and landmarks, from their mean fold model."""
        members = [self._member(**candidate.parameters) for candidate, _ in chosen]
        families = list(
            {id(candidate.family): candidate.family for candidate, _ in chosen}.values()
        )
        threads = min(
            self._kernels().thread_count(), len(families), 2 if len(rows.D) < 100_000 else 1
        )
        kernels = self._kernels() if threads == 1 else self._kernels().serial()

        def refit(family: Family) -> None:
            features = family.features
            if family.gamma is not None and self.n_landmarks > self.search_landmarks:
                landmarks = choose_landmarks(
                    InMemory(rows), summary, self.n_landmarks, self.standardize, seed
                )
                features = NystroemMap(
                    Similarity(family.kernel, family.gamma, landmarks), self.fit_intercept, kernels
                )
            packed = InMemory(pack_rows(rows, features, kernels, np.float32))
            problem = Problem(packed, summary, features, self.fit_intercept, kernels)
            for member, (candidate, trials) in zip(members, chosen, strict=True):
                if candidate.family is family:
                    start = family.features.model(
                        np.mean([trial.theta for trial in trials], axis=0)
                    )
                    member.__dict__.update(
                        described | member._solve(problem, candidate.objective, features, start)
                    )

        list(map_in_threads(refit, families, threads))
        return members


def _tabulate(candidates: list[Candidate], trials: list[Sequence[Trial]]) -> dict[str, Any]:
    scores = np.array([[trial.score for trial in candidate] for candidate in trials])
    mean = scores.mean(axis=1)
    if not np.isfinite(mean).any():
        raise ValueError("scoring gave no finite score to any candidate.")
    parameters = [candidate.parameters for candidate in candidates]
    # Rounded, so that the order of summation cannot break a tie; the simpler candidate wins it.
    ranks = rankdata(-np.where(np.isnan(mean), -np.inf, mean).round(12), method="min")
    with np.errstate(invalid="ignore"):
        deviation = scores.std(axis=1)
    return {
        "params": parameters,
        **{
            f"param_{name}": np.array([entry.get(name, np.nan) for entry in parameters])
            for name in ("kernel", "gamma", "alpha", "margin")
        },
        **{f"split{k}_test_score": column.copy() for k, column in enumerate(scores.T)},
        "mean_test_score": mean,
        "std_test_score": deviation,
        "rank_test_score": ranks.astype(np.int32),
    }
