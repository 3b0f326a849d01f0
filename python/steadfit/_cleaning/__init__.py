"""Cleaning a table: which cells are wrong, and what belongs in them."""

from steadfit._cleaning.estimator import TableCleaner
from steadfit._cleaning.repairs import Repairs, cell_map, clean_numbers
from steadfit._cleaning.reports import DOUBTFUL
