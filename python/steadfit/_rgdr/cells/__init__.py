"""Missing and wrong cells: scaling, the cell model, and the subspace of the cells it trusts."""

from steadfit._rgdr.cells.answers import cell_map, clean
from steadfit._rgdr.cells.components import choose_components
from steadfit._rgdr.cells.learning import Learnt, describe_cells, learn_cells
from steadfit._rgdr.cells.limits import refuse_too_large, sample_bytes
from steadfit._rgdr.cells.model import CellMap, CellModel
from steadfit._rgdr.cells.sampling import draw_sample
from steadfit._rgdr.cells.scaling import column_scales, summarise_columns
from steadfit._rgdr.cells.subspace import CellFit, fit_subspace

__all__ = [
    "CellFit",
    "CellMap",
    "CellModel",
    "Learnt",
    "cell_map",
    "choose_components",
    "clean",
    "column_scales",
    "describe_cells",
    "draw_sample",
    "fit_subspace",
    "learn_cells",
    "refuse_too_large",
    "sample_bytes",
    "summarise_columns",
]
