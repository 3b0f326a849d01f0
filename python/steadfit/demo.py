"""``python -m steadfit.demo``: both estimators beside their usual peers, on the digits data."""

from __future__ import annotations

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadfit import LDL4C, RGDR, __version__
from steadfit._typing import Array
from steadfit._versions import describe_backend

__all__ = ["main"]


def _compare_reducers(X: Array, X_test: Array, y: Array, y_test: Array) -> None:
    rng = np.random.default_rng(0)
    corrupted = rng.random(len(X)) < 0.2
    dirty = X + corrupted[:, None] * (rng.random(X.shape) < 0.2) * rng.normal(0, 100, X.shape)
    print(f"\nRGDR: {corrupted.sum()} of {len(X)} training images have noise in 20% of pixels.")
    print("Test accuracy of an SVC, trained on the intact images, after reducing to 13 dimensions:")
    rgdr = RGDR(13).fit(dirty)
    reducers = {
        "PCA before the corruption": PCA(13).fit(X),
        "PCA": PCA(13).fit(dirty),
        "RGDR": rgdr,
    }
    for name, reducer in reducers.items():
        svc = SVC(C=10).fit(reducer.transform(X[~corrupted]), y[~corrupted])
        print(f"  {name:<42}{svc.score(reducer.transform(X_test), y_test):.3f}")
    flags = rgdr.outlier_map(dirty).flags
    print(
        f"RGDR flags {flags[corrupted].mean():.0%} of the corrupted images "
        f"and {flags[~corrupted].mean():.0%} of the others."
    )


def _compare_classifiers(X: Array, X_test: Array, y: Array, y_test: Array) -> None:
    rng = np.random.default_rng(0)
    chances = 0.5 * np.eye(10)[y] + 0.5 / 10
    shares = rng.multinomial(5, chances) / 5
    majority = (shares + 1e-6 * rng.random(shares.shape)).argmax(axis=1)
    print("\nLDL4C: each training image gets 5 simulated votes, half of them random guesses.")
    print("Test accuracy against the true digit:")
    classifiers = {
        "Logistic regression on the majority vote": make_pipeline(
            StandardScaler(), LogisticRegression(max_iter=1000)
        ).fit(X, majority),
        "LDL4C on the shares of the votes": LDL4C().fit(X, shares),
    }
    for name, classifier in classifiers.items():
        print(f"  {name:<42}{classifier.score(X_test, y_test):.3f}")


def main() -> None:
    """Run the demo."""
    print(f"steadfit {__version__}; backend: {describe_backend()}")
    X, y = load_digits(return_X_y=True)
    split = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    _compare_reducers(*split)
    _compare_classifiers(*split)


if __name__ == "__main__":
    main()
