"""Seeded synthetic data, for examples, tests and benchmarks."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state, check_scalar

from steadfit._input import as_floats, check_number, check_option
from steadfit._labels import Ballots, Votes
from steadfit._typing import Array


def _generator(random_state: Any) -> np.random.RandomState | np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    # numpy keeps RandomState's streams fixed across releases, so a seed always means one data set.
    return check_random_state(random_state)


def make_label_distributions(
    n_samples: int = 200,
    n_features: int = 10,
    n_labels: int = 4,
    *,
    sharpness: float = 2.0,
    n_votes: int | None = None,
    random_state: Any = None,
) -> tuple[Array, Array]:
    """Make standard normal features, and label distributions from a random softmax model.

    Parameters
    ----------
    n_samples : int, default=200
        Number of rows.
    n_features : int, default=10
        Number of features.
    n_labels : int, default=4
        Number of labels, at least 2.
    sharpness : float, default=2.0
        Standard deviation of each logit. 0 gives uniform rows; large values, nearly one-hot rows.
    n_votes : int, default=None
        If given, each row holds the shares of this many simulated votes, drawn from its exact
        distribution. The seed's `X` and model stay the same.
    random_state : int, RandomState or Generator, default=None
        The seed.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    D : ndarray of shape (n_samples, n_labels)
        The distributions; each row sums to 1.
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(n_features, "n_features", Integral, min_val=1)
    check_scalar(n_labels, "n_labels", Integral, min_val=2)
    check_number("sharpness", sharpness, 0)
    if n_votes is not None:
        check_scalar(n_votes, "n_votes", Integral, min_val=1)
    rng = _generator(random_state)
    W = rng.standard_normal((n_features, n_labels))
    W *= sharpness / np.linalg.norm(W, axis=0)
    X = rng.standard_normal((n_samples, n_features))
    D = softmax(X @ W, axis=1)
    if n_votes is not None:
        # A multinomial as one binomial a label, so that all rows are drawn at once.
        remaining = np.cumsum(D[:, ::-1], axis=1)[:, ::-1]
        chance = np.divide(D, remaining, out=np.ones_like(D), where=remaining > 0)
        left = np.full(n_samples, n_votes)
        for label in range(n_labels):
            votes = rng.binomial(left, chance[:, label])
            D[:, label] = votes / n_votes
            left -= votes
    return X, D


def make_votes(
    n_samples: int = 200,
    n_features: int = 10,
    n_labels: int = 3,
    *,
    n_voters: int = 20,
    n_votes: int = 3,
    accuracy: Any = None,
    sharpness: float = 3.0,
    random_state: Any = None,
) -> tuple[Array, Votes, Array, Array]:
    """Make features, true labels, and the votes of a simulated crowd.

    The labels are drawn from `make_label_distributions`. A voter who errs picks any other label.

    Parameters
    ----------
    n_samples, n_features, n_labels : int, default=200, 10 and 3
        Numbers of items, features and labels.
    n_voters : int, default=20
        Number of voters.
    n_votes : int, default=3
        Number of votes on each item, by different voters.
    accuracy : array-like of shape (n_voters,), default=None
        The probability that each voter is right. None spreads them evenly from chance to 0.95.
    sharpness : float, default=3.0
        Standard deviation of each logit: how much the features say of the true label.
    random_state : int, RandomState or Generator, default=None
        The seed.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    votes : Votes
        The votes. Items, voters and labels are numbered from 0.
    truth : ndarray of shape (n_samples,)
        The true labels.
    accuracy : ndarray of shape (n_voters,)
        The probability that each voter is right.
    """
    check_scalar(n_voters, "n_voters", Integral, min_val=1)
    check_scalar(n_votes, "n_votes", Integral, min_val=1, max_val=n_voters)
    rng = _generator(random_state)
    X, D = make_label_distributions(
        n_samples, n_features, n_labels, sharpness=sharpness, random_state=rng
    )
    truth = (D.cumsum(axis=1)[:, :-1] < rng.random((n_samples, 1))).sum(axis=1)
    if accuracy is None:
        accuracy = np.linspace(0.95, 1 / n_labels, n_voters)
    accuracy = as_floats(accuracy, "accuracy")
    if accuracy.shape != (n_voters,) or not ((accuracy >= 0) & (accuracy <= 1)).all():
        raise ValueError(f"accuracy must hold {n_voters} probabilities, one for each voter.")

    voters = _distinct_draws(rng, n_samples, n_votes, n_voters).ravel()
    items = np.repeat(np.arange(n_samples), n_votes)
    is_wrong = rng.random(len(items)) >= accuracy[voters]
    labels = (truth[items] + is_wrong * rng.choice(np.arange(1, n_labels), len(items))) % n_labels
    ballots = Ballots.of(n_samples, items, voters, labels)
    return X, Votes(np.arange(n_labels), np.arange(n_voters), None, ballots), truth, accuracy


