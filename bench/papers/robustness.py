"""RGDR with its defaults on real data with outliers: corrupted images, and known outlier sets."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadfit import RGDR

from ..runner.tables import markdown, number
from .data import find, load_rgdr

IMAGES = {"digits": 13, "USPS": 20, "ORL": 20}  # the components kept
OUTLIER_SETS = ["satimage-2", "arrhythmia"]


def load_images(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "ORL":
        content = loadmat(find(folder, "ORL.mat"))
        return content["X"].astype(float), content["Y"].ravel()
    return load_digits(return_X_y=True) if name == "digits" else load_rgdr(folder, "usps")


def corrupt(X: np.ndarray, name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noise in a fifth of the pixels of a fifth of the images; and which images those are."""
    rng = np.random.default_rng(seed)
    bad = rng.permutation(len(X)) < len(X) // 5
    noise = rng.normal(0, 100 if name == "digits" else 16 * X.std(), X.shape)
    return X + bad[:, None] * (rng.random(X.shape) < 0.2) * noise, bad


def image_accuracies(folder: Path, name: str, seed: int) -> dict[str, float]:
    """Bases see all training rows, a fifth of them corrupted; the SVC sees the intact ones."""
    X, y = load_images(folder, name)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    (dirty, bad), d = corrupt(X, name, seed), IMAGES[name]
    accuracies = {}
    for state, rows in (("clean", X), ("corrupted", dirty)):
        for reducer in (PCA(d, random_state=0).fit(rows), RGDR(d).fit(rows)):
            svc = SVC(C=10).fit(reducer.transform(X[~bad]), y[~bad])
            score = svc.score(reducer.transform(X_test), y_test)
            accuracies[f"{type(reducer).__name__}, {state}"] = score
    return accuracies


def detection_aucs(folder: Path, name: str, seed: int) -> dict[str, float]:
    content = loadmat(find(folder, f"{name}.mat"))
    X, y = StandardScaler().fit_transform(content["X"]), content["y"].ravel()
    return {
        type(model).__name__: roc_auc_score(y, -model.fit(X).score_samples(X))
        for model in (RGDR(5, random_state=seed), IsolationForest(random_state=seed))
    }


def mean_over_seeds(
    measure: Callable[..., dict[str, float]], folder: Path, name: str, seeds: int
) -> dict[str, float]:
    runs = [measure(folder, name, seed) for seed in range(seeds)]
    return {key: np.mean([run[key] for run in runs]) for key in runs[0]}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.papers.robustness", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the data sets in or below it")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    for measure, names in ((image_accuracies, IMAGES), (detection_aucs, OUTLIER_SETS)):
        rows = []
        for name in names:
            means = mean_over_seeds(measure, args.data, name, args.seeds)
            rows.append([name, *map(number, means.values())])
        print(markdown(["Data set", *means], rows), end="\n\n")


if __name__ == "__main__":
    main()
