"""The records that every fitted model has, and the attributes that estimators put on top."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from steadfit._estimator.records import Axes, Record
from steadfit._input import frames
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Columns(Record, kind="columns"):
    """The features that a model was fitted on. `names` is None unless all of them were text."""

    count: Annotated[int, Axes("features")]
    names: Annotated[Array | None, Axes("features", holds="anything")] = None

    @classmethod
    def of(cls, X: Any) -> Columns:
        """Describe X as the user passed it, by scikit-learn's rules."""
        if type(X) is np.ndarray and X.ndim == 2:  # which has no names to look for
            return cls(X.shape[1])
        probe, X = BaseEstimator(), frames.spread_vectors(frames.unwrapped(X))
        validate_data(probe, X, skip_check_array=True)
        # Older versions of scikit-learn do not see the names in newer ones of Polars.
        names = getattr(probe, "feature_names_in_", frames.feature_names(X))
        return cls(probe.n_features_in_, None if names is None else np.array(names, object))

    def are_named(self, names: list[Any]) -> bool:
        """Whether a frame with these column names plainly has the same columns."""
        if self.names is not None:
            return names == self.name_list
        return len(names) == self.count and set(map(type, names)) == {int}

    @functools.cached_property
    def name_list(self) -> list[str] | None:
        return None if self.names is None else list(self.names)


@dataclass(frozen=True, eq=False)
class Convergence(Record, kind="convergence"):
    """How a solver ended. `history` is its objective at the start and after each iteration."""

    history: Annotated[Array, Axes("iterates")]
    n_iter: int
    converged: bool
    backend: str

    @classmethod
    def of(cls, history: Any, converged: bool, backend: str) -> Convergence:
        return cls(np.array(history, np.float64), len(history) - 1, bool(converged), backend)


class Fitted:
    """A fitted attribute, which stands for the field or property of the model at a dotted path.

    It is absent where the path leads nowhere or to None.
    """

    def __init__(self, path: str) -> None:
        self._path = path.split(".")

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        value = estimator._model
        for step in self._path:
            value = getattr(value, step, None)
        if value is None:
            raise AttributeError(
                f"This {type(estimator).__name__} has no attribute {self._name!r}: "
                "its kind of model does not have one."
            )
        return value

    def __set__(self, estimator: Any, value: Any) -> None:
        # Without this the value would be stored, shown, and never used.
        raise AttributeError(f"{self._name} is read-only: it is a result of fit.")
