"""From rows without holes or wrong cells to a Gaussian: the M-step of the cell model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.linalg
from sklearn.utils.extmath import randomized_svd

from steadfit._cells.gaussians import FactorGaussian, FullGaussian, Gaussian
from steadfit._robust import noise_edge
from steadfit._typing import Array

# A full covariance costs a row the cube of its columns. Here that overtakes the factors' cost.
MOST_FULL_COLUMNS = 200
MOST_FACTORS = 30
# Added to each variance, of standardised columns, so that no column is taken for an exact function
# of others: a share of the typical noise, and a floor for tables with none.
_RIDGE_SHARE = 0.02
_LEAST_RIDGE = 1e-6
# Correlations that were measured on different rows can contradict each other.
_LEAST_FIRST_EIGENVALUE = 0.02
# A variance from few rows gives residuals the tails of a t distribution. To first order it takes
# (c^2 + 1) / 2 dof more variance to keep their rate beyond c, which is about 3.
_TAIL_ALLOWANCE = 5
_FACTOR_STEPS = 2  # in a round of EM, which carries the noise on to the next
_PRIOR_PAIRS = 5  # rows in which every two columns are taken to be uncorrelated


class Estimate(NamedTuple):
    gaussian: Gaussian
    noise: Array  # each column's variance outside the factors


def first_estimate(centred: Array, known: Array) -> Estimate:
    """From centred rows with zeros where `known` is False."""
    n, p = centred.shape
    counts = np.maximum(known.sum(axis=0), 1)
    variances = np.einsum("ij,ij->j", centred, centred) / counts
    noise = variances / 2 + _LEAST_RIDGE
    if p > MOST_FULL_COLUMNS:
        return _of_rows(centred / np.sqrt(counts), variances, noise, n)
    indicator = known.astype(np.float32)
    pairwise = centred.T @ centred / (indicator.T @ indicator + _PRIOR_PAIRS)
    np.fill_diagonal(pairwise, variances)
    values, vectors = np.linalg.eigh(pairwise)
    return _of_scatter(vectors * np.maximum(values, _LEAST_FIRST_EIGENVALUE) @ vectors.T, noise, n)


def next_estimate(centred: Array, weights: Array, uncertainty: Array, noise: Array) -> Estimate:
    """From completed rows, the summed uncertainty of their filled cells, and the last noise."""
    total = weights.sum()
    n_rows = total**2 / (weights @ weights)
    rows = centred * np.sqrt(weights / total)[:, None]
    if rows.shape[1] > MOST_FULL_COLUMNS:
        variances = np.einsum("ij,ij->j", rows, rows) + uncertainty / total
        return _of_rows(rows, variances, noise, n_rows)
    return _of_scatter(rows.T @ rows + uncertainty / total, noise, n_rows)


def only_estimate(centred: Array) -> Estimate:
    """From complete rows that are all trusted. With no last noise, it takes twice the steps."""
    n, p = centred.shape
    noise = np.full(p, 0.5)
    if p <= MOST_FULL_COLUMNS:
        return _of_scatter(centred.T @ centred / n, noise, n, 2 * _FACTOR_STEPS)
    rows = centred / np.sqrt(n)
    variances = np.einsum("ij,ij->j", rows, rows)
    return _of_rows(rows, variances, _of_rows(rows, variances, noise, n).noise, n)


def _of_rows(rows: Array, variances: Array, noise: Array, n_rows: float) -> Estimate:
    """Factors alone, from rows whose cross product is the scatter off its diagonal."""
    count = min(MOST_FACTORS + 1, len(rows))
    _, roots, axes = randomized_svd(rows / np.sqrt(noise), count, n_iter=2, random_state=0)
    factors = _factors(roots**2, axes.T, variances, noise, n_rows)
    return Estimate(factors, factors.noise)


def _of_scatter(
    scatter: Array, noise: Array, n_rows: float, steps: int = _FACTOR_STEPS
) -> Estimate:
    """The scatter, shrunk towards its factors by the share of the difference that is chance."""
    p = len(scatter)
    for _ in range(steps):
        strengths, axes = np.linalg.eigh(scatter / np.sqrt(np.outer(noise, noise)))
        factors = _factors(strengths[::-1], axes[:, ::-1], np.diag(scatter), noise, n_rows)
        noise = factors.noise
    target = factors.covariance()
    shrinkage = _shrinkage(scatter, target, n_rows)
    covariance = shrinkage * target + (1 - shrinkage) * (scatter + _LEAST_RIDGE * np.eye(p))
    conditional_variances = 1 / np.diag(np.linalg.inv(covariance))
    ridge = (1 - shrinkage) * _ridge(conditional_variances)  # the target has its own
    precision = np.linalg.inv(covariance + ridge * np.eye(p))
    return Estimate(FullGaussian((precision + precision.T) / 2), noise)


def _shrinkage(scatter: Array, target: Array, n_rows: float) -> float:
    """Ledoit and Wolf's share, in the units in which the target is the identity."""
    p = len(scatter)
    ratios = scipy.linalg.eigvalsh(scatter + _LEAST_RIDGE * np.eye(p), target)
    chance, misfits = p * (p + 1) / n_rows, (ratios - 1) ** 2
    share = chance / max(misfits.sum(), chance)
    # Cells are judged by the smallest variances, where even a small share can be most of the
    # result. So count the misfit again, against that result wherever it is below the target.
    result = np.minimum(share + (1 - share) * ratios, 1)
    return float(chance / max((misfits / result).sum(), chance))


def _factors(
    strengths: Array, axes: Array, variances: Array, noise: Array, n_rows: float
) -> FactorGaussian:
    """One step of maximum-likelihood factor analysis, with the factors that stand above noise."""
    p = len(noise)
    # A factor needs three columns to be told from their noise, and a few rows.
    k = min(int((strengths > noise_edge(n_rows, p)).sum()), p // 3, int(n_rows / 4), MOST_FACTORS)
    loadings = axes[:, :k] * np.sqrt(strengths[:k] - 1) * np.sqrt(noise)[:, None]
    left = np.maximum(variances - np.einsum("ja,ja->j", loadings, loadings), 0)
    dof = max(n_rows - k - 1, 1)
    left *= n_rows / dof * (1 + _TAIL_ALLOWANCE / dof)
    return FactorGaussian(loadings, left + _ridge(left))


def _ridge(noise: Array) -> float:
    return _RIDGE_SHARE * float(np.median(noise)) + _LEAST_RIDGE
