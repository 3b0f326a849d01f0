"""Cross-validation for targets that are label distributions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, check_cv
from sklearn.utils import _safe_indexing, check_random_state, check_scalar, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed

from steadfit._input import take_rows
from steadfit._labels import (
    EMPTY,
    Targets,
    VoteDistributions,
    as_list,
    classes_of,
    match_rows,
    positions,
    predicted_shares,
    predicts_shares,
    read_targets,
    require_same_rows,
)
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
    Given `groups`, each group stays in one fold, and the folds are as even as that allows.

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

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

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
            Only its length and its ids are used.
        y : array-like of shape (n_samples, n_labels) or (n_samples,)
            Distributions, `Votes` or labels. Required.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are never parted.

        Returns
        -------
        iterator of (ndarray, ndarray)
            The sorted training and test rows of each fold.
        """
        targets = read_targets(y)
        require_same_rows(y, "y", X=X)
        require_same_rows(groups, "groups", X=X, y=y)
        top = targets.top
        if targets.n_votes is not None:  # rows with no votes are shared out like a label
            top = np.where(targets.n_votes > 0, top, -1)
        n = len(top)
        if _n_rows(X) not in (None, n):
            raise ValueError(f"X has {_n_rows(X)} rows but y has {n}.")
        if n < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} is more than the {n} rows; lower it.")
        if groups is not None:
            return self._split_groups(top, groups)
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

    def _split_groups(self, top: Array, groups: Any) -> Iterator[tuple[Array, Array]]:
        n_groups = len(set(np.ravel(groups).tolist()))
        if n_groups < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {n_groups} groups; lower it."
            )
        # scikit-learn objects to a label with fewer rows than folds, so those join the commonest.
        _, codes, counts = np.unique(top, return_inverse=True, return_counts=True)
        strata = np.where(counts[codes] < self.n_splits, counts.argmax(), codes)
        splitter = StratifiedGroupKFold(
            self.n_splits, shuffle=self.shuffle, random_state=self.random_state
        )
        return splitter.split(strata, strata, groups)


def _fit_and_predict(
    estimator: Any, X: Any, y: Any, train: Array, test: Array, params: Mapping[str, Any]
) -> tuple[Array, list[Any] | None]:
    """The test rows' shares, and their labels unless the estimator is a regressor."""
    X_train, X_test = take_rows(X, train), take_rows(X, test)
    if get_tags(estimator).input_tags.pairwise:
        X_train, X_test = (_safe_indexing(part, train, axis=1) for part in (X_train, X_test))
    params = {
        name: take_rows(value, train) if _n_rows(value) == _n_rows(y) else value
        for name, value in params.items()
    }
    estimator.fit(X_train, take_rows(y, train), **params)
    if predicts_shares(estimator):
        return predicted_shares(estimator, X_test), None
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
    estimator : classifier or regressor
        An estimator or Pipeline with ``predict_proba``, or a regressor, such as extra trees, which
        is fitted to the n x m distributions. Each fold fits a clone.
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
        Under metadata routing they go to whichever of the estimator and `cv` asks for them.

    Returns
    -------
    ndarray of shape (n_samples, n_labels)
        The rows follow X, and the columns those of `y` or its sorted labels. A label that is
        missing from a training fold has probability 0 in that fold's test rows.
    """
    is_regressor = predicts_shares(estimator)
    if not (is_regressor or hasattr(estimator, "predict_proba")):
        raise TypeError(
            f"estimator must have predict_proba, or be a regressor; {type(estimator).__name__} is "
            "neither."
        )
    y = match_rows(y, "y", X=X)
    targets, rows = read_targets(y), np.arange(_n_rows(X) or 0)
    if len(rows) != len(targets):
        raise ValueError(f"X has {len(rows)} rows but y has {len(targets)}.")
    if cv is None or isinstance(cv, Integral):
        cv = DistributionKFold(5 if cv is None else int(cv))
    cv = check_cv(cv)
    split_params, fit_params = (
        {name: match_rows(value, name, X=X, y=y) for name, value in arguments.items()}
        for arguments in _route(estimator, cv, groups, params or {})
    )
    if is_regressor:
        y = targets.distributions
    elif isinstance(y, VoteDistributions):  # a tuple of three, which cannot be split by rows
        y = y.to_frame().reset_index(drop=True)
    X, y = indexable(X, y)
    folds = [(rows[a], rows[b]) for a, b in cv.split(X, targets.top, **split_params)]
    if not folds or not np.array_equal(np.sort(np.concatenate([b for _, b in folds])), rows):
        raise ValueError("cv must put each row in exactly one test fold, as KFold does.")
    if is_regressor and targets.n_votes is not None:  # it cannot tell which rows have no votes
        folds = [(train[targets.n_votes[train] > 0], test) for train, test in folds]
    results = Parallel(n_jobs=n_jobs)(
        delayed(_fit_and_predict)(clone(estimator), X, y, train, test, fit_params)
        for train, test in folds
    )
    H = np.zeros((len(targets), len(targets.classes)))
    for (_, test), (predicted, classes) in zip(folds, results, strict=True):
        H[np.ix_(test, _columns_of(classes, targets))] = predicted
    return H


def _route(estimator: Any, cv: Any, groups: Any, params: Mapping[str, Any]) -> tuple[Any, Any]:
    """The arguments for the splitter, and those for `fit`."""
    if not get_config()["enable_metadata_routing"]:
        return {"groups": groups}, params
    router = MetadataRouter(owner="cross_val_predict_proba")
    router.add(cv=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    router.add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    routed = process_routing(
        router, "fit", **params, **({} if groups is None else {"groups": groups})
    )
    return routed.cv.split, routed.estimator.fit


def _columns_of(classes: list[Any] | None, targets: Targets) -> Array:
    """The column of y that each of a fold's classes is."""
    numbers = np.arange(len(targets.classes))
    if classes is None:
        return numbers
    columns = positions(classes, as_list(targets.classes))
    if EMPTY not in columns:
        return columns
    if classes == numbers.tolist() and not targets.is_plain:  # it has dropped their names
        return numbers
    raise ValueError(f"The estimator's classes_, {classes}, include labels that y lacks.")
