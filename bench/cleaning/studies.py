"""What is measured. The truth is the table as published, which has a few mistakes of its own."""

import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from ..runner.study import Figures, Run, Study
from . import damage
from .methods import CLEANERS, IMPUTERS
from .tables import MIXED, UNUSUAL, categories_of, load, numbers_of

LARGEST_ERROR = 10  # standard deviations, so that a few wild cells do not decide a table's figure


def _table(name: str, run: Run) -> pd.DataFrame:
    return load(name, run.data)[: 150 if run.tiny else None]


def _differs(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """The cells of `before` that have a value, and another one in `after`."""
    return before.notna() & (before.astype(object) != after[before.columns].astype(object))


def harm(method: Any, name: str, run: Run) -> Figures:
    table = _table(name, run)
    numbers, levels = table[numbers_of(table)], table[categories_of(table)]
    cleaned = method(table, run.seed).cleaned
    moves = (cleaned[numbers.columns] - numbers).sum().abs() / numbers.abs().sum()
    figures = {
        "numbers": 100 * _differs(numbers, cleaned).sum(axis=None) / numbers.count().sum(),
        "sum": 100 * moves.max(),
        "levels": 0,
    }
    if levels.size and set(levels) <= set(cleaned):
        figures["levels"] = 100 * _differs(levels, cleaned).sum(axis=None) / levels.count().sum()
    return figures


def mistakes(kinds: list[Any], method: Any, name: str, run: Run) -> Figures:
    table = _table(name, run)
    damaged = damage.with_mistakes(table, kinds, np.random.default_rng(run.seed))
    truth, answer = table[numbers_of(table)], method(damaged, run.seed)

    def error(written: pd.DataFrame) -> float:
        sizes = (written[truth.columns] - truth).abs() / truth.std()
        return sizes.clip(upper=LARGEST_ERROR).sum(axis=None)

    is_known, is_wrong = truth.notna().to_numpy(), _differs(truth, damaged).to_numpy()
    is_changed = _differs(damaged[truth.columns], answer.cleaned).to_numpy()
    suspicion = answer.suspicion()[truth.columns].fillna(0).to_numpy()
    return {
        "ranking": average_precision_score(is_wrong[is_known], suspicion[is_known]),
        "left": error(answer.cleaned) / error(damaged),
        "precision": is_wrong[is_changed].mean(),
    }


def fill_error(table: pd.DataFrame, holed: pd.DataFrame, filled: pd.DataFrame) -> float:
    """The root mean square error in each column's holes, over its deviation; then their mean."""
    truth = table[numbers_of(table)]
    errors = (filled[truth.columns] - truth).where(holed.isna()) / truth.std()
    return np.sqrt((errors**2).mean()).mean()


def holes(by_chance: bool, method: Any, name: str, run: Run) -> Figures:
    table = _table(name, run)
    holed = damage.with_holes(table, by_chance, np.random.default_rng(run.seed))
    is_hidden, start = holed.isna() & table.notna(), time.process_time()
    answer = method(holed, run.seed)
    figures = {"seconds": time.process_time() - start}
    truth = table[numbers_of(table)].where(is_hidden)
    figures["error"] = fill_error(table, holed, answer.cleaned)
    levels = table[categories_of(table)].astype(object).where(is_hidden)
    if levels.size and set(levels) <= set(answer.cleaned):
        figures["levels"] = (
            1 - _differs(levels, answer.cleaned).sum(axis=None) / levels.count().sum()
        )
    if answer.intervals:
        low, high = (side[truth.columns] for side in answer.intervals())
        figures["held"] = ((low <= truth) & (truth <= high)).sum(axis=None) / truth.count().sum()
    return figures


def _harm_study(name: str, tables: list[str]) -> Study:
    figures = {
        "numbers": "numbers overwritten, in percent",
        "sum": "the largest move of a column's sum, in percent",
        "levels": "categories overwritten, in percent",
    }
    return Study(name, tables, CLEANERS, harm, _titled(name, figures))


def _mistakes_study(name: str, kinds: list[Any]) -> Study:
    figures = {
        "ranking": "average precision",
        "left": "error after cleaning, over that before",
        "precision": "share of the overwritten numbers that were planted",
    }
    return Study(name, MIXED, CLEANERS, partial(mistakes, kinds), _titled(name, figures))


def _holes_study(name: str, by_chance: bool) -> Study:
    figures = {
        "error": "root mean square error, in standard deviations",
        "levels": "share of the categories that are right",
        "held": "share within the 90% intervals",
        "seconds": "CPU seconds",
    }
    return Study(name, MIXED, IMPUTERS, partial(holes, by_chance), _titled(name, figures))


def _titled(study: str, figures: dict[str, str]) -> dict[str, str]:
    return {figure: f"{study}: {title}" for figure, title in figures.items()}


STUDIES = [
    _harm_study("undamaged", MIXED),
    _harm_study("undamaged-unusual", UNUSUAL),
    _mistakes_study("named-mistakes", damage.NAMED),
    _mistakes_study("unnamed-mistakes", damage.UNNAMED),
    _holes_study("holes", by_chance=True),
    _holes_study("dependent-holes", by_chance=False),
]
