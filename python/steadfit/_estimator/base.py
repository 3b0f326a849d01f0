"""The bases of the estimators. An estimator is its parameters and one frozen model."""

from __future__ import annotations

import inspect
import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from steadfit._backend import Backend, get_backend
from steadfit._estimator.fitted import Fitted
from steadfit._estimator.records import FORMAT_VERSION, from_plain, to_plain
from steadfit._input import (
    CSR_TYPES,
    FLOATS,
    check_features,
    check_number,
    check_option,
    frames,
    with_float64_entries,
)
from steadfit._runtime import Progress
from steadfit._version import __version__

_DEFAULT_SEED = int(check_random_state(0).randint(2**31 - 1))


class _NoModelYet:
    """Answers for `_model` until a fit sets one, and so costs a fitted estimator nothing."""

    def __get__(self, estimator: Any, owner: type) -> Any:
        raise NotFittedError(
            f"This {owner.__name__} instance is not fitted yet. Call 'fit' with appropriate "
            "arguments before using this estimator."
        )


class Estimator(BaseEstimator):
    """Holds the model, a `Record` of the type `_model_type`.

    `fit` assigns `_model` last, so an error or Ctrl-C leaves the earlier one whole. Any other
    method reads `_model` once, so a refit in another thread cannot mix two.
    """

    _model: Any = _NoModelYet()
    _model_type: ClassVar[Any]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _check_parameters(self) -> None:
        """Raise ValueError for the first parameter that is not valid."""

    def __getstate__(self) -> dict[str, Any]:
        """The model as plain data, so that a pickle names none of its classes."""
        state = to_plain(dict(super().__getstate__()))
        return state | {"_steadfit_version": __version__, "_steadfit_format": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = self._default_parameters() | state  # an older pickle lacks the newer parameters
        written_by, version = state.pop("_steadfit_version", None), state.pop("_steadfit_format", 0)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored by steadfit {written_by}, which is newer "
                f"than this one ({__version__}). Upgrade steadfit."
            )
        if version < FORMAT_VERSION:
            from steadfit._storage import upgrade_pickle

            state = upgrade_pickle(type(self), state)
        super().__setstate__(from_plain(state))

    @classmethod
    def _default_parameters(cls) -> dict[str, Any]:
        """With those of the bases, which a user's subclass may not list."""
        return {
            name: parameter.default
            for base in reversed(cls.__mro__)
            if issubclass(base, Estimator)
            for name, parameter in inspect.signature(base.__init__).parameters.items()
            if parameter.default is not parameter.empty
        }


class FeatureEstimator(Estimator):
    """An estimator that runs the kernels on X. Its model's first field is `columns`."""

    n_threads: int | None
    backend: str
    random_state: Any
    verbose: int

    n_features_in_ = Fitted("columns.count")
    feature_names_in_ = Fitted("columns.names")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_parameters(self) -> None:
        check_number("n_threads", self.n_threads, 1, integer=True, also=(None, -1))
        check_option("backend", self.backend, "auto", "native", "numpy")
        check_number("verbose", self.verbose, 0, integer=True, also=(False, True))
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            check_number("random_state", self.random_state, 0, integer=True, also=(None,))

    def _get_backend(self) -> Backend:
        return get_backend(self.backend, self.n_threads)

    def _seed(self) -> int:
        """None stands for 0, so that a fit is repeatable unless the user asks otherwise."""
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31 - 1))
        if self.random_state is None:
            return _DEFAULT_SEED
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _progress(self, unit: str = "iteration", total: int | None = None) -> Progress:
        return Progress(type(self).__name__, self.verbose, unit, total)

    def _check_new_rows(self, X: Any, model: Any) -> Any:
        """Check X against the fit, and return an array or a CSR matrix or array, as floats.

        NaN is left to the kernel, which meets it at no cost. What is plainly in order skips
        scikit-learn's checks, which take many times as long as a row's prediction.
        """
        columns = model.columns
        if type(X) is np.ndarray:
            if columns.names is None and X.dtype in FLOATS and _has_rows_of(X, columns.count):
                return X
        elif type(X) in CSR_TYPES:
            if (
                columns.names is None
                and X.dtype.kind in "fiub"
                and _has_rows_of(X, columns.count)
                and self._get_backend().is_canonical_csr(X)
            ):
                return with_float64_entries(X)
        elif frames.is_frame(X):
            if not columns.are_named(frames.column_names(X) or []):
                self._compare_columns(X, model)  # a wrong column is best reported by its name
            values = frames.to_features(X)
            is_ready = type(values) is np.ndarray and len(values)
            return values if is_ready else check_features(values, self)
        checked = check_features(X, self)
        self._compare_columns(checked, model)
        return checked

    def _compare_columns(self, X: Any, model: Any) -> None:
        """Raise or warn as scikit-learn does. A twin holds `model`: a refit may replace ours."""
        twin = type(self)(**self.get_params(deep=False))
        twin._model = model
        X = frames.spread_vectors(frames.unwrapped(X))
        validate_data(twin, X, reset=False, skip_check_array=True)
        names, fitted_names = frames.feature_names(X), model.columns.name_list
        if names and fitted_names and names != fitted_names:  # a frame that it does not know
            raise ValueError(
                "X must have the columns that were passed during fit, and they must be in the "
                "same order. Select them with feature_names_in_."
            )


def _has_rows_of(X: Any, n_columns: int) -> bool:
    shape = X.shape
    return len(shape) == 2 and shape[0] > 0 and shape[1] == n_columns


class IterativeEstimator(FeatureEstimator):
    """An estimator with a solver. Its model has the field `convergence`."""

    max_iter: int
    tol: float

    objective_history_ = Fitted("convergence.history")
    n_iter_ = Fitted("convergence.n_iter")
    converged_ = Fitted("convergence.converged")
    backend_ = Fitted("convergence.backend")

    def _check_parameters(self) -> None:
        check_number("max_iter", self.max_iter, 1, integer=True)
        check_number("tol", self.tol, 0)
        super()._check_parameters()

    def _finish_fit(self, model: Any) -> None:
        """Say how the solver ended, and adopt the model. The last call in `fit`."""
        ending, name = model.convergence, type(self).__name__
        if self.verbose:
            outcome = "converged" if ending.converged else "stopped"
            print(
                f"[{name}] {outcome} after {ending.n_iter} iterations, "
                f"on the {ending.backend} backend",
                flush=True,
            )
        if not ending.converged:
            cause = (
                f" in max_iter={self.max_iter} iterations. Raise max_iter or tol."
                if ending.n_iter >= self.max_iter
                else f": it stopped after {ending.n_iter} iterations, short of tol={self.tol}. "
                "Rounding hides smaller gains where a column's offset dwarfs its spread: centre "
                "such columns, or raise tol or max_iter."
            )
            warnings.warn(f"{name} did not converge{cause}", ConvergenceWarning, stacklevel=3)
        self._model = model
