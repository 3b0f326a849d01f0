"""Which attributes a saved estimator holds, and the checks that they belong together."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from steadfit._estimator import Estimator as Estimator
from steadfit._ldl.cv import LDL4CCV
from steadfit._ldl.estimator import LDL4C
from steadfit._storage.codec import encode

_CLASSES = {"LDL4C": LDL4C, "LDL4CCV": LDL4CCV}

# A string is an array's shape, a letter a dimension; a type is that of a single value.
_COMMON = {
    "n_features_in_": int,
    "objective_history_": "h",
    "n_iter_": int,
    "converged_": bool,
    "backend_": str,
}
_FIELDS: dict[type, dict[str, Any]] = {
    LDL4C: {"classes_": "m", "intercept_": "m"}
    | dict.fromkeys(("alpha_", "margin_", "margin_weight_", "temperature_"), float),
    LDL4CCV: {
        "classes_": "m",
        "estimators_": list,
        "estimator_weights_": "k",
        "temperature_": float,
        "best_params_": dict,
        "best_score_": float,
        "cv_results_": dict,
    },
}
# Each group is there whole or not at all.
_GROUPS: tuple[dict[str, Any], ...] = (
    {"feature_names_in_": "p"},
    {"coef_": "mp"},
    {
        "dual_coef_": "ml",
        "landmarks_": "lp",
        "feature_factors_": "p",
        "kernel_": str,
        "gamma_": float,
    },
    {"embedding_": "nd", "sample_weights_": "n", "graph_": "nn", "edge_weights_": "nn"},
)
_NAMES = ("classes_", "feature_names_in_")


def describe(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "to_local"):
        estimator = estimator.to_local()
    if type(estimator) not in _FIELDS:
        raise TypeError(
            f"save takes a fitted {', '.join(_CLASSES)} and then a path; "
            f"got a {type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    state = vars(estimator)
    fitted = {name: state[name] for name in _fields(type(estimator), state)}
    if "estimators_" in fitted:
        fitted["estimators_"] = [describe(member) for member in fitted["estimators_"]]
    parameters = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            encode(value, {}, describe)
            parameters[name] = value
        except TypeError:
            warnings.warn(
                f"{name} is a {type(value).__name__}, which cannot be saved. The loaded model "
                f"gives the same results, but has the default {name}.",
                stacklevel=3,
            )
    output = state.get("_sklearn_output_config", {}).get("transform")
    return {
        "class": type(estimator).__name__,
        "parameters": parameters,
        "fitted": fitted,
        "output": output,
    }


def restore(description: dict[str, Any], allowed: tuple[str, ...] = tuple(_CLASSES)) -> Any:
    if description["class"] not in allowed:
        raise ValueError(f"it holds a {description['class']!r}, not one of {', '.join(allowed)}")
    cls = _CLASSES[description["class"]]
    estimator, fitted = cls(**description["parameters"]), description["fitted"]
    fields = _fields(cls, fitted)
    if fields.keys() != fitted.keys():
        raise ValueError(
            f"{', '.join(sorted(fields.keys() ^ fitted.keys()))} missing or unexpected"
        )
    sizes = {"p": fitted["n_features_in_"]}
    for name, expected in fields.items():
        _check_field(name, fitted[name], expected, sizes)
    if cls is LDL4C and ("coef_" in fitted) == (fitted.get("kernel_") in ("rbf", "laplacian")):
        raise ValueError("it has neither a linear model nor a known kernel")
    if cls is LDL4CCV:
        members = [restore(member, allowed=("LDL4C",)) for member in fitted["estimators_"]]
        if [(len(member.classes_), member.n_features_in_) for member in members] != [
            (sizes["m"], sizes["p"])
        ] * sizes["k"]:
            raise ValueError("its estimators_ do not match it")
        fitted["estimators_"] = members
    if estimator.backend not in ("auto", "native", "numpy") or not isinstance(
        estimator.n_threads, int | None
    ):
        raise ValueError("its backend or n_threads is invalid")
    vars(estimator).update(fitted)
    if description["output"] is not None:
        estimator.set_output(transform=description["output"])
    return estimator


def _fields(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    fields = _COMMON | _FIELDS[cls]
    for group in _GROUPS:
        if group.keys() & state.keys():
            fields |= group
    return fields


def _check_field(name: str, value: Any, expected: Any, sizes: dict[str, int]) -> None:
    if not isinstance(expected, str):
        if not isinstance(value, expected):
            raise ValueError(f"{name} is not a {expected.__name__}")
        return
    shape = getattr(value, "shape", ())
    if len(shape) != len(expected) or any(
        size == 0 or sizes.setdefault(axis, size) != size
        for axis, size in zip(expected, shape, strict=True)
    ):
        raise ValueError(f"{name} has the shape {shape}, which does not match the rest")
    if name not in _NAMES and not (
        value.dtype.kind == "f" and np.isfinite(value.data if sp.issparse(value) else value).all()
    ):
        raise ValueError(f"{name} does not hold finite numbers")
