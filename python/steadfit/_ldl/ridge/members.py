"""Kernel ridge regressions of one matrix of targets, each with its leave-one-out predictions."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._ldl import constants
from steadfit._runtime import Progress, add_fieldwise, map_in_threads, require_memory
from steadfit._softmax import SIMILARITIES, CholeskyFactor, LandmarkRows, Landmarks, NystroemMap
from steadfit._typing import Array

N_MEMBERS = sum(
    len(each) for kernels in constants.RIDGE_KERNELS.values() for each in kernels.values()
)
# float32 can factor a kernel with this on its diagonal, whatever the weights and the ties.
_PENALTY_RANGE = (1e-3, 1e6)
# The rows of a block repay adding its product, of landmarks x landmarks, to the total.
_BLOCK_ROWS = 2048


class Regression(NamedTuple):
    """Rows to fit, with centred targets."""

    X: Any
    targets: Array
    weights: Array
    held_out: Array  # the positions of those whose leave-one-out predictions are wanted


class Member(NamedTuple):
    similarity: str
    gamma: float
    dual_coef: Array  # (targets, landmarks)
    held_out: Array  # (held-out rows, targets)


def fit_exactly(
    data: Regression, landmarks: Landmarks, backend: Backend, progress: Progress
) -> list[Member]:
    """With every row as a landmark."""
    n, threads, serial = len(landmarks), backend.thread_count(), backend.serial()
    require_memory(
        (16 + 8 * min(threads, N_MEMBERS)) * n**2,
        f"The kernels of {n:,} rows",
        "Lower n_landmarks.",
    )
    shares, tasks = data.weights / data.weights.sum(), []
    for name, kernels in constants.RIDGE_KERNELS.items():
        distances = SIMILARITIES[name].distances(data.X, landmarks, backend)
        mean = float(shares @ distances @ shares) or 1.0
        tasks += [
            (name, distances, multiple / mean, penalty)
            for multiple, penalties in kernels.items()
            for penalty in penalties
        ]

    def fit(task: tuple[str, Array, float, float]) -> Member:
        name, distances, gamma, penalty = task
        penalties = np.clip(penalty / data.weights, *_PENALTY_RANGE)
        coef, diagonal = serial.kernel_ridge(distances, gamma, penalties, data.targets)
        progress.advance()
        return Member(name, gamma, coef.T, (data.targets - coef / diagonal[:, None])[data.held_out])

    return list(map_in_threads(fit, tasks, threads))


def fit_on_landmarks(
    data: Regression, drawn: LandmarkRows, backend: Backend, progress: Progress
) -> list[Member]:
    """In a time that is linear in the rows, and a memory that does not grow with them."""
    landmarks, members = drawn.landmarks, []
    for name, kernels in constants.RIDGE_KERNELS.items():
        similarity = SIMILARITIES[name]
        distances = similarity.distances(landmarks.points, landmarks, backend)
        for multiple, penalties in kernels.items():
            gamma = multiple / (float(distances.mean()) or 1.0)
            features = NystroemMap(drawn, similarity, gamma, distances, False, backend, fast=True)
            members += _fit_features(data, features, penalties, backend)
            progress.advance(len(penalties))
    return members


def _fit_features(
    data: Regression, features: NystroemMap, penalties: tuple[float, ...], backend: Backend
) -> list[Member]:
    threads, n = backend.thread_count(), len(data.weights)
    blocks = [slice(first, first + _BLOCK_ROWS) for first in range(0, n, _BLOCK_ROWS)]
    serial = backend.serial()
    products = functools.partial(_products, data, features, serial)
    gram, moments = add_fieldwise(map_in_threads(products, blocks, threads))
    held_out = features.transform(data.X[data.held_out], np.float32, backend)
    targets, weights = data.targets[data.held_out], data.weights[data.held_out]

    def solve(penalty: float) -> Member:
        factor = CholeskyFactor(np.linalg.cholesky(gram + penalty * np.eye(len(gram))))
        coef = factor.divide(factor.divide_by_transpose(moments.copy(), serial))
        whitened = factor.astype(np.float32).divide_by_transpose(held_out.copy(), serial)
        leverage = np.minimum(weights * np.einsum("ij,ij->i", whitened, whitened), 0.999)[:, None]
        left_out = (held_out @ coef.T.astype(np.float32) - leverage * targets) / (1 - leverage)
        dual_coef = features.predictor(np.pad(coef, [(0, 0), (0, 1)])).dual_coef
        return Member(features.similarity.name, features.gamma, dual_coef, left_out)

    return list(map_in_threads(solve, penalties, threads))


def _products(
    data: Regression, features: NystroemMap, backend: Backend, rows: slice
) -> tuple[Array, Array]:
    """A block's weighted products of its features with themselves, and of its targets with them."""
    roots = np.sqrt(data.weights[rows, None])
    block = features.transform(data.X[rows], np.float32, backend)
    block *= roots.astype(np.float32)
    targets = (roots * data.targets[rows]).astype(np.float32)
    return (block.T @ block).astype(np.float64), (targets.T @ block).astype(np.float64)
