"""Fits LDL4CCV's chosen candidates on all the rows, with more landmarks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit._backend import Kernels
from steadfit._ldl.cv.grid import Candidates
from steadfit._ldl.estimator import make_model
from steadfit._ldl.features import LandmarkRows, NystroemMap, working_dtype
from steadfit._ldl.model import SingleModel
from steadfit._ldl.path import fit_path, fit_path_roughly
from steadfit._ldl.predictors import KernelExpansion
from steadfit._ldl.problem import Problem
from steadfit._ldl.training import TrainingSet
from steadfit._optim import Stopping
from steadfit._runtime.progress import Progress
from steadfit._runtime.threads import map_in_threads
from steadfit._typing import Array

# Two maps are fitted at once below this many rows. Above it one keeps every thread busy, and two
# would double the memory.
_ROWS_FOR_ONE_AT_A_TIME = 20_000
# Rounding dual coefficients to float32 moves a logit by at most about 6e-8 times their norm.
_LARGEST_FLOAT32_NORM = 1e3


def refit(
    starts: dict[int, Array],
    candidates: Candidates,
    training: TrainingSet,
    drawn: LandmarkRows | None,
    stopping: Stopping,
    kernels: Kernels,
    progress: Progress,
) -> list[SingleModel]:
    """A model for each candidate in `starts`, from its theta there.

    The first is solved in full. The others are solved roughly, as they were when they were scored:
    that takes a third of the time, and averaging removes the difference. Kernel maps are made again
    on the landmarks `drawn`, if there are any.
    """
    columns, classes, shards, summary = training
    best, by_map = next(iter(starts)), candidates.by_map(sorted(starts))
    most = 2 if summary.n_rows < _ROWS_FOR_ONE_AT_A_TIME else 1
    threads = min(kernels.thread_count(), len(by_map), most)
    task_kernels = kernels if threads == 1 else kernels.serial()

    def tasks() -> Iterator[tuple[int, Array | None]]:
        """A map's number, and the distances among the new landmarks, which its neighbours share."""
        similarity = distances = None
        for number in by_map:
            searched = candidates.maps[number]
            if drawn is None or not isinstance(searched, NystroemMap):
                yield number, None
                continue
            if searched.similarity is not similarity:
                similarity = searched.similarity
                distances = similarity.distances(drawn.landmarks.points, drawn.landmarks, kernels)
            yield number, distances

    def fit_map(task: tuple[int, Array | None]) -> dict[int, SingleModel]:
        number, distances = task
        features, members = candidates.maps[number], by_map[number]
        thetas = np.concatenate([starts[member] for member in members], dtype=np.float64)
        if drawn is not None and distances is not None and isinstance(features, NystroemMap):
            earlier = features.predictor(thetas)  # all at once, as if they were more labels
            features = NystroemMap(
                drawn,
                features.similarity,
                features.gamma,
                distances,
                features.fit_intercept,
                task_kernels,
            )
            thetas = features.theta(earlier, task_kernels)
        dtype = working_dtype(summary, features, np.float32)
        problem = Problem.of(shards, summary, features, dtype, task_kernels)
        models = {}
        for member, start in zip(members, np.split(thetas, len(members)), strict=True):
            objective = candidates.all[member].objective
            fit = fit_path if member == best else fit_path_roughly
            (solution,) = fit(problem, [objective], stopping, [start])
            model = make_model(columns, classes, problem, objective, solution)
            models[member] = _shrink(model) if dtype == np.float32 else model
        return models

    fitted: dict[int, SingleModel] = {}
    for models in map_in_threads(fit_map, tasks(), threads):
        fitted |= models
        progress.advance(len(models))
    return [fitted[member] for member in starts]


def _shrink(model: SingleModel) -> SingleModel:
    """Keep dual coefficients in the precision that they were fitted in, which halves a file."""
    predictor = model.predictor
    if (
        not isinstance(predictor, KernelExpansion)
        or np.linalg.norm(predictor.dual_coef) > _LARGEST_FLOAT32_NORM
    ):
        return model
    return replace(
        model, predictor=replace(predictor, dual_coef=predictor.dual_coef.astype(np.float32))
    )
