"""The cell model: what each cell should be, given the rest of its row."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.special import chdtr, ndtri

from steadfit._backend import Backend
from steadfit._backend.types.cells import TrustRule
from steadfit._cells.domains import Domains
from steadfit._cells.gaussians import Gaussian
from steadfit._estimator import Axes, Record
from steadfit._runtime import map_in_threads, row_blocks, single_threaded_blas
from steadfit._typing import Array

# A table has many more cells than rows, so each is held to a stricter rate.
CELL_RATE_PER_FLAG_RATE = 0.1
# In spreads from the centre. Two wrong cells can vouch for each other, so these must earn trust.
SUSPECT_BOUND = 4.5
# Some rows of real tables are noisier than others. A row's variances follow its own residuals, as
# under a t distribution with this many degrees of freedom, but only so far: many wrong cells
# would otherwise hide each other.
_ROW_DOF = 8.0
_ROW_LIMIT = 4.0
_LARGEST = 1e100  # standardised values are clipped here, so that their squares are finite
_BLOCK_CELLS = 1 << 17  # a block's few arrays stay in the cache, and it repays a thread


class CellMap(NamedTuple):
    """Each cell of a table against what the rest of its row leads one to expect.

    Each field has the shape of the table, and is a data frame if the table was one.

    Attributes
    ----------
    residuals : array or data frame
        Value minus expectation, in standard deviations. NaN where the table is missing.
    expected : array or data frame
        The mean of the cell given the other trusted cells of its row, in the table's units. It
        keeps to the column's sign and bounds.
    flags : array or data frame of bool
        True where a cell is too far from its expectation. False where it is missing.
    """

    residuals: Any
    expected: Any
    flags: Any


def cell_cutoff(flag_rate: float) -> float:
    """The size of residual beyond which a cell is flagged."""
    return float(-ndtri(CELL_RATE_PER_FLAG_RATE * flag_rate / 2))


def trust_rule(cutoff: float, floors: Array, bound: float = SUSPECT_BOUND) -> TrustRule:
    return TrustRule(cutoff, np.maximum(bound, cutoff * floors), floors, _ROW_DOF, _ROW_LIMIT)


def standardise(X: Array, centre: Array, spread: Array) -> Array:
    with np.errstate(over="ignore"):
        Y = X - centre
        Y /= spread
    return np.clip(Y, -_LARGEST, _LARGEST, out=Y)


@dataclass(frozen=True, eq=False)
class CellModel(Record, kind="cells"):
    """`gaussian` describes ``(X - centre) / spread``, and `floors` are in those units too.

    X is dense, float32 or float64, with NaN for missing and no infinity. Results have its type.
    """

    centre: Annotated[Array, Axes("features")]
    spread: Annotated[Array, Axes("features")]
    floors: Annotated[Array, Axes("features")]  # under each column's deviation
    gaussian: Gaussian
    domains: Domains
    cutoff: float
    is_cellwise: bool  # whether `repair` replaces wrong cells, or only missing ones

    def __post_init__(self) -> None:
        if not (np.all(np.asarray(self.spread) > 0) and self.cutoff > 0):
            raise ValueError("the cells' spread or cutoff is not positive")

    def cell_map(self, X: Array, backend: Backend) -> CellMap:
        result = CellMap(np.empty_like(X), np.empty_like(X), np.empty(X.shape, bool))

        def store(rows: slice, block: CellMap) -> None:
            with np.errstate(over="ignore"):  # a float32 residual may be infinite
                for whole, part in zip(result, block, strict=True):
                    whole[rows] = part

        self.for_each_block(X, backend, store)
        return result

    def fill_with_levels(self, X: Array, backend: Backend) -> Array:
        """A copy of X with its missing cells replaced by values that their columns can take."""
        filled = self._replace(X, backend, flagged=False)
        self.domains.snap(filled, np.isnan(X))
        return filled

    def fill(self, X: Array, backend: Backend) -> Array:
        """X with its missing cells replaced; X itself if it has none."""
        holed = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(holed):
            return X
        filled = X.copy()
        for block in row_blocks(len(holed), X.shape[1]):
            filled[holed[block]] = self._replace(X[holed[block]], backend, flagged=False)
        return filled

    def repair(self, X: Array, backend: Backend) -> Array:
        """X as the subspace sees it: filled, and after a cellwise fit without its wrong cells."""
        if self.is_cellwise:
            return self._replace(X, backend, flagged=True)
        return self.fill(X, backend)

    def fill_and_repair(self, X: Array, backend: Backend) -> tuple[Array, Array]:
        repaired = self.repair(X, backend)
        return np.where(np.isnan(X), repaired, X), repaired

    def _replace(self, X: Array, backend: Backend, flagged: bool) -> Array:
        result = np.empty_like(X)

        def store(rows: slice, block: CellMap) -> None:
            is_replaced = np.isnan(X[rows]) | (flagged & block.flags)
            result[rows] = np.where(is_replaced, block.expected, X[rows])

        self.for_each_block(X, backend, store)
        return result

    def predict(self, X: Array, backend: Backend) -> tuple[Array, Array]:
        """Each cell's mean and standard deviation, given the other trusted cells of its row."""
        Y = standardise(X, self.centre, self.spread)
        expected, deviations, *_ = self.gaussian.judge(Y, self._rule, backend)
        expected *= self.spread
        expected += self.centre
        deviations *= self._allowance * self.spread
        return expected, deviations

    def for_each_block(
        self, X: Array, backend: Backend, use: Callable[[slice, CellMap], None]
    ) -> None:
        """Call `use` with each block of rows and its float64 cell map, from several threads."""
        serial = backend.serial()

        def judge(rows: slice) -> None:
            expected, deviations = self.predict(X[rows], serial)
            with np.errstate(over="ignore"):
                residuals = self.domains.confine(expected, X[rows])
                residuals /= deviations
            use(rows, CellMap(residuals, expected, np.abs(residuals) > self.cutoff))

        blocks = row_blocks(len(X), X.shape[1], entries=_BLOCK_CELLS)
        threads = max(min(backend.thread_count(), len(blocks)), 1)
        with single_threaded_blas:
            for _ in map_in_threads(judge, blocks, threads):
                pass

    @functools.cached_property
    def _rule(self) -> TrustRule:
        return trust_rule(self.cutoff * self._allowance, self.floors)

    @functools.cached_property
    def _allowance(self) -> float:
        """A factor on the deviations that keeps the rate of flags on Gaussian data.

        A row's spread is estimated, which fattens the tails, and from the cells within the cutoff,
        which makes it too small. This undoes both, to first order.
        """
        n_others, squared_cutoff = len(self.centre) - 1, self.cutoff**2
        own_share = n_others / (_ROW_DOF + n_others)
        variance_of_spread = 2 * own_share / (_ROW_DOF + n_others)
        trimmed_away = 1 - chdtr(3, squared_cutoff) / chdtr(1, squared_cutoff)
        return float(
            1 + variance_of_spread * (squared_cutoff + 1) / 8 + own_share * trimmed_away / 2
        )
