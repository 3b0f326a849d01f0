"""The Gaussians that cells are judged by: a full one for narrow tables, and factors for wide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cells import Judgement, TrustRule
from steadfit._estimator import Axes, Record
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Gaussian(Record, ABC):
    """A distribution of centred, standardised rows."""

    @abstractmethod
    def judge(
        self, Y: Array, rule: TrustRule, backend: Backend, weights: Array | None = None
    ) -> Judgement:
        """Compare each cell with the other trusted cells of its row. NaN is missing."""


@dataclass(frozen=True, eq=False)
class FullGaussian(Gaussian, kind="full gaussian"):
    precision: Annotated[Array, Axes("features", "features")]

    def judge(
        self, Y: Array, rule: TrustRule, backend: Backend, weights: Array | None = None
    ) -> Judgement:
        return backend.judge_cells(Y, self.precision, rule, weights)


@dataclass(frozen=True, eq=False)
class FactorGaussian(Gaussian, kind="factor gaussian"):
    """Its covariance is ``loadings @ loadings.T + diag(noise)``."""

    loadings: Annotated[Array, Axes("features", "cell factors")]
    noise: Annotated[Array, Axes("features")]

    def __post_init__(self) -> None:
        if not np.all(np.asarray(self.noise) > 0):
            raise ValueError("noise is not positive")

    def covariance(self) -> Array:
        return self.loadings @ self.loadings.T + np.diag(self.noise)

    def judge(
        self, Y: Array, rule: TrustRule, backend: Backend, weights: Array | None = None
    ) -> Judgement:
        loadings = self.loadings if self.loadings.size else np.zeros((len(self.noise), 1))
        return backend.judge_wide_cells(Y, loadings, self.noise, rule, weights)
