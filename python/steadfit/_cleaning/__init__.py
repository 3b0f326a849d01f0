"""Cleaning a table: which cells are wrong, and what belongs in them."""

from steadfit._cleaning.answers import cell_map, clean
