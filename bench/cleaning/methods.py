"""The cleaners and imputers. Each takes a frame, and answers with frames."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from steadfit import RobustPCA, TableCleaner

from .tables import categories_of, numbers_of


class Answer(NamedTuple):
    cleaned: pd.DataFrame  # may lack the categories
    suspicion: Any = None  # a function that gives a frame; higher is worse
    intervals: Any = None  # a function that gives two


def table_cleaner(table: pd.DataFrame, seed: int) -> Answer:
    cleaner = TableCleaner(random_state=seed).fit(table)
    return Answer(
        cleaner.transform(table),
        lambda: cleaner.error_probability(table),
        lambda: cleaner.intervals(table),
    )


def robust_pca(table: pd.DataFrame, seed: int) -> Answer:
    numbers = table[numbers_of(table)]
    model = RobustPCA(random_state=seed).fit(numbers)
    return Answer(model.clean(numbers), lambda: model.cell_map(numbers).residuals.abs())


def far_out_to_median(table: pd.DataFrame, seed: int) -> Answer:
    """The rule of thumb: what lies three interquartile ranges beyond a quartile is wrong."""
    numbers = table[numbers_of(table)].astype(float)
    low, median, high = (numbers.quantile(level) for level in (0.25, 0.5, 0.75))
    beyond = np.maximum(low - numbers, numbers - high) / (high - low).replace(0, np.inf)
    return Answer(numbers.mask(beyond > 3).fillna(median), lambda: beyond)


def iterative_imputer(table: pd.DataFrame, seed: int) -> Answer:
    """On standardised numbers and dummy columns. A category gets its likeliest level.

    The commonest level has no column. With one, the dummies would only predict each other.
    """
    numbers, categories = table[numbers_of(table)], categories_of(table)
    levels = [table[name].value_counts().index for name in categories]
    dummies = [
        pd.get_dummies(table[name], dtype=float).reindex(columns=own[1:]).mask(table[name].isna())
        for name, own in zip(categories, levels, strict=True)
    ]
    mean, deviation = numbers.mean(), numbers.std().replace(0, 1)
    parts = [(numbers - mean) / deviation, *dummies]
    filled = IterativeImputer(random_state=seed).fit_transform(np.hstack(parts))
    scaled, *scores = np.hsplit(filled, np.cumsum([part.shape[1] for part in parts[:-1]]))
    cleaned = numbers.fillna(pd.DataFrame(scaled, table.index, numbers.columns) * deviation + mean)
    for name, own, score in zip(categories, levels, scores, strict=True):
        cleaned[name] = own[np.column_stack([1 - score.sum(axis=1), score]).argmax(axis=1)]
    return Answer(cleaned)


def miss_forest(table: pd.DataFrame, seed: int) -> Answer:
    """Stekhoven and Bühlmann's loop, in three rounds of 30 extremely randomised trees."""
    numbers, categories = numbers_of(table), categories_of(table)
    levels = {name: table[name].astype("category").cat for name in categories}
    codes = {name: own.codes.where(own.codes >= 0) for name, own in levels.items()}
    given = table[numbers].assign(**codes).astype(float)
    filled = given.fillna(given[numbers].mean()).fillna(given.mode().iloc[0])
    for name in 3 * [name for name in given if given[name].hasnans]:
        trees = ExtraTreesClassifier if name in levels else ExtraTreesRegressor
        forest = trees(30, min_samples_leaf=2, max_features=0.5, random_state=seed)
        others, holes = filled.drop(columns=name), given[name].isna()
        forest.fit(others[~holes], given[name][~holes])
        filled.loc[holes, name] = forest.predict(others[holes])
    named = {name: own.categories[filled[name].astype(int)] for name, own in levels.items()}
    return Answer(filled.assign(**named))


CLEANERS = {
    "TableCleaner": table_cleaner,
    "RobustPCA.clean": robust_pca,
    "Tukey's fences": far_out_to_median,
}
IMPUTERS = {
    "TableCleaner": table_cleaner,
    "RobustPCA.clean": robust_pca,
    "IterativeImputer": iterative_imputer,
    "missForest": miss_forest,
}
