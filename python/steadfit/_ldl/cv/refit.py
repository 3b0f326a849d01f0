"""Fits LDL4CCV's chosen candidates on all the rows, with more landmarks."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadfit._backend import Backend
from steadfit._ldl.cv.compact import compact
from steadfit._ldl.cv.grid import Candidates
from steadfit._ldl.cv.workers import Workers
from steadfit._ldl.estimator import make_model
from steadfit._ldl.model import SingleModel
from steadfit._optim import Stopping
from steadfit._runtime import Progress
from steadfit._softmax import (
    ROUGH_SMOOTHING,
    SMOOTHING,
    FeatureMap,
    LandmarkRows,
    NystroemMap,
    Problem,
    TrainingSet,
    fit_path,
    shortcut_error,
    working_dtype,
)
from steadfit._typing import Array

# Two kernel maps are fitted at once below this many rows. Above it one keeps every thread busy, and
# two would double the memory.
_ROWS_FOR_ONE_AT_A_TIME = 20_000
# A slow descent stops about this many times `tol` above its minimum, so a shortcut may err as much.
_SHORTCUT_IN_TOLS = 10


@dataclass
class Refit:
    """The best candidate is solved in full. The others are solved roughly, as they were when they
    were scored: that takes a third of the time, and averaging removes the difference.
    """

    starts: dict[int, Array]  # by candidate, the best first: its theta on its map of the search
    candidates: Candidates
    training: TrainingSet
    landmarks: LandmarkRows | None  # None keeps those of the search
    full: Stopping
    rough_tol: float
    most_iterations: int  # which may be fewer than the user allows

    def run(self, backend: Backend, progress: Progress) -> list[SingleModel]:
        """The models, in the order of `starts`."""
        by_map = self.candidates.by_map(sorted(self.starts))
        most = 2 if self.training.summary.n_rows < _ROWS_FOR_ONE_AT_A_TIME else 1
        n_slow = sum(isinstance(self.candidates.maps[number], NystroemMap) for number in by_map)
        workers = Workers(max(min(backend.thread_count(), n_slow, most), 1))
        each = workers.share_of(backend)
        fitted: dict[int, SingleModel] = {}
        for models in workers.map(
            functools.partial(self._fit_map, each), self._tasks(by_map, backend)
        ):
            fitted |= models
            progress.advance(len(models))
        tols = [self.full.tol] + [self.rough_tol] * (len(self.starts) - 1)
        return compact([fitted[member] for member in self.starts], tols)

    def _tasks(
        self, by_map: dict[int, list[int]], backend: Backend
    ) -> Iterator[tuple[FeatureMap, list[int], Array | None]]:
        """A map, its members, and any distances among the new landmarks, which neighbours share."""
        similarity = distances = None
        for number, members in by_map.items():
            features = self.candidates.maps[number]
            if self.landmarks is None or not isinstance(features, NystroemMap):
                yield features, members, None
                continue
            if features.similarity is not similarity:
                similarity, landmarks = features.similarity, self.landmarks.landmarks
                distances = similarity.distances(landmarks.points, landmarks, backend)
            yield features, members, distances

    def _fit_map(
        self, backend: Backend, task: tuple[FeatureMap, list[int], Array | None]
    ) -> dict[int, SingleModel]:
        features, members, distances = task
        schema, shards, summary = self.training
        thetas = np.concatenate([self.starts[member] for member in members], dtype=np.float64)
        if (
            self.landmarks is not None
            and distances is not None
            and isinstance(features, NystroemMap)
        ):
            earlier = features.predictor(thetas)  # all at once, as if they were more labels
            features = NystroemMap(
                self.landmarks,
                features.similarity,
                features.gamma,
                distances,
                features.fit_intercept,
                backend,
                fast=True,
            )
            thetas = features.theta_of_expansion(earlier, backend)

        best, dtype = next(iter(self.starts)), working_dtype(summary, features, np.float32)
        objectives = {member: self.candidates.all[member].objective for member in members}
        tols = {member: self.full.tol if member == best else self.rough_tol for member in members}
        takes_shortcut = all(
            shortcut_error(summary, features, objective) <= _SHORTCUT_IN_TOLS * tols[member]
            for member, objective in objectives.items()
        )
        problem = Problem.of(shards, summary, features, dtype, backend, takes_shortcut)
        problem = problem._replace(is_in_search=True)
        models = {}
        for member, start in zip(members, np.split(thetas, len(members)), strict=True):
            objective = objectives[member]
            stages = SMOOTHING if member == best else ROUGH_SMOOTHING
            (solution,) = fit_path(
                problem, [objective], Stopping(self.most_iterations, tols[member]), start, stages
            )
            if self.most_iterations < self.full.max_iter:  # it ended as the search meant it to
                solution = solution._replace(converged=True)
            models[member] = make_model(schema, problem, objective, solution)
        return models
