"""Each estimator's fit on simulated data of any size, for `bench.scale` and `bench.threads`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import steadfit
from steadfit.datasets import make_subspace_outliers

from .speed import problems

VOTES_PER_ITEM = 5
Fit = Callable[[], Any]


class Subject(NamedTuple):
    """`prepare` takes the sizes by name, and returns the fit to time."""

    prepare: Callable[..., Fit]
    sizes: dict[str, int]
    long_rows: int  # enough for a fit of over half a second


def classifier(name: str, **options: Any) -> Callable[..., Fit]:
    def prepare(rows: int, features: int, labels: int) -> Fit:
        X, D = problems.distributions(rows, features, labels)
        return lambda: getattr(steadfit, name)(**options).fit(X, D)

    return prepare


def simulated_votes(D: np.ndarray, voters: int) -> steadfit.Votes:
    """Each voter knows the top label with their own probability, or else guesses."""
    rows, labels = D.shape
    rng = np.random.default_rng(0)
    items = np.arange(rows).repeat(VOTES_PER_ITEM)
    first_voter = rng.integers(voters, size=rows).repeat(VOTES_PER_ITEM)
    who = (first_voter + np.tile(np.arange(VOTES_PER_ITEM), rows)) % voters
    knows = rng.random(len(items)) < rng.uniform(0.3, 0.9, voters)[who]
    cast = np.where(knows, D.argmax(axis=1)[items], rng.integers(labels, size=len(items)))
    return steadfit.Votes.from_table(items, who, cast)


def crowd(rows: int, features: int, labels: int, voters: int) -> Fit:
    X, D = problems.distributions(rows, features, labels)
    votes = simulated_votes(D, voters)
    return lambda: steadfit.CrowdLDL4C().fit(X, votes)


def consensus(rows: int, labels: int, voters: int) -> Fit:
    votes = simulated_votes(problems.distributions(rows, 8, labels)[1], voters)
    return lambda: steadfit.Consensus().fit(votes)


def cleaner(rows: int, features: int) -> Fit:
    """A fifth of the columns are categories, a fifth are skewed, and 10% of the cells are holes."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 3)) @ rng.standard_normal((3, features))
    X += rng.standard_normal(X.shape)
    X[rng.random(X.shape) < 0.1] = np.nan
    table = pd.DataFrame(X.round(2)).add_prefix("x")
    for name in table.columns[::5]:
        table[name] = pd.qcut(table[name], 4, labels=list("abcd"))
    for name in table.columns[1::5]:
        table[name] = (100 * np.exp(table[name] / 2)).round(2)
    return lambda: steadfit.TableCleaner().fit_transform(table)


def reducer(name: str, missing: float = 0, **options: Any) -> Callable[..., Fit]:
    def prepare(rows: int, features: int, components: int, **more: int) -> Fit:
        X = make_subspace_outliers(rows, features, components, random_state=0)[0]
        X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
        sizes = {"n_components": components} | {f"n_{axis}": size for axis, size in more.items()}
        return lambda: getattr(steadfit, name)(**sizes, **options).fit(X)

    return prepare


LABELLED = {"rows": 20_000, "features": 32, "labels": 5}
TABLE = {"rows": 20_000, "features": 64, "components": 3}
NEIGHBOURS = TABLE | {"neighbors": 10}
SUBJECTS = {
    "LDL4C": Subject(classifier("LDL4C"), LABELLED, 600_000),
    "LDL4C, RBF": Subject(classifier("LDL4C", kernel="rbf"), LABELLED | {"rows": 5000}, 20_000),
    "LDL4CCV": Subject(classifier("LDL4CCV"), LABELLED | {"rows": 2000}, 2000),
    "KernelRidgeLDL": Subject(classifier("KernelRidgeLDL"), LABELLED | {"rows": 3000}, 5000),
    "CrowdLDL4C": Subject(crowd, LABELLED | {"voters": 100}, 100_000),
    "Consensus": Subject(consensus, {"rows": 20_000, "labels": 5, "voters": 100}, 500_000),
    "TableCleaner, with transform": Subject(cleaner, {"rows": 20_000, "features": 10}, 200_000),
    "RobustPCA, whole rows": Subject(reducer("RobustPCA", cellwise=False), TABLE, 600_000),
    "RobustPCA, 10% missing": Subject(reducer("RobustPCA", missing=0.1), TABLE, 100_000),
    "RGDR": Subject(reducer("RGDR"), NEIGHBOURS, 50_000),
    "RGDRDetector": Subject(reducer("RGDRDetector"), NEIGHBOURS, 200_000),
    "RGDRDetector, novelty": Subject(reducer("RGDRDetector", novelty=True), NEIGHBOURS, 200_000),
}
