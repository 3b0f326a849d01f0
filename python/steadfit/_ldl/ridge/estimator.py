"""The KernelRidgeLDL estimator."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._estimator import Fitted
from steadfit._labels import match_targets
from steadfit._ldl import constants
from steadfit._ldl.classifier import DistributionClassifier
from steadfit._ldl.ridge.members import N_MEMBERS, Member, Regression, fit_exactly, fit_on_landmarks
from steadfit._ldl.ridge.model import RidgeModel
from steadfit._ldl.ridge.stack import Stack, best_mixture
from steadfit._runtime import InMemory, single_threaded_blas
from steadfit._softmax import (
    FeatureOptions,
    Landmarks,
    Summary,
    TrainingSet,
    draw_landmarks,
    feature_factors,
    find_repeats,
    make_rows,
    top_labels,
)
from steadfit._typing import Array


class KernelRidgeLDL(DistributionClassifier):
    """A classifier of label distributions with nothing to tune.

    Four kernel ridge regressions (Saunders, Gammerman and Vovk, ICML 1998), with one Gaussian and
    two Laplacian kernels, estimate the roots of the shares and the top label. Their exact
    leave-one-out predictions decide how they are mixed, as in stacked regression (Breiman, Machine
    Learning, 1996). The targets of rows with like estimates are then averaged, and two softmax
    heads combine the results: one for `predict_proba`, and one for `predict` and
    `predict_top_proba`.

    Parameters
    ----------
    class_weight : None, "balanced" or dict, default=None
        How many times a vote for each label counts, as in `LDL4C`.
    n_landmarks : int, default=2000
        The training rows that span the kernels, so that the time is linear in the rows. Up to twice
        this many distinct rows are all used, which is exact and no slower.
    standardize : "auto" or bool, default="auto"
        How the features are scaled, as in `LDL4C`.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the landmarks, and the rows on which the heads are fitted. None behaves as 0.
    verbose : int, default=0
        1 shows a progress bar. 2 prints every step.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The column names of a DataFrame y, else ``arange(n_labels)``, or the sorted labels.
    landmarks_ : ndarray or sparse matrix of shape (n_landmarks, n_features)
        The training rows that the model keeps, and compares new rows with.
    encoded_feature_names_, backend_
        As in `LDL4C`.

    Examples
    --------
    >>> from steadfit.datasets import make_label_distributions
    >>> X, D = make_label_distributions(400, n_labels=3, random_state=0)
    >>> model = KernelRidgeLDL().fit(X[:300], D[:300])
    >>> bool(model.score(X[300:], D[300:]) > 0.8)
    True
    >>> model.predict_proba(X[300:]).shape, model.predict_top_proba(X[300:]).shape
    ((100, 3), (100, 3))
    """

    _model_type = RidgeModel

    landmarks_ = Fitted("landmarks.points")
    backend_ = Fitted("backend")

    def __init__(
        self,
        *,
        class_weight: Any = None,
        n_landmarks: int = 2000,
        standardize: bool | str = "auto",
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.class_weight = class_weight
        self.n_landmarks = n_landmarks
        self.standardize = standardize
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> KernelRidgeLDL:
        """Fit the model. X, y and `sample_weight` are as in `LDL4C.fit`.

        Copies of a row become one row with their total weight, so they cannot fool leave-one-out.
        """
        self._check_parameters()
        y, sample_weight = match_targets(X, y, sample_weight)
        with single_threaded_blas:
            self._model = self._fit_model(self._read_training_set(X, y, sample_weight)[0])
        return self

    def _fit_model(self, training: TrainingSet) -> RidgeModel:
        (schema, shards, summary), backend, seed = training, self._get_backend(), self._seed()
        (rows,) = shards.gather(lambda part: part)
        positions, merge, weights = find_repeats(shards, summary, seed).merge(summary, seed)
        is_top = top_labels(rows.D)
        X, D, Y = rows.X[positions], merge @ rows.D, merge @ is_top
        targets = np.hstack([np.sqrt(D), Y])
        intercept = weights @ targets / weights.sum()
        held_out = np.random.default_rng(seed).permutation(len(D))[: constants.STACKED_ROWS]
        data = Regression(X, targets - intercept, weights, held_out)
        landmarks, members = self._fit_members(data, D, summary, seed)

        # The roots of the shares and the top label each get their own mixture of the members.
        outputs = np.array([member.held_out for member in members])
        halves = zip(
            np.split(outputs, 2, axis=2), np.hsplit(data.targets[held_out], 2), strict=True
        )
        mixtures = [best_mixture(*half, weights[held_out]) for half in halves]
        mixture = np.repeat(np.transpose(mixtures), summary.n_labels, axis=1)
        stack = Stack.fit(
            np.einsum("kio,ko->io", outputs, mixture) + intercept,
            D[held_out],
            Y[held_out],
            weights[held_out],
            np.array_equal(rows.D[rows.weights > 0], is_top[rows.weights > 0]),
            backend,
        )
        dual_coef: dict[tuple[str, float], Array] = {}
        for member, shares in zip(members, mixture, strict=True):
            kernel = member.similarity, member.gamma
            dual_coef[kernel] = dual_coef.get(kernel, 0) + shares[:, None] * member.dual_coef
        return RidgeModel(
            schema.columns,
            schema.classes,
            landmarks,
            [similarity for similarity, _ in dual_coef],
            np.array([gamma for _, gamma in dual_coef]),
            np.ascontiguousarray(list(dual_coef.values())),
            intercept,
            stack,
            backend.name,
            encoding=schema.encoding,
        )

    def _fit_members(
        self, data: Regression, D: Array, summary: Summary, seed: int
    ) -> tuple[Landmarks, list[Member]]:
        backend = self._get_backend()
        with self._progress("fit", N_MEMBERS) as progress:
            if len(D) <= 2 * self.n_landmarks:
                factors = feature_factors(summary, summary.variance, self.standardize)
                landmarks = Landmarks(data.X, factors)
                return landmarks, fit_exactly(data, landmarks, backend, progress)
            options = FeatureOptions(
                n_landmarks=self.n_landmarks, standardize=self.standardize, seed=seed
            )
            drawn = draw_landmarks(
                InMemory(make_rows(data.X, D, data.weights, backend)), summary, options
            )
            return drawn.landmarks, fit_on_landmarks(data, drawn, backend, progress)
