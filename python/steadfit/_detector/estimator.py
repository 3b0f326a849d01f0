"""The RGDRDetector estimator."""

from __future__ import annotations

import dataclasses
import warnings
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import OutlierMixin

from steadfit._cells import sample_bytes
from steadfit._detector.cutoff import Cutoff
from steadfit._detector.fitting import fit_scorer
from steadfit._detector.model import DetectorModel
from steadfit._estimator import Columns, FeatureEstimator, Fitted, Table, refuse_bad_values
from steadfit._input import check_features, check_number, frames
from steadfit._runtime import InMemory, RowBlock, require_memory, single_threaded_blas
from steadfit._typing import Array


class RGDRDetector(OutlierMixin, FeatureEstimator):
    """An outlier detector for unscaled tables with missing cells, which explains its alarms.

    It scales the columns and picks a trusted majority of the rows. A row's score then adds its
    squared distances from its nearest trusted rows, within and from their subspace, from the
    columns' medians, and from its nearest regular rows, and the squared residual of its worst cell.
    Most rows score less than 1.

    Parameters
    ----------
    contamination : "auto" or float, default="auto"
        The share of the training rows to flag, at most 0.5; fewer are flagged where scores tie.
        "auto" flags the scores that stand apart from the rest, by the rule of a box plot. That is
        about 1% of clean Gaussian rows, and never a group of more than a quarter of the rows.
    n_components : "auto" or int, default="auto"
        The dimension of the subspace. "auto" keeps every direction if there are at most 64, and
        five trusted rows for each. Otherwise it keeps those that stand above the noise.
    n_neighbors : int, default=10
        How many trusted rows each row is compared with. It is compared with half as many of all the
        regular rows.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the samples of rows. None behaves as 0.
    verbose : int, default=0
        1 shows the progress of scoring the training rows, 2 prints every block of them.

    Attributes
    ----------
    offset_ : float
        Rows whose `score_samples` is below it are outliers.
    contamination_ : float
        The share that is flagged, of the rows that set `offset_`.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by.
    components_ : ndarray of shape (n_components_, n_features)
        The principal axes of the trusted rows of ``X / scale_``.
    n_components_, n_neighbors_ : int
        The values used, which the trusted rows may limit.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X was a data frame whose names are all text.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import RGDRDetector
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [1, 100, 0.01]
    >>> detector = RGDRDetector().fit(X)
    >>> rows = np.array([[0.5, np.nan, 0.0], [0.5, 20.0, 0.2]])
    >>> detector.predict(rows).tolist()
    [1, -1]
    >>> int(detector.explain(rows)[1].argmax())
    2
    """

    _model_type = DetectorModel

    offset_ = Fitted("cutoff.offset")
    contamination_ = Fitted("cutoff.flagged_share")
    scale_ = Fitted("scorer.scale")
    components_ = Fitted("scorer.subspace.components")
    n_components_ = Fitted("scorer.subspace.n_components")
    n_neighbors_ = Fitted("scorer.trusted_neighbors.n_neighbors")

    def __init__(
        self,
        contamination: float | str = "auto",
        *,
        n_components: int | str = "auto",
        n_neighbors: int = 10,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.contamination = contamination
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = False
        return tags

    def fit(self, X: Any, y: Any = None) -> RGDRDetector:
        """Learn what is usual from X, which may hold outliers and NaN. y is ignored."""
        self._fit(X)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """``fit(X).predict(X)``, at the cost of the fit alone."""
        return _labels(self._fit(X))

    def predict(self, X: Any) -> Array:
        """Return +1 for each regular row and -1 for each outlier."""
        return _labels(self.decision_function(X))

    def decision_function(self, X: Any) -> Array:
        """``score_samples(X) - offset_``, which is negative for outliers."""
        model = self._model
        return -self._scores(X, model) - model.cutoff.offset

    def score_samples(self, X: Any) -> Array:
        """Minus each row's score: lower is more outlying. A row with no values gets 0."""
        return -self._scores(X, self._model)

    def explain(self, X: Any) -> Any:
        """Split each row's score among its features.

        Returns
        -------
        parts : ndarray or data frame of X's shape and kind
            None is negative, a missing cell's is 0, and each row sums to ``-score_samples(X)``.
        """
        model = self._model
        rows = self._new_rows(X, model)
        require_memory(8.0 * rows.size, f"Explaining {len(rows):,} rows", "Pass fewer at a time.")
        return frames.like(X, model.scorer.parts(rows, self._get_backend()))

    def calibrate(self, X: Any = None, *, contamination: float | str | None = None) -> RGDRDetector:
        """Move `offset_` without a refit. Scores stay as they are, and a later `fit` resets it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), optional
            Normal rows that were held out of the fit. By default, the rows that last set `offset_`.
        contamination : "auto" or float, optional
            The share of those rows to flag, which for normal rows is the rate of false alarms.
            By default, the detector's own `contamination`.

        Returns
        -------
        self
        """
        model = self._model
        rate = self.contamination if contamination is None else contamination
        _check_contamination(rate)
        scores = model.cutoff.scores
        if X is not None:
            rows = self._new_rows(X, model)
            scores = model.scorer.scores(rows, self._get_backend())[_has_values(rows)]
        if not isinstance(rate, str) and rate * (len(scores) + 1) < 1:
            warnings.warn(
                f"{len(scores):,} rows cannot show a rate of {rate:g}. The cutoff is their worst "
                f"score, which about 1 new row in {len(scores) + 1:,} exceeds. Pass more rows.",
                stacklevel=2,
            )
        cutoff = Cutoff.of(scores, rate, model.scorer.least_fence)
        self._model = dataclasses.replace(model, cutoff=cutoff)
        return self

    def _fit(self, X: Any) -> Array:
        """Returns `decision_function` of the training rows."""
        self._check_parameters()
        rows, columns = check_features(_refuse_sparse(X), self, min_rows=2), Columns.of(X)
        require_memory(
            sample_bytes(*rows.shape),
            f"RGDRDetector on {columns.count:,} columns",
            "Drop some of them.",
        )
        backend = self._get_backend()
        table = Table(InMemory(RowBlock(rows)), columns, True, self._seed(), backend)
        has_values = _has_values(rows) if table.has_holes else np.ones(len(rows), bool)
        if not has_values.all():  # they would crowd the others out of the sample
            table = Table(InMemory(RowBlock(rows[has_values])), columns, True, table.seed, backend)
        d = None if isinstance(self.n_components, str) else int(self.n_components)
        if d is not None and d > columns.count:
            raise ValueError(f"n_components={d} is more than X's n_features={columns.count}.")
        with single_threaded_blas, self._progress("row", len(rows)) as progress:
            scorer = fit_scorer(table, d, int(self.n_neighbors), backend)
            scores = scorer.scores(rows, backend, progress)
        cutoff = Cutoff.of(scores[has_values], self.contamination, scorer.least_fence)
        self._model = DetectorModel(columns, scorer, cutoff)
        return -scores - cutoff.offset

    def _scores(self, X: Any, model: DetectorModel) -> Array:
        return model.scorer.scores(self._new_rows(X, model), self._get_backend())

    def _new_rows(self, X: Any, model: DetectorModel) -> Array:
        rows = self._check_new_rows(_refuse_sparse(X), model)
        refuse_bad_values(RowBlock(rows), model.columns, allows_holes=True)
        return rows

    def _check_parameters(self) -> None:
        super()._check_parameters()
        _check_contamination(self.contamination)
        check_number("n_components", self.n_components, 1, integer=True, also=("auto",))
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)


def _check_contamination(value: Any) -> None:
    is_share = isinstance(value, Real) and 0 < float(value) <= 0.5
    if not (is_share or (isinstance(value, str) and value == "auto")):
        raise ValueError(
            f"contamination must be 'auto', or above 0 and at most 0.5; got {value!r}."
        )


def _refuse_sparse(X: Any) -> Any:
    if sp.issparse(X):
        raise TypeError(
            "X is sparse, and RGDRDetector needs a dense table. Pass X.toarray(), or use "
            "RobustPCA(cellwise=False).outlier_map, which keeps X sparse."
        )
    return X


def _has_values(rows: Array) -> Array:
    has_values: Any = ~np.isnan(rows).all(axis=1)
    if has_values.sum() < 2:
        found = "only one row" if has_values.any() else "no row"
        raise ValueError(f"X has values in {found}, and a cutoff needs at least two.")
    return has_values


def _labels(decisions: Array) -> Array:
    return np.where(decisions < 0, -1, 1)
