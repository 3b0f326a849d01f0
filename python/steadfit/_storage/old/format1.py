"""Format 1 listed an estimator's fitted attributes. These are the records of format 2 for them."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from steadfit._estimator import KIND_KEY

Plain = dict[str, Any]


def as_format_2(cls: type, fitted: Plain) -> Plain:
    models = {"LDL4C": _classifier, "LDL4CCV": _ensemble, "RGDR": _subspace}
    for base in cls.__mro__:
        if base.__name__ in models:
            return models[base.__name__](fitted)
    raise ValueError(f"format 1 has no {cls.__name__}")


def _record(kind: str, fitted: Plain, same_names: str, **fields: Any) -> Plain:
    """Each field in `same_names` is the attribute with that name and a trailing underscore."""
    return {KIND_KEY: kind, **{name: fitted[f"{name}_"] for name in same_names.split()}, **fields}


def _columns(fitted: Plain) -> Plain:
    count, names = fitted["n_features_in_"], fitted.get("feature_names_in_")
    return _record("columns", fitted, "", count=count, names=names)


def _convergence(fitted: Plain) -> Plain:
    history = fitted["objective_history_"]
    return _record("convergence", fitted, "n_iter converged backend", history=history)


def _classifier(fitted: Plain) -> Plain:
    return _record(
        "ldl4c",
        fitted,
        "classes alpha margin margin_weight temperature",
        columns=_columns(fitted),
        predictor=_predictor(fitted),
        convergence=_convergence(fitted),
    )


def _predictor(fitted: Plain) -> Plain:
    if "coef_" in fitted:
        return _record("linear", fitted, "coef intercept")
    points, factors = fitted["landmarks_"], fitted["feature_factors_"]
    return _record(
        "kernel expansion",
        fitted,
        "gamma dual_coef intercept",
        landmarks=_record("landmarks", fitted, "", points=points, factors=factors),
        similarity=fitted["kernel_"],
    )


def _ensemble(fitted: Plain) -> Plain:
    return _record(
        "ldl4c ensemble",
        fitted,
        "classes temperature best_params best_score cv_results",
        columns=_columns(fitted),
        members=list(map(_member, fitted["estimators_"])),
        weights=fitted["estimator_weights_"],
    )


def _member(estimator: Any) -> Plain:
    """From an estimator that is already open."""
    if type(estimator).__name__ != "LDL4C":
        raise ValueError(f"its estimators_ hold a {type(estimator).__name__}, not one of LDL4C")
    parameters = {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in ("n_threads", "backend", "verbose")
        and (name != "random_state" or isinstance(value, Integral))
    }
    return {KIND_KEY: "ldl4c member", "parameters": parameters, "model": estimator._model}


def _subspace(fitted: Plain) -> Plain:
    outliers = _record(
        "outlier model",
        fitted,
        "location orthogonal_cutoff score_cutoff",
        variance=fitted["explained_variance_"],
        variance_ratio=fitted["explained_variance_ratio_"],
    )
    graph_scales = _record(
        "graph scales",
        fitted,
        "residual_scale graph_scale rejection_distance graph_weight sigma n_neighbors "
        "max_neighbors",
        ridge=fitted["sigma_"] / (fitted["graph_weight_"] or 1),
    )
    graph = None
    if "embedding_" in fitted:  # a fit on a cluster left it there
        graph = _record("graph", fitted, "embedding edge_weights", shares=fitted["graph_"])
    return _record(
        "robust subspace",
        fitted,
        "",
        columns=_columns(fitted),
        projection=_record("projection", fitted, "mean components"),
        outliers=outliers,
        convergence=_convergence(fitted),
        graph_scales=graph_scales,
        sample_weights=fitted.get("sample_weights_"),
        graph=graph,
    )
