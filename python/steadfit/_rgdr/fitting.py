"""One RGDR fit from start to finish, wherever the rows are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from steadfit._rgdr import data, patch, start
from steadfit._rgdr.data import Subspace
from steadfit._rgdr.outliers import OutlierModel, fit_outlier_model
from steadfit._rgdr.patch import Block, Patch, Plan, Scales
from steadfit._rgdr.scales import choose_scales
from steadfit._rgdr.solver import solve
from steadfit._runtime.shards import Shards, distinct_rows, draw_rows, stack_rows
from steadfit._typing import Array

_CUTOFF_ROWS = 20_000


class Settings(NamedTuple):
    plan: Plan
    scale: float | None
    robust_start: bool
    flag_rate: float
    max_iter: int
    tol: float
    report: Callable[[int, float], None] | None


class Fit(NamedTuple):
    subspace: Subspace  # rotated to the axes of `outliers`; the patches' Z is not
    outliers: OutlierModel
    scales: Scales
    patches: Shards[Patch]
    history: list[float]
    converged: bool

    @property
    def variance_ratio(self) -> Array:
        variance = self.outliers.variance
        return variance / (variance.sum() + self.outliers.residual_variance)


class Fitter:
    def __init__(self, blocks: Shards[Block], n_features: int, settings: Settings) -> None:
        self.blocks = blocks
        self.settings = settings
        self.counts = dict(blocks.gather(_count))
        self.n_rows = sum(self.counts.values())
        self.n_features = n_features

    def fit(self, n_components: int) -> Fit:
        settings, plan = self.settings, self.settings.plan
        sample, trusted = self._trusted_sample(n_components)
        first = sample.start(trusted, n_components)
        subspace, spread, _ = first
        # Only the solver holds the patches, so each iteration frees the one before.
        scales, *patches = choose_scales(
            self.blocks.map(patch.begin, subspace, plan), self.n_rows, first, settings.scale, plan
        )
        solution = solve(
            patches.pop(), subspace, scales, plan, settings.max_iter, settings.tol, settings.report
        )

        mean, basis = solution.subspace
        drawn = draw_rows(self.counts, _CUTOFF_ROWS, self._rng())
        located = self.blocks.gather(_locate, drawn, solution.subspace, plan)
        scores, squared = map(np.concatenate, zip(*located, strict=True))
        outliers = fit_outlier_model(
            scores, squared, settings.flag_rate, _noise_floor(spread, mean)
        )
        basis = outliers.rotation @ basis
        signs = np.sign(basis[np.arange(len(basis)), np.abs(basis).round(9).argmax(axis=1)])
        outliers = outliers._replace(
            rotation=outliers.rotation * signs[:, None], location=outliers.location * signs
        )
        return Fit(Subspace(mean, basis * signs[:, None]), outliers, scales, *solution[1:])

    def fit_fraction(self, fraction: float) -> Fit:
        """The fit with the fewest components that explain `fraction` of the robust variance."""
        most = min(self.n_rows, self.n_features)
        spectrum = self._robust_spectrum(fraction)
        d = min(int(np.searchsorted(spectrum, fraction)) + 1, most)
        failed = 0
        best = None
        while True:
            fit = self.fit(d)
            explained = fit.variance_ratio.cumsum()
            if explained[-1] >= fraction or d == most:
                best = fit
                d = max(int(np.searchsorted(explained, fraction)) + 1, failed + 1)
            else:
                failed = d
                goal = spectrum[min(d, len(spectrum)) - 1] + fraction - explained[-1]
                d = min(max(d + 1, int(np.searchsorted(spectrum, goal)) + 1), most)
            if best is not None and d >= len(best.subspace.basis):
                return best

    def _robust_spectrum(self, fraction: float) -> Array:
        """The cumulative shares of variance of the sample's regular rows: a first guess."""
        sample, rows = self._trusted_sample(1)
        for _ in range(3):
            mean, axes = start.principal_axes(sample.points[rows], sample.points.shape[1])
            scores = (sample.points - mean) @ axes.T
            variance = scores[rows].var(axis=0) + 1e-300
            spectrum = variance.cumsum() / variance.sum()
            d = int(np.searchsorted(spectrum[:-1], fraction)) + 1
            squared = data.row_norms(scores[:, d:])
            model = fit_outlier_model(
                scores[:, :d], squared, 0.01, _noise_floor(variance.sum(), mean)
            )
            within = (scores[:, :d] @ model.rotation.T - model.location) / np.sqrt(model.variance)
            regular = (squared <= model.orthogonal_cutoff**2) & (
                data.row_norms(within) <= model.score_cutoff**2
            )
            rows = np.union1d(rows, np.flatnonzero(regular))
        return spectrum

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.plan.search.seed)

    def _trusted_sample(self, n_components: int) -> tuple[start.Sample, Array]:
        rng = self._rng()
        drawn = draw_rows(self.counts, start.sample_size(self.n_features, n_components), rng)
        X = stack_rows(self.blocks.gather(_take, drawn))
        if not self.settings.robust_start:
            return start.Sample(X), np.arange(X.shape[0])
        sample = start.Sample(X[distinct_rows(X)])
        return sample, start.trusted_rows(sample.points, n_components, rng)


def _noise_floor(spread: float, mean: Array) -> float:
    return 1e-6 * float(np.sqrt(spread)) + 1e-12 * float(np.linalg.norm(mean))


def _count(block: Block) -> tuple[int, int]:
    return block.first_row, block.X.shape[0]


def _take(block: Block, drawn: dict[int, Array]) -> Any:
    return block.X[drawn[block.first_row]]


def _locate(
    block: Block, drawn: dict[int, Array], subspace: Subspace, plan: Plan
) -> tuple[Array, Array]:
    return data.locate(_take(block, drawn), subspace, plan.kernels)
