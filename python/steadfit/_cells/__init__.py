"""What each cell should be, given its row. Numbers in, numbers out."""

from steadfit._cells.learning import Learnt, describe_cells, learn_cells
from steadfit._cells.model import CellMap, CellModel, standardise
from steadfit._cells.pending import PendingCells
from steadfit._cells.sampling import draw_sample, rows_to_sample, sample_bytes
