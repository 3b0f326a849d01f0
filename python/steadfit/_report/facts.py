"""What a report says, as plain data. The template decides how it looks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from steadfit._columns import Table
from steadfit._typing import Array

# These bound the size of the file, whatever the size of the data.
MOST_ROWS = 500  # of a listing
MOST_BANDS = 120  # into which a picture pools the rows


class Field(NamedTuple):
    """A column of a listing. Its style is one of those in `writing.STYLES`."""

    title: str
    style: str
    values: Any


@dataclass(frozen=True)
class Listing:
    """A table that sorts and downloads. It holds the first rows of `total`."""

    name: str
    fields: list[Field]
    total: int

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(one.values[:MOST_ROWS] for one in self.fields), strict=True))


class Bar(NamedTuple):
    height: float
    is_marked: bool
    title: str


@dataclass(frozen=True)
class Bars:
    """Bars side by side. Ticks and the marker are (share of the width, text)."""

    bars: list[Bar]
    ticks: list[tuple[float, str]]
    axis: str
    top: str  # what the full height stands for
    marker: tuple[float, str] | None = None


class Cell(NamedTuple):
    text: Any
    tone: str = ""
    depth: float = 1.0
    title: str = ""
    was: Any = None  # shown struck out


@dataclass(frozen=True)
class Grid:
    """Coloured cells, with a name for each row and column. The legend maps tones to words."""

    corner: str
    columns: list[Any]
    rows: list[tuple[Any, list[Cell]]]
    legend: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Strips:
    """For each name, marks along all the rows: (tone, band, depth)."""

    strips: list[tuple[Any, list[tuple[str, int, float]]]]
    n_bands: int
    ticks: list[tuple[float, str]]
    legend: dict[str, str]


class Section(NamedTuple):
    title: str
    text: str
    body: Listing | Bars | Grid | Strips | None


class Facts(NamedTuple):
    title: str
    summary: list[str]
    figures: list[tuple[str, str]]  # a number, and what it counts
    sections: list[Section]


def columns_of(result: Any, rows: Any = None) -> dict[str, Array]:
    """An estimator's table, of any library, as arrays of objects with None for what is missing."""
    table = Table.of(result)
    rows = np.arange(table.n_rows) if rows is None else rows
    return {name: table.values(rows, np.array(at)) for at, name in enumerate(table.names)}


def series_of(result: Any, name: str) -> Any:
    table = Table.of(result)
    return table.series(table.names.index(name))


def floats_of(result: Any, name: str) -> Array:
    return series_of(result, name).floats()


def band_starts(n_rows: int, most: int = MOST_BANDS) -> Array:
    return np.linspace(0, n_rows, min(n_rows, most), endpoint=False).astype(np.intp)


def band_shares(is_marked: Array, most: int = MOST_BANDS) -> Array:
    """The share of each band's rows that are marked."""
    starts = band_starts(len(is_marked), most)
    return np.add.reduceat(is_marked, starts, dtype=np.intp) / np.diff([*starts, len(is_marked)])


def row_ticks(n_rows: int) -> list[tuple[float, str]]:
    """Positions, since a label would put into the file a row that it does not show."""
    rows = sorted({0, n_rows // 2, n_rows - 1})
    return [(row / max(n_rows - 1, 1), f"{row:,}") for row in rows]
