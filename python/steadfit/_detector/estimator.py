"""The RGDRDetector estimator."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from scipy.stats import false_discovery_control
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from steadfit._cells import sample_bytes
from steadfit._columns import Encoder, Table
from steadfit._detector.alarms import list_alarms
from steadfit._detector.cutoff import Cutoff
from steadfit._detector.features import Features
from steadfit._detector.known import read_known
from steadfit._detector.model import (
    DetectorModel,
    Settings,
    fit_model,
    has_values,
    require_two_rows,
)
from steadfit._estimator import Columns, FeatureEstimator, Fitted
from steadfit._input import check_features, check_number, check_option, check_share, frames
from steadfit._labels import match_rows
from steadfit._runtime import require_memory, single_threaded_blas
from steadfit._typing import Array

if TYPE_CHECKING:
    from typing_extensions import Self


def _may_hold_outliers(detector: RGDRDetector) -> bool:
    if detector.novelty:
        raise AttributeError(
            "fit_predict is not available with novelty=True, which says that the training rows "
            "hold no outliers. Call fit, and then predict on new rows."
        )
    return True


class RGDRDetector(OutlierMixin, FeatureEstimator):
    """An outlier detector for tables in any units, with holes and categories, that says why.

    By default the training rows may hold outliers. It picks a trusted majority of them, and a row's
    score adds five squared distances: from its nearest trusted rows, by their covariance, of its
    worst cell given the others, from the columns' medians, and from its nearest regular rows.

    With ``novelty=True`` every training row is normal. The score is the mean squared distance from
    the three nearest, in a metric that stresses what neighbouring rows agree on.

    The p-values are conformal, and `fdr` applies Benjamini and Hochberg's rule to them (Bates,
    Candès, Lei, Romano and Sesia, "Testing for outliers with conformal p-values", 2023).

    Parameters
    ----------
    contamination : "auto" or float, default="auto"
        The share of the training rows to flag, at most 0.5; fewer are flagged where scores tie.
        "auto" flags those that stand apart: about 1% of Gaussian rows, and never a separate group
        of more than a quarter. With ``novelty=True`` it is the rate of false alarms: 1% for "auto".
    novelty : bool, default=False
        Whether the training rows are clean, as in `sklearn.neighbors.LocalOutlierFactor`.
    n_components : "auto" or int, default="auto"
        The directions that get a variance of their own. "auto" keeps all if there are at most 64,
        and five rows for each. Otherwise it keeps those that stand above the noise. With
        ``novelty=True`` it matters only to rows with holes.
    n_neighbors : int, default=10
        How many trusted rows each row is compared with, and twice how many regular ones. With
        ``novelty=True``, how many neighbours of each training row shape the metric.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the samples of rows, which do not depend on their order. None behaves as 0.
    verbose : int, default=0
        1 shows a progress bar, 2 prints every step.

    Attributes
    ----------
    offset_ : float
        Rows whose `score_samples` is below it are outliers.
    contamination_ : float
        The share that is flagged, of the rows that set `offset_`. For "auto" those are a sample of
        at most 4,000 training rows.
    scale_ : ndarray of shape (n_encoded_features,)
        What each feature is divided by. A category has a feature for each level.
    components_ : ndarray of shape (n_components_, n_encoded_features)
        The principal axes of the trusted or clean rows, once divided by `scale_`.
    n_components_, n_neighbors_ : int
        The values used, which the rows may limit.
    ignored_columns_ : list
        The dates, text ids and free text, which have no part in a score.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X was a data frame whose names are all text.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import RGDRDetector
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [1, 100, 0.01]
    >>> detector = RGDRDetector(novelty=True).fit(X)
    >>> rows = np.array([[0.5, np.nan, 0.0], [0.5, 20.0, 0.2]])
    >>> detector.predict(rows).tolist()
    [1, -1]
    >>> detector.alarms(rows)[["row", "column_1", "observed_1"]].tolist()
    [(1, 2, 0.2)]
    """

    _model_type = DetectorModel

    n_features_in_ = Fitted("given_columns.count")
    feature_names_in_ = Fitted("given_columns.names")
    ignored_columns_ = Fitted("ignored_columns")
    offset_ = Fitted("cutoff.offset")
    contamination_ = Fitted("cutoff.flagged_share")
    scale_ = Fitted("scorer.scale")
    components_ = Fitted("scorer.gaussian.components")
    n_components_ = Fitted("scorer.gaussian.n_components")
    n_neighbors_ = Fitted("scorer.n_neighbors")

    def __init__(
        self,
        contamination: float | str = "auto",
        *,
        novelty: bool = False,
        n_components: int | str = "auto",
        n_neighbors: int = 10,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.contamination = contamination
        self.novelty = novelty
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

    def fit(self, X: Any, y: Any = None, *, known: Any = None, groups: Any = None) -> Self:
        """Learn what is usual.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Numbers, booleans and categories. NaN and null are missing.
        y : None
            Ignored.
        known : array, Series or dict, optional
            -1 for a row known to be an outlier, 1 for one known to be normal, and NaN elsewhere.
            A Series or a dict is matched with X's index, and may cover only the judged rows.
        groups : array of shape (n_samples,), optional
            With ``novelty=True``, each row's time, day or run. Neighbouring groups are held out
            together when the cutoff is set, which a drifting process needs.

        Returns
        -------
        self
        """
        self._fit(X, known, groups)
        return self

    @available_if(_may_hold_outliers)
    def fit_predict(self, X: Any, y: Any = None, *, known: Any = None) -> Array:
        """``fit(X).predict(X)``, which scores each row only once."""
        model, scores = self._fit(X, known, None)
        scores = self._scores(X, model) if scores is None else scores
        return np.where(_is_alarm(scores, model.cutoff, None), -1, 1)

    def predict(self, X: Any, *, fdr: float | None = None) -> Array:
        """Return +1 for each regular row and -1 for each outlier.

        With `fdr`, X is judged as one batch and `offset_` has no part: at most that share of its
        alarms is expected to be false.
        """
        model = self._model
        return np.where(_is_alarm(self._scores(X, model), model.cutoff, fdr), -1, 1)

    def decision_function(self, X: Any) -> Array:
        """``score_samples(X) - offset_``, which is negative for outliers."""
        model = self._model
        return -model.cutoff.offset - self._scores(X, model)

    def score_samples(self, X: Any) -> Array:
        """Minus each row's score: lower is more outlying. A row with no values is an outlier."""
        return -self._scores(X, self._model)

    def p_values(self, X: Any) -> Array:
        """For each row, the chance that a normal row scores at least as high.

        They are exact after `calibrate` on held-out rows. Before, they compare with held-out folds
        of the training rows, and outliers among those make them too large.
        """
        model = self._model
        return model.cutoff.p_values(self._scores(X, model))

    def explain(self, X: Any) -> Any:
        """Split each row's score among its columns.

        Returns
        -------
        parts : ndarray or data frame of X's shape and kind
            None is negative, and each row sums to ``-score_samples(X)``. A missing cell's is 0,
            unless its whole row is missing.
        """
        model = self._model
        rows = self._new_rows(X, model)
        require_memory(8.0 * rows.size, f"Explaining {len(rows):,} rows", "Pass fewer at a time.")
        parts = model.parts(rows, self._get_backend())
        return frames.like(X, parts) if model.features is None else _table(X, model).like(parts)

    def alarms(self, X: Any, *, fdr: float | None = None) -> Any:
        """List the rows that `predict` flags, worst first.

        Returns
        -------
        alarms : data frame of X's kind, or a structured array
            `row` is the label in X's index, or the position. `score` is minus `score_samples`.
            After `p_value` and a `reason` in words come `column_1`, `observed_1` and `expected_1`,
            and the same for up to two more columns. What is expected follows from the rest of the
            row, without the columns named.
        """
        model, backend = self._model, self._get_backend()
        rows = self._new_rows(X, model)
        scores = model.scores(rows, backend)
        is_alarm = _is_alarm(scores, model.cutoff, fdr)
        return list_alarms(model, _table(X, model), rows, scores, is_alarm, backend)

    def calibrate(self, X: Any = None, *, contamination: float | str | None = None) -> Self:
        """Move `offset_` without a refit. Scores stay as they are, and a later `fit` resets it.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features), optional
            Normal rows that were held out of the fit. They set the cutoff and the p-values from
            then on. By default, the rows that last did.
        contamination : "auto" or float, optional
            For normal rows, the rate of false alarms; "auto" is 1%. A rate c takes at least
            1 / c - 1 rows. By default, the detector's own `contamination`.

        Returns
        -------
        self
        """
        model = self._model
        rate = self.contamination if contamination is None else contamination
        check_share("contamination", rate, 0.5, also=("auto",))
        cutoff = model.cutoff
        if X is not None:
            rows = self._new_rows(X, model)
            require_two_rows(is_counted := has_values(rows))
            cutoff = Cutoff.of_clean_rows(model.scores(rows, self._get_backend())[is_counted])
        self._model = dataclasses.replace(model, cutoff=cutoff.at(rate))
        return self

    def _fit(self, X: Any, known: Any, groups: Any) -> tuple[DetectorModel, Any]:
        """Returns the model, and the scores of the training rows if its cutoff took them."""
        self._check_parameters()
        encoder = Encoder.of(_refuse_sparse(X), fill=False, skip=frames.is_frame(X))
        features = None if encoder.is_plain else Features.of(encoder, X)
        rows = _dense(check_features(features.transform(X) if features else X, self, min_rows=2))
        columns = Columns.of(X) if features is None else features.columns
        require_memory(
            sample_bytes(*rows.shape),
            f"RGDRDetector on {columns.count:,} columns",
            "Drop some of them.",
        )
        d = None if isinstance(self.n_components, str) else int(self.n_components)
        if d is not None and d > columns.count:
            raise ValueError(f"n_components={d} is more than X's n_features={columns.count}.")
        known, groups = read_known(known, X, len(rows)), self._read_groups(groups, X, len(rows))
        novelty, k, backend = bool(self.novelty), int(self.n_neighbors), self._get_backend()
        with single_threaded_blas, self._progress("row", len(rows)) as progress:
            settings = Settings(novelty, d, k, self.contamination, self._seed(), backend, progress)
            model, scores = fit_model(rows, columns, known, groups, settings)
        self._model = model = dataclasses.replace(model, features=features)
        return model, scores

    def _read_groups(self, groups: Any, X: Any, n_rows: int) -> Array | None:
        """Each row's group, as its rank among the groups."""
        if groups is None:
            return None
        if not self.novelty:
            raise ValueError("groups needs novelty=True. Otherwise, calibrate on a later group.")
        labels = np.asarray(match_rows(groups, "groups", X=X))
        if labels.shape != (n_rows,):
            raise ValueError(f"groups must hold one entry for each of X's {n_rows} rows.")
        try:
            distinct, codes = np.unique(labels, return_inverse=True)
        except TypeError as error:
            raise ValueError("groups must hold labels of one type, and no holes.") from error
        if len(distinct) < 2:
            raise ValueError("groups must hold at least two groups, so that one can be held out.")
        return codes

    def _scores(self, X: Any, model: DetectorModel) -> Array:
        return model.scores(self._new_rows(X, model), self._get_backend())

    def _new_rows(self, X: Any, model: DetectorModel) -> Array:
        if model.features is not None:
            return model.features.transform(_refuse_sparse(X))
        if type(X) is np.ndarray:  # a served row, whose time is mostly such checks
            return self._check_new_rows(X, model)
        return _dense(self._check_new_rows(_refuse_sparse(X), model))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_share("contamination", self.contamination, 0.5, also=("auto",))
        check_option("novelty", self.novelty, True, False)
        check_number("n_components", self.n_components, 1, integer=True, also=("auto",))
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)


def _is_alarm(scores: Array, cutoff: Cutoff, fdr: float | None) -> Array:
    if fdr is None:
        return scores > -cutoff.offset
    check_share("fdr", fdr, also=(None,))
    return false_discovery_control(cutoff.p_values(scores)).reshape(-1) <= fdr * (1 + 1e-12)


def _table(X: Any, model: DetectorModel) -> Table:
    return Table.of(X) if model.features is None else model.features.encoder.header.align(X)


def _refuse_sparse(X: Any) -> Any:
    if sp.issparse(X):
        raise TypeError(
            "X is sparse, and RGDRDetector needs a dense table. Pass X.toarray(), or use "
            "RobustPCA(cellwise=False).outlier_map, which keeps X sparse."
        )
    return X


def _dense(rows: Any) -> Array:
    """A large pandas frame of sparse columns arrives as CSR."""
    if not sp.issparse(rows):
        return rows
    size = 8.0 * rows.shape[0] * rows.shape[1]
    require_memory(size, f"RGDRDetector on a sparse frame of shape {rows.shape}", "Pass less.")
    return rows.toarray()
