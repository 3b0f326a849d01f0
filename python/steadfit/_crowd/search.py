"""The choice of the feature map, the penalty and the temperature."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._crowd import constants
from steadfit._optim import Stopping
from steadfit._runtime import InMemory
from steadfit._softmax import (
    FINEST_FLOAT32_TOL,
    LEAST_GAIN,
    USUAL_PENALTY,
    Choice,
    FeatureOptions,
    Fold,
    Likelihood,
    Mapped,
    Problem,
    Rows,
    Summary,
    best_penalty,
    logistic_problem,
    make_feature_map,
    make_folds,
    make_rows,
    penalty,
    require_memory_for_models,
    working_dtype,
)
from steadfit._typing import Array

_ROWS_FOR_THREADED_KERNELS = 10_000


@dataclass(frozen=True)
class ModelSearch:
    """The training rows, and what may be tried on them. `alpha` and the kernel may be "auto"."""

    rows: Rows
    summary: Summary
    options: FeatureOptions
    alpha: float | str
    stopping: Stopping
    backend: Backend

    @functools.cached_property
    def sample(self) -> tuple[Array, Array]:
        """Evenly spaced rows that have weight, and their shares of it."""
        used = np.flatnonzero(self.rows.weights)
        rows = used[:: 1 + len(used) // constants.ENOUGH_FOR_A_MEAN]
        return rows, self.rows.weights[rows] / self.rows.weights[rows].sum()

    def usual(self) -> Choice:
        kernel = "linear" if self.options.kernel == "auto" else self.options.kernel
        mapped = self._map(self.options._replace(kernel=kernel))
        alpha = penalty(mapped, USUAL_PENALTY) if self.alpha == "auto" else float(self.alpha)
        return Choice(mapped, alpha)

    def best(
        self,
        usual: Choice,
        targets_of: Callable[[Fold], Array],
        likelihood_of: Callable[[Array], Likelihood],
    ) -> Choice:
        """The model under which held-out rows are most likely. Each fold has its own targets."""
        is_small = self.summary.weight < constants.LEAST_ROWS_TO_SEARCH
        if self.alpha != "auto" or is_small or not self.folds:
            return usual
        n_enough = math.ceil(constants.ENOUGH_HELD_OUT / len(self.folds[0].held_out))
        folds = self.folds[:n_enough]
        likelihood = likelihood_of(np.concatenate([fold.held_out for fold in folds]))
        targets, progress = [targets_of(fold) for fold in folds], self.stopping.progress
        threads, backend = self.share_threads(len(folds))
        arguments = folds, targets, likelihood, self.summary, backend, progress, threads
        best = best_penalty(usual.mapped, *arguments)
        for change in self._rivals():
            rival = best_penalty(self._map(best.mapped.options._replace(**change)), *arguments)
            best = rival if rival.score > best.score + LEAST_GAIN else best
        return best

    @functools.cached_property
    def folds(self) -> list[Fold]:
        """Not stratified: tied votes would make them depend on the order of the labels."""
        rows = InMemory(self.rows._replace(top=np.zeros_like(self.rows.top)))
        return make_folds(rows, self.summary, constants.FOLDS, self.options.seed)

    def share_threads(self, n_folds: int) -> tuple[int, Backend]:
        """How many folds to fit side by side, and the backend that each of them is to use.

        Only with many rows, and more threads than folds, is it quicker to fit one fold at a time.
        """
        threads = self.backend.thread_count()
        if threads > n_folds and self.summary.n_rows > _ROWS_FOR_THREADED_KERNELS:
            return 1, self.backend
        return max(min(threads, n_folds), 1), self.backend.serial()

    def problem(self, mapped: Mapped, D: Array, weights: Array) -> Problem:
        rows = make_rows(None, D, weights, self.backend)
        return logistic_problem(mapped, rows, self.summary, self.backend)

    def _rivals(self) -> Iterator[dict[str, Any]]:
        """The other feature maps that "auto" allows, each as a change to the best so far."""
        summary, options = self.summary, self.options
        if summary.n_rows > constants.MOST_ROWS_FOR_RIVALS or not summary.variance.any():
            return
        density = summary.density[summary.variance > 0].mean()
        low, high = constants.DENSITY_OF_ACTIVATIONS
        if (
            options.standardize == "auto"
            and len(summary.mean) >= constants.LEAST_ACTIVATIONS
            and low < density < high
            and self.rows.X.min() >= 0
        ):
            yield {"standardize": False}
        if options.kernel == "auto" and density > constants.LEAST_DENSITY_FOR_A_KERNEL:
            yield {"kernel": "laplacian"}

    def _map(self, options: FeatureOptions) -> Mapped:
        features = make_feature_map(InMemory(self.rows), self.summary, options, self.backend)
        require_memory_for_models(self.summary, features)
        wanted = np.float32 if self.stopping.tol >= FINEST_FLOAT32_TOL else np.float64
        dtype = working_dtype(self.summary, features, wanted)
        return Mapped(options, features, features.pack(self.rows.X, dtype, self.backend, 0))
