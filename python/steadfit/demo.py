"""``python -m steadfit.demo``: the estimators beside their peers, on scikit-learn's own data."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadfit import LDL4C, RGDR, CrowdLDL4C, RGDRDetector, RobustPCA, Votes, __version__
from steadfit._installation import describe_backend
from steadfit._typing import Array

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
        "Logistic regression on the majority vote": _logistic_regression().fit(X, majority),
        "LDL4C on the shares of the votes": LDL4C().fit(X, shares),
    }
    for name, classifier in classifiers.items():
        print(f"  {name:<42}{classifier.score(X_test, y_test):.3f}")


def _learn_the_voters(X: Array, X_test: Array, y: Array, y_test: Array) -> None:
    rng = np.random.default_rng(0)
    skills = np.repeat([0.8, 0.0], [8, 12])  # the chance of knowing the digit; the rest is a guess
    voters = rng.random((len(X), len(skills))).argsort(axis=1)[:, :3]
    knows = rng.random(voters.shape) < skills[voters]
    labels = np.where(knows, y[:, None], rng.integers(10, size=voters.shape))
    votes = Votes.from_table(np.arange(len(X)).repeat(3), voters.ravel(), labels.ravel())
    print("\nCrowdLDL4C: 3 of 20 simulated voters label each image, and 12 of them only guess.")
    print("Test accuracy against the true digit:")
    majority = (votes.counts + rng.random(votes.shape)).argmax(axis=1)
    crowd = CrowdLDL4C().fit(X, votes)
    classifiers = {
        "Logistic regression on the majority vote": _logistic_regression().fit(X, majority),
        "LDL4C on the shares of the votes": LDL4C().fit(X, votes),
        "CrowdLDL4C, which knows who voted": crowd,
    }
    for name, classifier in classifiers.items():
        print(f"  {name:<42}{classifier.score(X_test, y_test):.1%}")
    worst = np.argsort(crowd.voter_accuracy_)[:12]
    print(f"Of the 12 voters that it rates lowest, {np.sum(skills[worst] == 0)} are guessers.")


def _clean_a_table(X: Array, names: Array) -> None:
    rng = np.random.default_rng(0)
    chance, spread = rng.random(X.shape), X.std(axis=0)
    missing, wrong = chance < 0.05, chance > 0.98
    dirty = np.where(missing, np.nan, X + wrong * 5 * spread)
    print(
        f"\nRobustPCA: of {X.size:,} measurements of tumours, in mixed units, {missing.sum()} are "
        f"removed\nand {wrong.sum()} are raised by five standard deviations."
    )
    model = RobustPCA().fit(dirty)
    cells = model.cell_map(dirty)
    print(
        f"It flags {cells.flags[wrong].mean():.0%} of the raised cells "
        f"and {cells.flags[~wrong & ~missing].mean():.1%} of the others."
    )
    row, column = np.unravel_index(np.nanargmax(np.abs(cells.residuals)), X.shape)
    print(
        f"The worst is {names[column]} in row {row}: {dirty[row, column]:.4g}, where it expects "
        f"{cells.expected[row, column]:.4g}. It was {X[row, column]:.4g}."
    )
    print("Error of the filled cells, as a share of their column's deviation:")
    centre, scale = np.nanmean(dirty, axis=0), np.nanstd(dirty, axis=0)
    imputed = KNNImputer().fit_transform((dirty - centre) / scale) * scale + centre
    tables = {
        "KNNImputer, on scaled columns": imputed,
        "RobustPCA.clean": model.clean(dirty),
    }
    for name, table in tables.items():
        print(f"  {name:<42}{np.sqrt(np.mean(((table - X) / spread)[missing] ** 2)):.1%}")


def _detect_outliers(X: Array) -> None:
    rng = np.random.default_rng(0)
    dirty, rows = X.copy(), rng.choice(len(X), 20, replace=False)
    columns = rng.integers(X.shape[1], size=len(rows))
    dirty[rows, columns] *= 10
    is_planted = np.isin(np.arange(len(X)), rows)
    print("\nRGDRDetector: in 20 rows of the same table, one decimal point has slipped.")
    print("Area under the ROC curve for finding those rows:")
    detector = RGDRDetector().fit(dirty)
    detectors = {
        "IsolationForest": IsolationForest(random_state=0).fit(dirty),
        "RGDRDetector": detector,
    }
    for name, fitted in detectors.items():
        print(f"  {name:<42}{roc_auc_score(is_planted, -fitted.score_samples(dirty)):.1%}")
    blamed = detector.explain(dirty[rows]).argmax(axis=1)
    print(f"Its explanation names the right column in {np.sum(blamed == columns)} of the 20.")


def _logistic_regression() -> Any:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def main() -> None:
    """Run the demo."""
    print(f"steadfit {__version__}; backend: {describe_backend()}")
    X, y = load_digits(return_X_y=True)
    split = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    _compare_reducers(*split)
    _compare_classifiers(*split)
    _learn_the_voters(*split)
    tumours = load_breast_cancer()
    _clean_a_table(tumours.data, tumours.feature_names)
    _detect_outliers(tumours.data)


if __name__ == "__main__":
    main()
