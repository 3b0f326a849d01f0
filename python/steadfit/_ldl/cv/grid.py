"""The candidates that LDL4CCV tries."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._input import check_number, check_option
from steadfit._ldl import constants
from steadfit._ldl.defaults import ObjectiveOptions, default_margin, resolve_objective
from steadfit._runtime import map_in_threads
from steadfit._softmax import (
    SIMILARITIES,
    FeatureMap,
    FeatureOptions,
    LinearMap,
    NystroemMap,
    Objective,
    TrainingSet,
    draw_landmarks,
    feature_kinds,
)


class Grid(NamedTuple):
    """The parameters of `LDL4CCV` that list values. All but `kernels` may be "auto"."""

    kernels: Any
    gammas: Any
    alphas: Any
    margins: Any

    def check(self) -> None:
        lowest = {"gammas": 1e-300, "alphas": 0, "margins": 1e-12}
        for name, values in self._asdict().items():
            if name in lowest and is_auto(values):
                continue
            if np.ndim(values) != 1 or len(values) == 0:
                raise ValueError(f"{name} must be a list of at least one value; got {values!r}.")
            for value in values:
                if name in lowest:
                    check_number(f"Each of {name}", value, lowest[name])
                else:
                    check_option("Each of kernels", value, *feature_kinds())


class Candidate(NamedTuple):
    """Those of one map and one margin make a path, in which the penalties fall."""

    map_number: int
    objective: Objective


class Candidates(NamedTuple):
    maps: list[FeatureMap]
    all: list[Candidate]

    def parameters(self, number: int) -> dict[str, Any]:
        """What sets a candidate apart, as arguments of `LDL4C`."""
        map_number, objective = self.all[number]
        features = self.maps[map_number]
        kernel: dict[str, Any] = {"kernel": "linear"}
        if isinstance(features, NystroemMap):
            kernel = {"kernel": features.similarity.name, "gamma": features.gamma}
        return kernel | {"alpha": objective.alpha, "margin": objective.margin.width}

    def by_map(self, numbers: list[int]) -> dict[int, list[int]]:
        """The given candidates, in their order, under the number of their map."""
        groups: dict[int, list[int]] = {}
        for number in numbers:
            groups.setdefault(self.all[number].map_number, []).append(number)
        return groups


def make_candidates(
    grid: Grid,
    training: TrainingSet,
    feature_options: FeatureOptions,
    objective_options: ObjectiveOptions,
    backend: Backend,
) -> Candidates:
    summary = training.summary
    makers = _map_makers(grid, training, feature_options, backend)
    maps = list(map_in_threads(lambda make: make(), makers, backend.thread_count()))
    margins = (
        default_margin(summary) * np.array(constants.MARGINS)
        if is_auto(grid.margins)
        else grid.margins
    )
    candidates = []
    for number, features in enumerate(maps):
        for margin in margins:
            usual = resolve_objective(objective_options._replace(margin=margin), summary, features)
            alphas = (
                usual.alpha * np.array(constants.ALPHAS) if is_auto(grid.alphas) else grid.alphas
            )
            candidates += [
                Candidate(number, usual._replace(alpha=float(alpha)))
                for alpha in sorted(alphas, reverse=True)
            ]
    return Candidates(maps, candidates)


def _map_makers(
    grid: Grid, training: TrainingSet, options: FeatureOptions, backend: Backend
) -> Iterator[Callable[[], FeatureMap]]:
    """All share their landmarks, and the gammas of a similarity share the distances among them."""
    shards, summary, serial = training.shards, training.summary, backend.serial()
    drawn = None
    for name in grid.kernels:
        if name == "linear":
            yield partial(LinearMap, shards, summary, options)
            continue
        drawn = drawn or draw_landmarks(shards, summary, options)
        similarity, landmarks, gammas = SIMILARITIES[name], drawn.landmarks, grid.gammas
        distances = similarity.distances(landmarks.points, landmarks, backend)
        if is_auto(gammas):
            usual = 1 / (similarity.typical_distance(distances, landmarks, summary) or 1.0)
            gammas = usual * np.array(similarity.gamma_grid)
        shared = distances, options.fit_intercept, serial
        for gamma in gammas:
            yield partial(NystroemMap, drawn, similarity, float(gamma), *shared, fast=True)


def is_auto(values: Any) -> bool:
    return isinstance(values, str) and values == "auto"
