"""The tables of the comparisons. The peers' environment imports this, so it needs no steadfit."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.io import loadmat

MOST_ROWS = 3000  # of a table with planted cells
FAULT_ROW = 160  # where each Tennessee Eastman fault begins
OUTLIER_SETS = [
    "annthyroid", "breastw", "Cardiotocography", "fault", "Hepatitis", "landsat", "mammography",
    "PageBlocks", "SpamBase", "Stamps", "thyroid", "Waveform", "WDBC", "Wilt", "wine", "WPBC",
    "yeast",
]  # fmt: skip


class Damage(NamedTuple):
    """Shares of cells and rows, for `near_subspace`."""

    wrong: float = 0.0
    shift: float = 10.0
    missing: float = 0.0
    clustered: float = 0.0
    scattered: float = 0.0


DAMAGES = {
    "none": Damage(),
    "30% missing": Damage(missing=0.3),
    "5% wrong": Damage(wrong=0.05),
    "20% wrong": Damage(wrong=0.2),
    "10% wrong by 3": Damage(wrong=0.1, shift=3),
    "10% wrong, 20% missing, 10% of rows clustered": Damage(0.1, missing=0.2, clustered=0.1),
    "10% wrong, 20% missing, 20% of rows scattered": Damage(0.1, missing=0.2, scattered=0.2),
    "20% missing, 20% of rows clustered": Damage(missing=0.2, clustered=0.2),
}


class NearSubspace(NamedTuple):
    X: np.ndarray
    basis: np.ndarray  # orthonormal rows
    clean_rows: np.ndarray  # the rows that are not outliers, before any cell was damaged
    is_outlier: np.ndarray


def near_subspace(
    damage: Damage, seed: int, n: int = 600, p: int = 50, d: int = 5, distance: float = 8.0
) -> NearSubspace:
    """Deviations 5 down to 2 and noise 0.3. A cluster lies `distance` off the subspace."""
    rng = np.random.default_rng(seed)
    *basis, away = np.linalg.qr(rng.normal(size=(p, d + 1)))[0].T
    noise = rng.normal(scale=0.3, size=(n, p))
    X = rng.normal(size=(n, d)) * np.linspace(5, 2, d) @ basis + noise
    is_outlier = rng.permutation(n) < n * (damage.clustered + damage.scattered)
    clean_rows = X[~is_outlier]
    outliers = distance * away + noise if damage.clustered else rng.normal(scale=5, size=(n, p))
    X[is_outlier] = outliers[is_outlier]
    X[rng.random((n, p)) < damage.wrong] += damage.shift
    X[rng.random((n, p)) < damage.missing] = np.nan
    return NearSubspace(X, np.array(basis), clean_rows, is_outlier)


def _airquality(data: Path) -> np.ndarray:
    table = pd.read_csv(data / "tables" / "airquality.csv")
    return table.drop(columns=["Date", "Time", "NMHC(GT)"]).dropna().to_numpy()


REAL_TABLES = {
    "airquality": _airquality,
    "tep": lambda data: tennessee_eastman(data)["d00_te"],
    "mortality": lambda data: np.log(pd.read_csv(data / "tables" / "mortality.csv", index_col=0)),
    "satimage-2": lambda data: loadmat(data / "robust" / "satimage-2.mat")["X"],
    "WDBC": lambda data: np.load(data / "outliers" / "WDBC.npz")["X"],
}


class Planted(NamedTuple):
    X: np.ndarray
    truth: np.ndarray
    is_wrong: np.ndarray


def plant(table: np.ndarray, seed: int) -> Planted:
    """Standardise, move 5% of the cells by 2 to 6 either way, and remove 10%."""
    rng = np.random.default_rng(seed)
    truth = np.asarray(table, float)[rng.permutation(len(table))[:MOST_ROWS]]
    truth = (truth - truth.mean(axis=0)) / truth.std(axis=0)
    draw = rng.random(truth.shape)
    is_wrong = draw < 0.05
    X = truth + is_wrong * rng.uniform(2, 6, truth.shape) * rng.choice([-1, 1], truth.shape)
    X[draw > 0.9] = np.nan
    return Planted(X, truth, is_wrong)


def outlier_set(data: Path, name: str, seed: int, most_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Unscaled rows, and which of them are outliers."""
    with np.load(data / "outliers" / f"{name}.npz") as arrays:
        X, y = arrays["X"], arrays["y"]
    rows = np.random.default_rng(seed).permutation(len(X))[:most_rows]
    return X[rows].astype(float), y[rows] == 1


def tennessee_eastman(data: Path) -> dict[str, np.ndarray]:
    """d00 and d00_te are normal, and d01_te to d21_te turn faulty."""
    runs: dict[str, np.ndarray] = {}
    for part in "ab":
        with np.load(data / "tables" / f"tep_{part}.npz") as arrays:
            runs |= {name: rows.astype(float) for name, rows in arrays.items()}
    return runs