def _distinct_draws(rng: Any, n_rows: int, count: int, size: int) -> Array:
    """`count` different numbers below `size` for each row, by Floyd's algorithm."""
    drawn = np.empty((n_rows, count), np.intp)
    for column, last in enumerate(range(size - count, size)):
        new = rng.choice(last + 1, n_rows)
        drawn[:, column] = np.where((drawn[:, :column] == new[:, None]).any(axis=1), last, new)
    return drawn


def make_subspace_outliers(
    n_samples: int = 600,
    n_features: int = 50,
    n_components: int = 5,
    *,
    outlier_fraction: float = 0.1,
    kind: str = "scattered",
    distance: float = 30.0,
    noise: float = 0.3,
    random_state: Any = None,
) -> tuple[Array, Array, Array]:
    """Make rows near a random subspace through the origin, with outliers at random positions.

    Along the subspace, the clean rows have standard deviations ``linspace(5, 2, n_components)``.

    Parameters
    ----------
    n_samples : int, default=600
        Number of rows, outliers included.
    n_features : int, default=50
        Number of features.
    n_components : int, default=5
        Dimension of the subspace.
    outlier_fraction : float, default=0.1
        Share of rows that are outliers, from 0 to 1. Their number is rounded.
    kind : {"scattered", "cluster", "leverage", "pixels"}, default="scattered"
        What an outlier is:

        - "scattered": isotropic about the origin, with deviation 5 in each feature.
        - "cluster": in one tight cluster of deviation `noise`, `distance` off the subspace.
        - "leverage": a clean row moved by `distance` along the subspace and by `distance` off it.
          All move the same way, so they tilt a least-squares fit.
        - "pixels": a clean row with noise of deviation `distance` in a fifth of its entries.
    distance : float, default=30.0
        How far out the outliers lie; see `kind`. "scattered" ignores it.
    noise : float, default=0.3
        Standard deviation of the noise in each feature of a clean row.
    random_state : int, RandomState or Generator, default=None
        The seed. The basis and the clean rows do not depend on `kind` or `distance`.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows.
    basis : ndarray of shape (n_components, n_features)
        Orthonormal rows that span the subspace, in order of falling deviation.
    is_outlier : ndarray of bool, of shape (n_samples,)
        Which rows are outliers.
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(n_features, "n_features", Integral, min_val=1)
    check_scalar(n_components, "n_components", Integral, min_val=1, max_val=n_features)
    check_number("outlier_fraction", outlier_fraction, 0)
    check_scalar(outlier_fraction, "outlier_fraction", Real, max_val=1)
    check_number("distance", distance, 0)
    check_number("noise", noise, 0)
    check_option("kind", kind, "scattered", "cluster", "leverage", "pixels")
    if kind in ("cluster", "leverage") and n_components == n_features:
        raise ValueError(f"kind={kind!r} lies off the subspace: n_components must be < n_features.")
    rng = _generator(random_state)
    # One axis more than the subspace has: the direction that leads off it.
    axes, triangle = np.linalg.qr(rng.standard_normal((n_features, n_components + 1)))
    axes = (axes * np.sign(np.diag(triangle))).T  # the signs would otherwise depend on LAPACK
    basis, off = np.ascontiguousarray(axes[:n_components]), axes[-1]
    X = (rng.standard_normal((n_samples, n_components)) * np.linspace(5, 2, n_components)) @ basis
    X += noise * rng.standard_normal(X.shape)
    is_outlier = rng.permutation(n_samples) < round(outlier_fraction * n_samples)
    shape = (int(is_outlier.sum()), n_features)
    if kind == "scattered":
        X[is_outlier] = 5 * rng.standard_normal(shape)
    elif kind == "cluster":
        X[is_outlier] = distance * off + noise * rng.standard_normal(shape)
    elif kind == "leverage":
        along = rng.standard_normal(n_components)
        X[is_outlier] += distance * (along / np.linalg.norm(along) @ basis + off)
    else:
        hit = rng.random(shape).argsort(axis=1) < max(1, round(n_features / 5))
        X[is_outlier] += hit * distance * rng.standard_normal(shape)
    return X, basis, is_outlier
