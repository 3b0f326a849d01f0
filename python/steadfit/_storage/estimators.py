"""An estimator as plain data, and back: its class, its parameters and its model."""

from __future__ import annotations

import warnings
from typing import Any

from sklearn.utils.validation import check_is_fitted

from steadfit._estimator import FORMAT_VERSION, Estimator, check_record, from_plain, to_plain
from steadfit._storage.codec import decode, encode
from steadfit._storage.old import upgrade_description
from steadfit._typing import Array

USE_SKOPS = (
    "To keep a Pipeline or another library's estimator without pickle, use skops: "
    "skops.io.dump(pipeline, path), and later "
    "skops.io.load(path, trusted=steadfit.trusted_types())."
)


def savable_classes() -> dict[str, Any]:
    """Every public estimator, by name."""
    import steadfit

    members = {name: getattr(steadfit, name) for name in steadfit.__all__}
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, type) and issubclass(member, Estimator)
    }


def write_estimator(estimator: Any, arrays: dict[str, Array]) -> Any:
    """Return JSON for a fitted estimator, adding its arrays to `arrays`."""
    if hasattr(estimator, "to_local"):
        estimator = estimator.to_local()
    if type(estimator) not in savable_classes().values():
        raise TypeError(
            f"save takes a fitted steadfit estimator and then a path; got a "
            f"{type(estimator).__name__}. {USE_SKOPS}"
        )
    check_is_fitted(estimator)
    check_record(estimator._model)  # as `load` will, when it is too late to fit again
    return encode(_describe(estimator), arrays, _describe)


def _describe(estimator: Any) -> dict[str, Any]:
    if type(estimator) not in savable_classes().values():
        raise TypeError(f"A {type(estimator).__name__} cannot be saved without pickle. {USE_SKOPS}")
    return {
        "class": type(estimator).__name__,
        "parameters": _plain_parameters(estimator),
        "model": to_plain(getattr(estimator, "_model", None)),
        "output": getattr(estimator, "_sklearn_output_config", {}).get("transform"),
    }


def _plain_parameters(estimator: Estimator) -> dict[str, Any]:
    """Without those that are code or live objects, which do not affect a fitted model."""
    parameters = to_plain(estimator.get_params(deep=False))
    for name in parameters.keys() & estimator._default_parameters().keys():
        try:
            encode(parameters[name], {}, _describe)
        except TypeError:
            del parameters[name]
            warnings.warn(
                f"{name} is a {type(getattr(estimator, name)).__name__}, which cannot be saved. "
                f"The loaded model gives the same results, but has the default {name}.",
                stacklevel=5,
            )
    return parameters


def read_estimator(tree: Any, arrays: dict[str, Array], version: int) -> Any:
    def restore(description: dict[str, Any]) -> Any:
        if version < FORMAT_VERSION:
            description = upgrade_description(_class_of(description), description, restore)
        return _assemble(description, from_plain(description["model"]))

    estimator = restore(decode(tree, arrays, restore))
    if not hasattr(estimator, "_model"):
        raise ValueError("it has no fitted model")
    return estimator


def _class_of(description: dict[str, Any]) -> Any:
    classes, name = savable_classes(), description["class"]
    if name not in classes:
        raise ValueError(f"it holds a {name!r}, not one of {', '.join(classes)}")
    return classes[name]


def _assemble(description: dict[str, Any], model: Any) -> Any:
    estimator = _class_of(description)(**from_plain(description["parameters"]))
    # Only these parameters act after the fit. The others may have been changed since.
    if getattr(estimator, "backend", "auto") not in ("auto", "native", "numpy") or not isinstance(
        getattr(estimator, "n_threads", None), int | None
    ):
        raise ValueError("its backend or n_threads is invalid")
    if model is not None:
        if not isinstance(model, estimator._model_type):
            raise ValueError(f"its model is not that of a {description['class']}")
        check_record(model)
        estimator._model = model
    if description["output"] is not None:
        estimator.set_output(transform=description["output"])
    return estimator
