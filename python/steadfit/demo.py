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

from steadfit import LDL4C, RGDR, CrowdLDL4C, RGDRDetector, TableCleaner, Votes, __version__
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
    chance = rng.random(X.shape)
    missing, wrong = chance < 0.05, (chance > 0.99) & (X > 0)
    dirty = np.where(missing, np.nan, X * np.where(wrong, rng.choice([0.1, 10], X.shape), 1))
    print(
        f"\nTableCleaner: of {X.size:,} measurements of tumours, in mixed units, {missing.sum()} "
        f"are removed,\nand in {wrong.sum()} the decimal point has slipped."
    )
    cleaner = TableCleaner().fit(dirty)
    cleaned = cleaner.transform(dirty)
    changed = ~missing & (cleaned != dirty)
    print(
        f"It repairs {np.sum(changed & wrong)} of the slips, "
        f"{np.isclose(cleaned, X)[wrong].sum()} of them to the exact original, "
        f"and changes {np.sum(changed & ~wrong)} of the {np.sum(~missing & ~wrong):,} true values."
    )
    worst = cleaner.suspects(dirty)[0]
    print(
        f"Its first suspect is {names[worst['column']]} in row {worst['row']}: "
        f"{worst['value']:g} for {worst['suggestion']:g}, {worst['reason']}."
    )
    print("Error of the filled cells, as a share of their column's deviation:")
    tables = {
        "KNNImputer, on scaled columns": _impute_by_neighbours(dirty),
        "KNNImputer, had there been no slips": _impute_by_neighbours(np.where(missing, np.nan, X)),
        "TableCleaner": cleaned,
    }
    for name, table in tables.items():
        print(f"  {name:<42}{np.sqrt(np.mean(((table - X) / X.std(axis=0))[missing] ** 2)):.1%}")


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


def _impute_by_neighbours(X: Array) -> Array:
    scaler = StandardScaler().fit(X)
    return scaler.inverse_transform(KNNImputer().fit_transform(scaler.transform(X)))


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
