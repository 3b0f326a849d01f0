"""The TableCleaner estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from steadfit._backend import Backend
from steadfit._cleaning import learning, reports
from steadfit._cleaning.model import Cells, CleaningModel
from steadfit._columns import Schema, Table
from steadfit._estimator import Columns, FeatureEstimator, Record
from steadfit._input import check_number, check_share
from steadfit._runtime import require_memory
from steadfit._typing import Array

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, eq=False)
class CleanerModel(Record, kind="table cleaner"):
    cleaning: CleaningModel

    @property
    def columns(self) -> Columns:
        header = self.cleaning.schema.header
        has_names = header.names is not None and all(type(name) is str for name in header.names)
        return Columns(header.count, np.array(header.names, object) if has_names else None)


class TableCleaner(OneToOneFeatureMixin, TransformerMixin, FeatureEstimator):
    """Fills the holes of a table of any columns, and repairs its near-certain mistakes.

    A rare value is not a wrong one. A cell is wrong when some way of making a mistake explains it
    better than its row does. So there are two models, and the answer is their odds. True rows
    follow a mixture of Student regressions of the numbers on the categories, on three scales: a
    Gaussian copula, the logarithm and the columns' own. The mistakes are a slipped decimal point,
    swapped digits, swapped columns, a code, and a value that does not fit its row. Their rates are
    learnt from the table, so a clean table is left alone.

    Numbers, booleans and categories are modelled. Ids, dates and free text pass through exactly.
    Every method takes a pandas, Polars, Arrow or numpy table, and returns one of its kind. A row's
    result does not depend on its batch.

    Parameters
    ----------
    repair : float or None, default=0.9
        A cell is overwritten only above this probability of being wrong. None fills holes only.
    keep : name, list of names or None, default=None
        Columns never to change, not even their holes. They still help to predict the others.
    kinds : dict or None, default=None
        A column's kind, where the guess is wrong: "number", "category", "boolean", "id", "date" or
        "text". `column_report` shows the guesses.
    missing_values : value, list, dict or None, default=None
        Codes that stand for a hole, beside NaN and null. A dict gives them for each column.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the fit and `sample`. None behaves as 0.
    verbose : int, default=0
        1 shows a progress bar of the fit, 2 prints every round.

    Attributes
    ----------
    kinds_ : dict
        The kind of each column.
    n_features_in_, feature_names_in_
        The number of columns, and their names if all are text.

    References
    ----------
    The model of true rows is a mixture of general location models (Little and Rubin, Statistical
    Analysis with Missing Data). Weighing the chance of a slip against that of the truth is the
    noisy channel of spelling correction (Kernighan, Church and Gale, 1990).

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import TableCleaner
    >>> rng = np.random.default_rng(0)
    >>> fare, tip = rng.lognormal(2.5, 0.6, 500).round(1), rng.uniform(0, 5, 500).round(1)
    >>> rides = np.column_stack([fare, tip, (fare + tip).round(1)])
    >>> rides[:2].tolist()
    [[13.1, 4.2, 17.3], [11.3, 3.3, 14.6]]
    >>> rides[0, 0], rides[1, 2] = 1310, np.nan
    >>> TableCleaner().fit_transform(rides)[:2].tolist()
    [[13.1, 4.2, 17.3], [11.3, 3.3, 14.6]]
    """

    _model_type = CleanerModel

    def __init__(
        self,
        repair: float | None = 0.9,
        keep: Any = None,
        kinds: dict[Any, str] | None = None,
        missing_values: Any = None,
        *,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.repair = repair
        self.keep = keep
        self.kinds = kinds
        self.missing_values = missing_values
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = False, True
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def kinds_(self) -> dict[Any, str]:
        schema = self._model.cleaning.schema
        return dict(zip(schema.names, schema.kinds, strict=True))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the table's true rows and its mistakes, from up to 20,000 rows. `y` is ignored."""
        self._check_parameters()
        table = Table.of(X)
        schema = Schema.of(table, self.kinds, self.missing_values)
        is_kept = _kept_cells(schema, self.keep)
        learning.refuse_too_large(schema, table.n_rows)
        with self._progress("round") as progress:
            cells, seed, backend = Cells(*schema.read(table)), self._seed(), self._get_backend()
            model = learning.learn(schema, cells, is_kept, seed, backend, progress)
        self._model = CleanerModel(model)
        return self

    def transform(self, X: Any) -> Any:
        """Return X with its holes filled and its near-certain mistakes repaired.

        The columns, their types and the index stay, and every other cell is exactly as it was.
        """
        model, table, cells = self._read(X, copies=2)
        return write(model, table, cells, model.clean(cells, self.repair, self._get_backend()))

    def error_probability(self, X: Any) -> Any:
        """Return each cell's probability of being wrong, as a table of X's shape.

        It is 0 for holes, and for the columns that are passed through.
        """
        model, table, cells = self._read(X, copies=2)
        result = np.empty((table.n_rows, len(table.names)))

        def store(rows: slice, backend: Backend) -> None:
            found = model.probabilities(cells.take(rows), backend)
            result[rows] = model.schema.spread(*np.hsplit(found, [model.n_numbers]))

        model.map_blocks(table.n_rows, store, self._get_backend())
        return table.like(result)

    def suspects(self, X: Any, above: float = reports.DOUBTFUL) -> Any:
        """Return a row for each cell whose probability of being wrong is `above` this, worst first.

        The columns are row (its label in a pandas index, else its position), column, value,
        probability, reason, suggestion, and repaired (whether `transform` overwrites it).
        """
        check_share("above", above)
        model, table, cells = self._read(X, copies=1)
        found = reports.find_suspects(model, cells, above, self.repair, self._get_backend())
        return reports.suspects_table(model, table, found)

    def column_report(self, X: Any) -> Any:
        """Return a row for each column of X.

        The columns are column, kind, holes, suspects, repairs, sum_change (what the repairs add, as
        a share of the sum of the values' sizes), code (a number that may mark a hole) and note.
        """
        model, table, cells = self._read(X, copies=1)
        backend = self._get_backend()
        found = reports.find_suspects(model, cells, reports.DOUBTFUL, self.repair, backend)
        return reports.column_table(model, table, cells, found)

    def intervals(self, X: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Return (low, high): tables of the numeric columns that bound each cell, given its row.

        A cell's own value has no say, so holes have bounds too. A numeric column that is not
        modelled as a number, such as an id, is its own bound.
        """
        check_share("coverage", coverage)
        model, table, cells = self._read(X, copies=3)
        schema, levels = model.schema, np.array([1 - coverage, 1 + coverage]) / 2
        positions, bounds = _own_bounds(schema, table)
        modelled = np.searchsorted(positions, schema.number_positions)

        def store(rows: slice, backend: Backend) -> None:
            found = model.quantiles(cells.take(rows), levels, backend)
            bounds[:, rows, modelled] = np.moveaxis(found, -1, 0)

        model.map_blocks(table.n_rows, store, self._get_backend())
        return table.like(bounds[0], positions), table.like(bounds[1], positions)

    def sample(self, X: Any, n_draws: int = 5) -> list[Any]:
        """Return `n_draws` tables like `transform`'s, with the holes drawn at random.

        Analyse each, and pool the results by Rubin's rules. The draws carry the uncertainty of each
        hole given its row, and not that of the fitted model.
        """
        check_number("n_draws", n_draws, 1, integer=True)
        model, table, cells = self._read(X, copies=2 + n_draws)
        seed = self._seed()
        drawn, changed = model.draws(cells, self.repair, n_draws, seed, self._get_backend())
        return [write(model, table, one, changed) for one in drawn]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_share("repair", self.repair, 1, also=(None,))

    def _read(self, X: Any, copies: int) -> tuple[CleaningModel, Table, Cells]:
        """`copies` is how many float64 copies of X the caller will hold."""
        model = self._model.cleaning
        self._check_parameters()
        table = model.schema.align(X, type(self).__name__)
        n_bytes = 8.0 * copies * table.n_rows * len(table.names)
        require_memory(n_bytes, f"Cleaning {table.n_rows:,} rows", "Pass fewer at a time.")
        return model, table, Cells(*model.schema.read(table))


def write(model: CleaningModel, table: Table, cells: Cells, changed: Array) -> Any:
    return model.schema.write(table, *cells, *np.hsplit(changed, [model.n_numbers]))


def _kept_cells(schema: Schema, keep: Any) -> Array:
    """For each number and then each category. One kept dummy column keeps its whole group."""
    count = len(schema.number_positions) + len(schema.category_positions)
    places = np.arange(1, count + 1)
    of_columns = schema.spread(*np.split(places, [len(schema.number_positions)]))
    return np.isin(places, of_columns[schema.positions(keep, "keep")])


def _own_bounds(schema: Schema, table: Table) -> tuple[Array, Array]:
    """The positions of the numeric columns, and 2 x n x those with the values that are given."""
    modelled = set(schema.number_positions.tolist())
    positions = [
        at
        for at in range(len(table.names))
        if at in modelled or table.series(at).holds in ("float", "integer")
    ]
    bounds = np.empty((2, table.n_rows, len(positions)))
    for j, at in enumerate(positions):
        if at not in modelled:
            bounds[:, :, j] = values = table.series(at).floats()
            if schema.kinds[at] in ("dummy", "boolean"):
                bounds[:, np.isnan(values), j] = [[0], [1]]
    return np.array(positions, np.intp), bounds
