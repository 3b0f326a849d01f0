"""From rows without holes or wrong cells to a Gaussian: the M-step of the cell model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from steadfit._rgdr.cells.gaussians import FactorGaussian, FullGaussian, Gaussian
from steadfit._typing import Array

# A full covariance costs a row the cube of its columns. Here that overtakes the factors' cost.
MOST_FULL_COLUMNS = 200
MOST_FACTORS = 30
# Added to each variance, of standardised columns, so that no column is taken for an exact function
# of others: a share of the typical noise, and a floor for tables with none.
_RIDGE_SHARE = 0.05
_LEAST_RIDGE = 1e-4
# Correlations that were measured on different rows can contradict each other.
_LEAST_FIRST_EIGENVALUE = 0.02
# A variance from few rows gives residuals the tails of a t distribution. To first order it takes
# (c^2 + 1) / 2 dof more variance to keep their rate beyond c, which is about 3.
_TAIL_ALLOWANCE = 5
_PRIOR_PAIRS = 5  # rows in which every two columns are taken to be uncorrelated


class Estimate(NamedTuple):
    gaussian: Gaussian
    noise: Array  # each column's variance outside the factors
    strengths: Array  # the leading eigenvalues, in units of the noise that was passed in


def noise_edge(n_rows: float, n_columns: int) -> float:
    """The largest eigenvalue that a sample of unit noise has (Marchenko and Pastur)."""
    return float((1 + np.sqrt(n_columns / n_rows)) ** 2)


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


def _of_rows(rows: Array, variances: Array, noise: Array, n_rows: float) -> Estimate:
    """Factors alone, from rows whose cross product is the scatter off its diagonal."""
    count = min(MOST_FACTORS + 1, len(rows))
    _, roots, axes = randomized_svd(rows / np.sqrt(noise), count, n_iter=2, random_state=0)
    factors = _factors(roots**2, axes.T, variances, noise, n_rows)
    return Estimate(factors, factors.noise, roots**2)


def _of_scatter(scatter: Array, noise: Array, n_rows: float) -> Estimate:
    """The scatter, shrunk towards its factors by the share of the difference that is chance."""
    p = len(scatter)
    for _ in range(2):
        strengths, axes = np.linalg.eigh(scatter / np.sqrt(np.outer(noise, noise)))
        factors = _factors(strengths[::-1], axes[:, ::-1], np.diag(scatter), noise, n_rows)
        noise = factors.noise
    target, scatter = factors.covariance(), scatter + _ridge(noise) * np.eye(p)
    misfit = np.linalg.solve(target, scatter) - np.eye(p)
    chance = p * (p + 1) / n_rows
    shrinkage = chance / max(float((misfit * misfit.T).sum()), chance)
    precision = np.linalg.inv(shrinkage * target + (1 - shrinkage) * scatter)
    return Estimate(FullGaussian((precision + precision.T) / 2), noise, strengths[::-1])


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
