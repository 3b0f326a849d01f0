"""A fitted cleaner: from a table's numbers and level codes to what belongs in each cell."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeVar

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cleaning import CODE, FACTOR, SWAP, Evidence, MixedRows, Request
from steadfit._cleaning.assessment import Assessment, take_rows
from steadfit._cleaning.codes import is_code, is_row_code
from steadfit._cleaning.constants import (
    DRIFTED_SHARE,
    FAR_OUT,
    GARBAGE_SHARE,
    NEAR_CERTAIN,
    PATTERN_CELLS,
    PATTERN_RATIO,
    UNUSUAL_LEVELS,
)
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.mistakes import mean_rate
from steadfit._cleaning.mixture import draw_terms
from steadfit._cleaning.narrow import NarrowModel
from steadfit._cleaning.patterns import Groups, as_levels, chance_of_group, chance_of_unusual_row
from steadfit._cleaning.wide import WideModel
from steadfit._columns import HOLE, UNSEEN, Schema
from steadfit._estimator import Axes, Record
from steadfit._runtime import map_in_threads, row_blocks, single_threaded_blas
from steadfit._typing import Array

Result = TypeVar("Result")

_BLOCK_CELLS = 1 << 16  # a block's arrays stay in the cache, and it repays a thread
_MOST_DRAWING_ROUNDS = 8


class Cells(NamedTuple):
    """A table as `Schema.read` gives it."""

    numbers: Array
    codes: Array

    def take(self, rows: Array | slice) -> Cells:
        return Cells(self.numbers[rows], self.codes[rows])

    def holes(self) -> Array:
        return np.hstack([np.isnan(self.numbers), self.codes == HOLE])


class Findings(NamedTuple):
    """Each array has a column for each number, and then for each category."""

    probabilities: Array
    suggestions: Array  # a number or a level's code, for the holes and the cells that were listed
    reasons: Array  # a kind of mistake


@dataclass(frozen=True, eq=False)
class CleaningModel(Record, kind="table cleaning"):
    """Its arrays of cells have a column for each number, and then for each category."""

    schema: Schema
    rows: NarrowModel | WideModel
    level_codes: Annotated[Array, Axes("all terms", holds="integers")]  # each term's, in `schema`
    first_terms: Annotated[Array, Axes("all category edges", holds="integers")]
    hole_codes: Annotated[Array, Axes("numbers", "hole codes", holds="floats")]
    lone_codes: Annotated[Array, Axes("numbers", holds="floats")]
    has_pattern: Annotated[Array, Axes("cells", holds="integers")]
    groups: Groups
    is_kept: Annotated[Array, Axes("cells", holds="integers")]

    @property
    def n_numbers(self) -> int:
        return len(self.hole_codes)

    @property
    def positions(self) -> Array:
        """In the table."""
        return np.append(self.schema.number_positions, self.schema.category_positions)

    def is_repaired(self, cells: Cells, probabilities: Array, repair: float | None) -> Array:
        if repair is None:
            return np.zeros(probabilities.shape, bool)
        repaired = (probabilities > repair) & ~self.has_pattern
        repaired[:, : self.n_numbers] |= is_code(cells.numbers, self.hole_codes)
        return repaired & ~self.is_kept

    def clean(self, cells: Cells, repair: float | None, backend: Backend) -> Array:
        """Fill and repair the cells in place, and return which have changed."""
        p = self.n_numbers
        changed = np.empty((len(cells.numbers), len(self.is_kept)), bool)

        def clean_block(rows: slice, backend: Backend) -> Array:
            block = cells.take(rows)
            found = self.examine(block, 1 if repair is None else repair, backend)
            is_new = self.is_repaired(block, found.probabilities, repair)
            changed[rows] = is_new | (block.holes() & ~self.is_kept)
            is_new[:, :p] &= ~is_code(block.numbers, self.hole_codes)
            np.copyto(block.numbers, found.suggestions[:, :p], where=changed[rows, :p])
            block.codes[changed[rows, p:]] = found.suggestions[:, p:][changed[rows, p:]]
            return np.count_nonzero(is_new, axis=0)

        self._warn_of_drift(sum(self.map_blocks(len(changed), clean_block, backend)), len(changed))
        return changed

    def map_blocks(
        self, n_rows: int, use: Callable[[slice, Backend], Result], backend: Backend
    ) -> list[Result]:
        """Call `use` with each block of rows, from several threads."""
        blocks = row_blocks(n_rows, len(self.is_kept), entries=_BLOCK_CELLS)
        threads = max(min(backend.thread_count(), len(blocks)), 1)
        # A lone block keeps the threads for its kernels.
        inner = backend.serial() if threads > 1 else backend
        with single_threaded_blas:
            return list(map_in_threads(lambda rows: use(rows, inner), blocks, threads))

    def probabilities(self, cells: Cells, backend: Backend) -> Array:
        return self._assess(cells, Request(), backend).probabilities

    def examine(self, cells: Cells, above: float, backend: Backend) -> Findings:
        """With suggestions for the holes, and for the cells whose probability is `above` this."""
        probabilities, rows, evidence = self._assess(cells, Request(suggestions=True), backend)
        wanted = cells.holes() | (probabilities > min(above, NEAR_CERTAIN))
        found = Findings(probabilities, *self._suggest(evidence, wanted))
        # A doubtful cell may share its blame, so it alone is left out, of a copy of its row.
        at, columns = np.nonzero((probabilities > above) & (probabilities <= NEAR_CERTAIN))
        if not len(at):
            return found
        copied, copy = at, np.arange(len(at))
        if isinstance(self.rows, WideModel):  # whose rows may hold hundreds of them
            copied, copy = np.unique(at, return_inverse=True)
        copies = MixedRows(
            rows.numbers[copied], rows.terms[copied], probabilities[copied] > NEAR_CERTAIN
        )
        copies.out[copy, columns] = True
        again = self._suggest(
            self.rows.weigh(copies, Request(suggestions=True), backend), copies.out
        )
        for whole, part in zip(found[1:], again, strict=True):
            whole[at, columns] = part[copy, columns]
        return found

    def quantiles(self, cells: Cells, levels: Array, backend: Backend) -> Array:
        """n x p x levels: of each number, given the rest of its row."""
        request = Request(quantile_levels=np.tile(levels, (*cells.numbers.shape, 1)))
        found = self._assess(cells, request, backend).evidence.quantiles
        return self._margins.notation.round(found, np.arange(self.n_numbers)[:, None])

    def draws(
        self, cells: Cells, repair: float | None, count: int, seed: int, backend: Backend
    ) -> tuple[list[Cells], Array]:
        """Cleaned copies whose holes are drawn at random, and which cells have changed."""
        holes = cells.holes()
        holes[:, : self.n_numbers] |= is_code(cells.numbers, self.hole_codes) & (repair is not None)
        holes &= ~self.is_kept
        cleaned = Cells(*map(np.copy, cells))
        changed = self.clean(cleaned, repair, backend)
        copies = [Cells(*map(np.copy, cleaned)) for _ in range(count)]

        def draw_block(rows: slice, backend: Backend) -> None:
            given = self._assess(cells.take(rows), Request(), backend).rows
            for number, copy in enumerate(copies):
                rng = np.random.default_rng([seed, number, rows.start])
                own = MixedRows(*map(np.copy, given))
                self._draw(own, holes[rows], copy.take(rows), rng, backend)

        self.map_blocks(len(holes), draw_block, backend)
        return copies, changed

    def _draw(
        self,
        rows: MixedRows,
        holes: Array,
        cells: Cells,
        rng: np.random.Generator,
        backend: Backend,
    ) -> None:
        """Draw a row's holes into `cells` one after another, so that they agree with each other.

        A row with more than eight draws several in each round.
        """
        p = self.n_numbers
        turns = np.where(holes, (holes.cumsum(axis=1) - 1) % _MOST_DRAWING_ROUNDS, -1)
        for turn in range(turns.max(initial=-1) + 1):
            at = np.flatnonzero((turns == turn).any(axis=1))
            is_due = turns[at] == turn
            levels = np.where(is_due[:, :p], rng.uniform(1e-3, 1 - 1e-3, (len(at), p)), np.nan)
            request = Request(quantile_levels=levels[..., None])
            evidence = self.rows.weigh(take_rows(rows, at), request, backend)
            i, j = np.nonzero(is_due[:, :p])
            drawn = self._margins.as_written(evidence.quantiles[i, j, 0], j)
            rows.numbers[at[i], j] = cells.numbers[at[i], j] = drawn
            i, c = np.nonzero(is_due[:, p:])
            rows.terms[at[i], c] = draw_terms(evidence.levels, self.first_terms, rng)[i, c]
            cells.codes[at[i], c] = self.level_codes[rows.terms[at[i], c]]

    @property
    def _margins(self) -> Margins:
        return self.rows.mistakes.margins

    @functools.cached_property
    def _term_tables(self) -> list[Array]:
        return term_tables(self.level_codes, self.first_terms, self.schema.n_levels)

    def _assess(self, cells: Cells, request: Request, backend: Backend) -> Assessment:
        margins, is_far = self._margins, self._margins.is_beyond(cells.numbers, FAR_OUT)
        codes = is_code(cells.numbers, self.hole_codes) | is_row_code(cells.numbers, is_far)
        # A column that hardly varied can neither judge a new value nor predict from it.
        is_unknown = (margins.varying_shares == 0) & is_far
        X = margins.tamed(cells.numbers)
        X[codes | is_unknown | (self.lone_codes == X)] = np.nan
        found = self.rows.assess(X, as_terms(cells.codes, self._term_tables), request, backend)
        is_novel = is_unknown.any(axis=1) | (cells.codes == UNSEEN).any(axis=1)
        self._spare_patterns(cells, found, is_novel, backend)
        found.probabilities[:, : self.n_numbers][codes] = 1
        found.evidence.reasons[codes] = CODE
        return found

    def _spare_patterns(
        self, cells: Cells, found: Assessment, is_novel: Array, backend: Backend
    ) -> None:
        """Lower, in place, the probabilities of odd numbers that have a common cause.

        A row `is_novel` if it has a level that the fit did not see: it is a group of one.
        """
        p, mistakes = self.n_numbers, self.rows.mistakes
        # What had to be tamed is too wild for any row, and a swap is itself a common cause.
        is_odd = found.rows.out[:, :p] & (found.rows.numbers == cells.numbers)
        is_odd &= found.evidence.reasons != SWAP
        rows, columns = np.nonzero(is_odd)
        chances = np.zeros(is_odd.shape)
        in_group = self.groups.explain(as_levels(*cells.take(rows), is_odd[rows]), columns)
        alone = chance_of_group(1, 1, self.rows.rates[columns], UNUSUAL_LEVELS)
        chances[rows, columns] = np.maximum(in_group, is_novel[rows] * alone)
        if len(at := np.flatnonzero(np.count_nonzero(is_odd, axis=1) > 1)):
            parts = self.rows.weigh(take_rows(found.rows, at), Request(parts=True), backend).parts
            blind = mistakes.blind_shares(parts), mean_rate(mistakes.rates[:, :CODE])
            chances[at] = np.maximum(chances[at], chance_of_unusual_row(is_odd[at], *blind))
        found.probabilities[:, :p] *= 1 - (1 - GARBAGE_SHARE) * chances

    def _suggest(self, evidence: Evidence, wanted: Array) -> tuple[Array, Array]:
        """The suggestions and reasons of `Findings`."""
        p, margins = self.n_numbers, self._margins
        suggestions, reasons = np.full(wanted.shape, np.nan), np.zeros(wanted.shape, np.int8)
        reasons[:, :p] = evidence.reasons
        at = np.nonzero(wanted[:, :p])
        values = evidence.suggestions[at]
        suggestions[at] = np.where(
            reasons[at] >= FACTOR,  # an original, which may be a rare value
            margins.notation.round(values, at[1]),
            margins.as_written(values, at[1]),
        )
        for c, first in enumerate(self.first_terms[:-1]):
            asked = np.flatnonzero(wanted[:, p + c])
            likeliest = evidence.levels[asked, first : self.first_terms[c + 1]].argmax(axis=1)
            suggestions[asked, p + c] = self.level_codes[first + likeliest]
        return suggestions, reasons

    def _warn_of_drift(self, n_repairs: Array | int, n_rows: int) -> None:
        """A row is judged alone, so the rows of a batch that has moved on cannot vouch for it."""
        most = (DRIFTED_SHARE + PATTERN_RATIO * self.rows.rates) * n_rows
        at = self.positions[n_repairs > np.maximum(most, PATTERN_CELLS)]
        if len(at):
            warnings.warn(
                f"Far more cells were overwritten in {[self.schema.names[j] for j in at]} than the "
                "fitted table had mistakes. These rows may be true, and unlike that table's. Fit "
                "on rows like them, or use TableCleaner's keep or repair=None.",
                stacklevel=4,
            )


def term_tables(level_codes: Array, first_terms: Array, n_levels: Array) -> list[Array]:
    """For each category, the term of each code, or -1. The last two are for UNSEEN and HOLE."""
    tables = [np.full(count + 2, -1, np.int32) for count in n_levels]
    for c, table in enumerate(tables):
        terms = np.arange(first_terms[c], first_terms[c + 1])
        table[level_codes[terms]] = terms
    return tables


def as_terms(codes: Array, tables: list[Array]) -> Array:
    terms = np.empty_like(codes)
    for c, table in enumerate(tables):
        terms[:, c] = table[codes[:, c]]
    return terms
