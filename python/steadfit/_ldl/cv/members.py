"""LDL4CCV's `estimators_`, which shows the members of its model as fitted LDL4C estimators."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from steadfit._estimator import Fitted
from steadfit._ldl.estimator import LDL4C
from steadfit._softmax import FeatureOptions

# These say how to compute, and not what; a member takes them from its ensemble.
RUN_TIME_PARAMETERS = ("n_threads", "backend", "verbose")


class MemberEstimators(Fitted):
    def __init__(self) -> None:
        super().__init__("members")

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        estimators = []
        for member in estimator._model.members:
            one = LDL4C(n_threads=estimator.n_threads, backend=estimator.backend)
            one.set_params(**member.parameters | {"calibrate": False})  # only their blend has heads
            one._model = member.model
            estimators.append(one)
        return estimators


def changed_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Those of `parameters` that would make an `LDL4C` fit another model, as plain data."""
    defaults = LDL4C._default_parameters()
    return {
        name: dict(value) if isinstance(value, Mapping) else value
        for name, value in parameters.items()
        if name in defaults
        and name not in RUN_TIME_PARAMETERS
        and value != defaults[name]
        and (name != "random_state" or isinstance(value, Integral))
    }


def essential_parameters(parameters: dict[str, Any], n_rows: int) -> dict[str, Any]:
    """Without those that leave the minimiser as it is, which the user stays free to add."""
    spare = {"max_iter", "tol"}
    usual_landmarks = FeatureOptions().n_landmarks
    every_row_is_a_landmark = n_rows <= min(usual_landmarks, parameters.get("n_landmarks", n_rows))
    if parameters["kernel"] == "linear" or every_row_is_a_landmark:
        spare |= {"n_landmarks", "random_state"}
    elif parameters.get("random_state") == 0:  # which None stands for
        spare.add("random_state")
    return {name: value for name, value in parameters.items() if name not in spare}
