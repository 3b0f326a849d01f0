"""What the estimators share: parameter checks, feature checks and all-or-nothing fitting."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from steadfit._backend import Kernels, get_kernels
from steadfit._validation.features import FLOATS, check_features
from steadfit._validation.parameters import check_number, check_option


class Estimator(BaseEstimator):
    """Base of every steadfit estimator."""

    max_iter: int
    tol: float
    n_threads: int | None
    backend: str
    random_state: Any
    verbose: int
    n_features_in_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_parameters(self) -> None:
        check_number("max_iter", self.max_iter, 1, integer=True)
        check_number("tol", self.tol, 0)
        check_number("n_threads", self.n_threads, 1, integer=True, also=(None, -1))
        check_option("backend", self.backend, "auto", "native", "numpy")
        check_number("verbose", self.verbose, 0, integer=True, also=(False, True))
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            check_number("random_state", self.random_state, 0, integer=True, also=(None,))

    def _kernels(self) -> Kernels:
        return get_kernels(self.backend, self.n_threads)

    def _seed(self) -> int:
        """None stands for 0, so that a fit is repeatable unless the user asks otherwise."""
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31 - 1))
        state = check_random_state(0 if self.random_state is None else self.random_state)
        return int(state.randint(2**31 - 1))

    @staticmethod
    def _describe_features(X: Any) -> dict[str, Any]:
        """`n_features_in_` and `feature_names_in_`, without touching a fitted estimator."""
        probe = BaseEstimator()
        validate_data(probe, X, skip_check_array=True)
        return vars(probe)

    def _progress(self, quantity: str) -> Callable[[int, float], None] | None:
        """A callback that prints an iteration's objective, if `verbose` asks for that."""
        began = time.monotonic()
        due = began

        def report(iteration: int, value: float) -> None:
            nonlocal due
            now = time.monotonic()
            if self.verbose > 1 or now >= due:
                due = now + 1
                self._say(f"iteration {iteration}: {quantity} = {value:.8g} ({now - began:.1f} s)")

        return report if self.verbose else None

    def _say(self, message: str) -> None:
        if self.verbose:
            print(f"[{type(self).__name__}] {message}", flush=True)

    def _finish_fit(self, fitted: dict[str, Any]) -> None:
        """Called last in a fit, so that an error or Ctrl-C leaves the previous model whole."""
        outcome = "converged" if fitted["converged_"] else "stopped"
        self._say(
            f"{outcome} after {fitted['n_iter_']} iterations, on the {fitted['backend_']} backend"
        )
        if not fitted["converged_"]:
            warnings.warn(
                f"{type(self).__name__} did not converge in max_iter={self.max_iter} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | fitted

    def _check_new_rows(self, X: Any) -> Any:
        """Check X against the fit. NaN is left to the kernel, which meets it at no cost."""
        state = self.__dict__
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == state.get("n_features_in_")
            and X.dtype in FLOATS
            and len(X)
            and "feature_names_in_" not in state
        ):
            return X
        check_is_fitted(self)
        if hasattr(X, "columns"):  # a wrong column is best reported by its name
            validate_data(self, X, reset=False, skip_check_array=True)
            return check_features(X, self)
        checked = check_features(X, self)
        validate_data(self, checked, reset=False, skip_check_array=True)
        return checked
