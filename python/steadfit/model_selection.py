"""Cross-validation for targets that are label distributions."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import _safe_indexing, check_random_state, check_scalar, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed

from steadfit._input import take_rows
from steadfit._labels import VoteDistributions, classes_of, read_targets, warn_if_rows_are_shuffled
from steadfit._typing import Array

__all__ = ["DistributionKFold", "cross_val_predict_proba"]


def _n_rows(values: Any) -> int | None:
    if hasattr(values, "shape"):
        return values.shape[0] if values.shape else None
    return len(values) if isinstance(values, list | tuple) else None


class DistributionKFold(BaseCrossValidator):
    """K folds, stratified on the top label of each distribution, or on ordinary labels.

    The sizes of the folds differ by at most one row, and so do each label's counts in them. A
    label may be top in fewer rows than there are folds, or in none. Ties go to the first label.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds, from 2 to the number of rows.
    shuffle : bool, default=False
        Whether to shuffle the rows first. If not, each fold gets a consecutive run of each
        label's rows, as in scikit-learn's ``StratifiedKFold``.
    random_state : int or RandomState, default=None
        The seed for ``shuffle=True``. An int gives the same folds on every call.
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None
    ) -> None:
        check_scalar(n_splits, "n_splits", Integral, min_val=2)
        check_scalar(shuffle, "shuffle", (bool, np.bool_))
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect unless shuffle=True; set both or neither.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. The arguments are ignored."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Divide the rows into folds.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Only its length is used.
        y : array-like of shape (n_samples, n_labels) or (n_samples,)
            Distributions, `Votes` or labels. Required.
        groups : None
            Ignored, with a warning.

        Returns
        -------
        iterator of (ndarray, ndarray)
            The sorted training and test rows of each fold.
        """
        if groups is not None:
            warnings.warn("DistributionKFold ignores groups; use GroupKFold.", stacklevel=2)
        targets = read_targets(y)
        top = targets.top
        if targets.n_votes is not None:  # rows with no votes are shared out like a label
            top = np.where(targets.n_votes > 0, top, -1)
        n = len(top)
        if _n_rows(X) not in (None, n):
            raise ValueError(f"X has {_n_rows(X)} rows but y has {n}.")
        if n < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} is more than the {n} rows; lower it.")
        rows = (
            check_random_state(self.random_state).permutation(n) if self.shuffle else np.arange(n)
        )
        # Rank labels by their first row, so that the folds do not depend on how they are named.
        _, first, codes = np.unique(top[rows], return_index=True, return_inverse=True)
        by_label = np.argsort(first[codes], kind="stable")
        # Dealing the rows out like cards balances both sizes and labels; sorting makes the runs.
        dealt = np.arange(n) % self.n_splits
        fold = np.empty(n, dtype=np.intp)
        fold[rows[by_label]] = dealt[np.lexsort((dealt, first[codes][by_label]))]
        return (
            (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(self.n_splits)
        )


def _fit_and_predict(
    estimator: Any, X: Any, y: Any, train: Array, test: Array, params: Mapping[str, Any]
) -> tuple[Array, list[Any]]:
    X_train, X_test = take_rows(X, train), take_rows(X, test)
    if get_tags(estimator).input_tags.pairwise:
        X_train, X_test = (_safe_indexing(part, train, axis=1) for part in (X_train, X_test))
    params = {
        name: take_rows(value, train) if _n_rows(value) == _n_rows(y) else value
        for name, value in params.items()
    }
    estimator.fit(X_train, take_rows(y, train), **params)
    return np.asarray(estimator.predict_proba(X_test)), classes_of(estimator)


def cross_val_predict_proba(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = 5,
    n_jobs: int | None = None,
    params: Mapping[str, Any] | None = None,
) -> Array:
    """Predict each row's distribution with a model that was not trained on that row.

    Use this in place of scikit-learn's ``cross_val_predict(method="predict_proba")``, which
    label-encodes the columns of an n x m target.

    Parameters
    ----------
    estimator : classifier
        An estimator or Pipeline with ``predict_proba``. Each fold fits a clone.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples, n_labels) or (n_samples,)
        Distributions, `Votes` or labels.
    groups : array-like of shape (n_samples,), default=None
        The group of each row, for a splitter such as ``GroupKFold``.
    cv : int, splitter or iterable of (train, test), default=5
        An int means `DistributionKFold`. A splitter is given the top labels, so stratified ones
        work. Each row must be in exactly one test fold.
    n_jobs : int, default=None
        Number of folds to fit at once; -1 uses every core.
    params : dict, default=None
        Arguments for ``fit``. Those with one entry a row, such as ``sample_weight``, are split.

    Returns
    -------
    ndarray of shape (n_samples, n_labels)
        The columns follow those of `y`, or its sorted labels. A label that is missing from a
        training fold has probability 0 in that fold's test rows.
    """
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(f"estimator must have predict_proba; {type(estimator).__name__} has none.")
    targets = read_targets(y)
    warn_if_rows_are_shuffled(X, y)
    if isinstance(y, VoteDistributions):  # a tuple of three, which cannot be split by rows
        y = y.to_frame()
    X, y, groups = indexable(X, y, groups)
    if cv is None or isinstance(cv, Integral):
        cv = DistributionKFold(5 if cv is None else int(cv))
    rows = np.arange(len(targets))
    folds = [(rows[a], rows[b]) for a, b in check_cv(cv).split(X, targets.top, groups)]
    if not folds or not np.array_equal(np.sort(np.concatenate([b for _, b in folds])), rows):
        raise ValueError("cv must put each row in exactly one test fold, as KFold does.")
    results = Parallel(n_jobs=n_jobs)(
        delayed(_fit_and_predict)(clone(estimator), X, y, train, test, params or {})
        for train, test in folds
    )
    H = np.zeros((len(targets), len(targets.classes)))
    for (_, test), (predicted, classes) in zip(folds, results, strict=True):
        columns = targets.columns_among(classes)
        is_known = columns < len(classes)
        if is_known.sum() < len(classes):
            raise ValueError(f"The estimator's classes_, {classes}, include labels that y lacks.")
        H[np.ix_(test, is_known)] = predicted[:, columns[is_known]]
    return H
