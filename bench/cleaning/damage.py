"""Seeded mistakes and holes. A mistake maps a true value to a written one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .tables import categories_of, numbers_of

WRONG_SHARE, HOLE_SHARE = 0.02, 0.15


class Place(NamedTuple):
    """What a mistake may know beside the true value."""

    column: np.ndarray  # its values, without the holes
    decimals: int
    rng: np.random.Generator


Mistake = Callable[[float, Place], float]


def _retyped(value: float, place: Place, edit: Callable[[list[str], int], None]) -> float:
    """`edit(digits, at)` changes the significant digits, at one of the first three but the last."""
    digits = list(str(round(abs(value) * 10**place.decimals)))
    if len(digits) > 1:
        edit(digits, place.rng.integers(min(len(digits) - 1, 3)))
    return np.copysign(int("".join(digits)) / 10**place.decimals, value)


def times(*factors: float) -> Mistake:
    return lambda value, place: round(value * place.rng.choice(factors), place.decimals)


def swapped_digits(value: float, place: Place) -> float:
    return _retyped(value, place, lambda digits, at: digits.insert(at, digits.pop(at + 1)))


def wrong_key(value: float, place: Place) -> float:
    def press(digits: list[str], at: int) -> None:
        digits[at] = str(place.rng.integers(10))

    return _retyped(value, place, press)


def lost_digit(value: float, place: Place) -> float:
    return _retyped(value, place, lambda digits, at: digits.__delitem__(at))


def doubled_digit(value: float, place: Place) -> float:
    return _retyped(value, place, lambda digits, at: digits.insert(at, digits[at]))


def from_another_row(value: float, place: Place) -> float:
    return place.rng.choice(place.column)


def code(value: float, place: Place) -> float:
    return place.rng.choice([0, -1, 999])


def offset(value: float, place: Place) -> float:
    size = place.rng.uniform(2, 6) * place.column.std()
    return round(value + place.rng.choice([-size, size]), place.decimals)


# None swaps a cell with its neighbour on the right.
NAMED = [times(10), times(1000), swapped_digits, from_another_row, code, None]
# The cleaner has no model of these: inches and pounds for centimetres and kilograms, and so on.
UNNAMED = [times(2.54, 1 / 2.54, 2.2046), wrong_key, lost_digit, doubled_digit, offset]


def with_mistakes(
    table: pd.DataFrame, mistakes: Sequence[Mistake | None], rng: np.random.Generator
) -> pd.DataFrame:
    """Each kind is equally common. The same share of each category gets another row's level."""
    numbers = numbers_of(table)
    truth = table[numbers].to_numpy(float)
    written, p = truth.copy(), len(numbers)
    places = [_place(column[~np.isnan(column)], rng) for column in truth.T]
    cells = rng.permutation(np.argwhere(~np.isnan(truth)))
    n_left, turn = WRONG_SHARE * len(cells), 0
    for i, j in cells:
        mistake, touched = mistakes[turn % len(mistakes)], [j, (j + 1) % p]
        if mistake is None:
            new = truth[i, touched[::-1]]
        else:
            touched, new = [j], np.array([mistake(truth[i, j], places[j])])
        is_free = (written[i, touched] == truth[i, touched]).all()
        if is_free and not np.isclose(new, truth[i, touched]).any():
            written[i, touched] = new
            n_left, turn = n_left - len(new), turn + 1
        if n_left <= 0:
            break
    damaged = table.assign(**dict(zip(numbers, written.T, strict=True)))
    for name in categories_of(table):
        levels = table[name].dropna()
        for row, level in levels[rng.random(len(levels)) < WRONG_SHARE].items():
            damaged.loc[row, name] = rng.choice(levels[levels != level])
    return damaged


def _place(column: np.ndarray, rng: np.random.Generator) -> Place:
    fitting = (d for d in range(6) if np.isclose(column, column.round(d), rtol=1e-9).all())
    return Place(column, next(fitting, 6), rng)


def with_holes(table: pd.DataFrame, by_chance: bool, rng: np.random.Generator) -> pd.DataFrame:
    """Holes fall `by_chance`, or else most often at one end of a column that stays whole."""
    numbers = numbers_of(table)
    names = numbers + categories_of(table)
    chances = pd.DataFrame(1.0, table.index, names)
    if not by_chance:
        cause = rng.choice([name for name in numbers if table[name].nunique() >= 10])
        ranks = table[cause].rank(pct=True).fillna(0.5)
        for name in names:
            chances[name] = (name != cause) * (ranks - rng.integers(2)) ** 2
    holes = rng.random(chances.shape) < HOLE_SHARE * chances / chances.mean(axis=None)
    holed = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean"))
    return holed.mask(holes.reindex(columns=table.columns, fill_value=False))
