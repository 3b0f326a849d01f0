"""The candidates that LDL4CCV tries."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Kernels
from steadfit._ldl.classifier import KERNELS
from steadfit._ldl.features import (
    FeatureMap,
    LinearMap,
    NystroemMap,
    choose_landmarks,
    default_gamma,
)
from steadfit._ldl.problem import Objective, default_margin, resolve_objective
from steadfit._ldl.rows import Rows, Summary
from steadfit._ldl.search import Family
from steadfit._ldl.similarity import Similarity
from steadfit._runtime.shards import InMemory
from steadfit._runtime.threads import map_in_threads
from steadfit._validation.parameters import check_number, check_option

# Multiples of the values that LDL4C would choose.
_GAMMAS = {"rbf": (0.25, 1.0, 3.0), "laplacian": (1.0, 3.0)}
_ALPHAS = tuple(10.0 ** np.arange(1.0, -2.6, -0.5))
_MARGINS = (1.0, 0.2)


class Candidate(NamedTuple):
    family: Family
    objective: Objective

    @property
    def parameters(self) -> dict[str, Any]:
        width = {} if self.family.gamma is None else {"gamma": self.family.gamma}
        return {
            "kernel": self.family.kernel,
            **width,
            "alpha": self.objective.alpha,
            "margin": self.objective.margin,
        }


def check_grids(parameters: dict[str, Any]) -> None:
    for name, lowest in (("kernels", 0), ("alphas", 0), ("gammas", 1e-300), ("margins", 1e-12)):
        values = parameters[name]
        if name != "kernels" and _is_auto(values):
            continue
        if np.ndim(values) != 1 or len(values) == 0:
            raise ValueError(f"{name} must be a list of at least one value; got {values!r}.")
        for value in values:
            if name == "kernels":
                check_option("Each of kernels", value, *KERNELS)
            else:
                check_number(f"Each of {name}", value, lowest)


def families(
    parameters: dict[str, Any], rows: Rows, summary: Summary, seed: int, kernels: Kernels
) -> list[Family]:
    standardize, fit_intercept = parameters["standardize"], parameters["fit_intercept"]

    @functools.cache
    def landmarks() -> Any:
        count = min(parameters["n_landmarks"], parameters["search_landmarks"])
        return choose_landmarks(InMemory(rows), summary, count, standardize, seed)

    maps: list[Similarity | None] = []
    for kernel in parameters["kernels"]:
        if kernel == "linear":
            maps.append(None)
            continue
        gammas = parameters["gammas"]
        if _is_auto(gammas):
            gammas = default_gamma(kernel, landmarks(), summary, kernels) * np.array(
                _GAMMAS[kernel]
            )
        maps += [Similarity(kernel, float(gamma), landmarks()) for gamma in gammas]

    def family(similarity: Similarity | None) -> Family:
        if similarity is None:
            linear = LinearMap(InMemory(rows), summary, standardize, fit_intercept)
            return Family("linear", None, linear, _paths(parameters, summary, linear))
        features = NystroemMap(similarity, fit_intercept, kernels.serial())
        return Family(
            similarity.kernel, similarity.gamma, features, _paths(parameters, summary, features)
        )

    return list(map_in_threads(family, maps, kernels.thread_count()))


def candidates(all_families: list[Family]) -> list[Candidate]:
    """In the order in which `run_fold` fits them."""
    return [
        Candidate(family, objective)
        for family in all_families
        for path in family.paths
        for objective in path
    ]


def _paths(
    parameters: dict[str, Any], summary: Summary, features: FeatureMap
) -> list[list[Objective]]:
    margins, alphas = parameters["margins"], parameters["alphas"]
    paths = []
    for margin in default_margin(summary) * np.array(_MARGINS) if _is_auto(margins) else margins:
        centre = resolve_objective(
            parameters | {"alpha": "auto", "margin": margin}, summary, features
        )
        values = (
            centre.alpha * np.array(_ALPHAS) if _is_auto(alphas) else sorted(alphas, reverse=True)
        )
        paths.append([centre._replace(alpha=float(alpha)) for alpha in values])
    return paths


def _is_auto(values: Any) -> bool:
    return isinstance(values, str) and values == "auto"
