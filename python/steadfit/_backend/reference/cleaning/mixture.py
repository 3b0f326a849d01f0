"""The mixture of true rows: EM, and each cell given the others.

Arrays here have the axes rows x scales x components, and then the numbers or the terms.
"""

from __future__ import annotations

import numpy as np

from steadfit._backend.reference.cleaning.scales import Prediction
from steadfit._backend.types.cleaning import EMPTY_LANE, MEAN, VARIANCE, MixtureArrays, Shrinkage
from steadfit._typing import Array

_LEAST_VARIANCE = 1e-7


def _lanes_first(array: Array) -> Array:
    return np.moveaxis(array, (-2, -1), (0, 1))


def _diagonal(matrices: Array) -> Array:
    return np.einsum("...jj->...j", matrices)


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


class _Rows:
    """Rows under a mixture, with the numbers that are NaN integrated out."""

    def __init__(self, means: Array, terms: Array, mixture: MixtureArrays) -> None:
        self.log_shares, self.coefficients, precision = map(_lanes_first, mixture[:3])
        self.dof, (n, p, _) = mixture.dof, means.shape
        self.is_in = ~np.isnan(means[:, None, None, :, 0])
        self.n_in = self.is_in.sum(axis=-1)
        self.dummies = np.zeros((n, mixture.first_terms[-1]))
        self.dummies[np.arange(n)[:, None], np.maximum(terms, 0)] = self.dummies[:, 0] = 1

        # Rows with the same holes share their matrices.
        patterns, pattern = np.unique(~self.is_in[:, 0, 0], axis=0, return_inverse=True)
        both_out = (patterns[:, :, None] & patterns[:, None])[:, None, None]
        blocks = np.where(both_out, precision, np.eye(p))
        covariance = np.linalg.inv(blocks) * both_out
        slopes, pattern = covariance @ precision, pattern.reshape(n)
        self.covariance, self.slopes = covariance[pattern], slopes[pattern]
        self.precision = (precision - precision @ slopes)[pattern]

        self.log_prior = np.einsum("it,skt->isk", self.dummies, self.log_shares)
        self.log_prior -= np.linalg.slogdet(blocks)[1][pattern] / 2
        centres = (self.dummies @ self.coefficients).transpose(2, 0, 1, 3)
        self.values = np.where(self.is_in, means.swapaxes(1, 2)[:, :, None], centres)
        self.residuals = self.values - centres

    def distance(self) -> Array:
        return (self.residuals * _times(self.precision, self.residuals)).sum(axis=-1)

    def completed(self) -> Array:
        shifts = _times(self.slopes, self.residuals)
        return np.where(self.is_in, self.values, self.values - shifts)

    def with_dof(self, squared: Array) -> Array:
        return np.maximum(squared, 0) + self.dof


def _relative(log_prior: Array) -> Array:
    return np.maximum(log_prior - log_prior.max(axis=2, keepdims=True), -300)


def _softmax(logs: Array, axis: int | tuple[int, ...]) -> Array:
    weights = np.exp(logs - logs.max(axis=axis, keepdims=True))
    return weights / weights.sum(axis=axis, keepdims=True)


def sum_rows(scaled: Array, terms: Array, mixture: MixtureArrays) -> tuple[Array, Array]:
    """Each component's sums of E[u v v'] and of the terms.

    Here v = (1, the levels' dummies, the numbers), and u is a row's Student weight.
    """
    rows = _Rows(scaled[:, :, MEAN], terms, mixture)
    cells, rest = rows.dof + rows.n_in, rows.with_dof(rows.distance())
    shares = _softmax(_relative(rows.log_prior) - cells / 2 * np.log(rest), axis=2)
    weights, n_terms = shares * cells / rest, rows.dummies.shape[1]
    dummies = np.broadcast_to(rows.dummies[:, None, None], (*shares.shape, n_terms))
    v = np.concatenate([dummies, rows.completed()], axis=-1)
    products = (v * weights[..., None]).transpose(1, 2, 3, 0) @ v.transpose(1, 2, 0, 3)
    products[..., n_terms:, n_terms:] += np.einsum("isk,iskab->skab", shares, rows.covariance)
    variances = np.einsum("isk,ijs->skj", weights, np.nan_to_num(scaled[:, :, VARIANCE]))
    _diagonal(products)[..., n_terms:] += variances
    return products, np.einsum("isk,it->skt", shares, rows.dummies)


def maximise(
    products: Array, counts: Array, mixture: MixtureArrays, shrinkage: Shrinkage
) -> MixtureArrays:
    terms, p = mixture.coefficients.shape[:2]
    pooled = products.sum(axis=1, keepdims=True)
    common, scatter = _regress(pooled, np.zeros((terms, p)), shrinkage.common_rows)
    scatter = scatter / pooled[..., :1, :1] + _LEAST_VARIANCE * np.eye(p)
    # Few rows make the conditional variances too small.
    _diagonal(scatter)[:] += (p + terms) / pooled[..., 0, :1] / _diagonal(np.linalg.inv(scatter))

    coefficients, own = _regress(products, common, shrinkage.effect_rows)
    own += shrinkage.covariance_rows * shrinkage.covariance_share * scatter
    precision = np.linalg.inv(own / (products[..., :1, :1] + shrinkage.covariance_rows))
    overall = _within_categories(counts.sum(axis=1, keepdims=True) + 0.5, mixture.first_terms)
    levels = _within_categories(counts + shrinkage.level_rows * overall, mixture.first_terms)
    log_shares = np.log(levels)
    log_shares[..., 0] = np.log(counts[..., 0] + 1) + np.linalg.slogdet(precision)[1] / 2
    log_shares[:, shrinkage.components :, 0] = EMPTY_LANE
    arrays = (np.moveaxis(a, (0, 1), (-2, -1)) for a in (log_shares, coefficients, precision))
    return MixtureArrays._make([*arrays, mixture.first_terms, mixture.dof])


def _within_categories(weights: Array, first_terms: Array) -> Array:
    totals = np.add.reduceat(weights, np.append(0, first_terms[:-1]), axis=-1)
    return weights / np.repeat(totals, np.diff(first_terms, prepend=0), axis=-1)


def _regress(products: Array, target: Array, rows: float) -> tuple[Array, Array]:
    """Ridge regression towards `target`, and the residuals' scatter with the penalty left in."""
    terms = target.shape[-2]
    ridge = np.diag(np.append(0.01, np.full(terms - 1, rows)))
    right = products[..., :terms, terms:] + ridge @ target
    coefficients = np.linalg.solve(products[..., :terms, :terms] + ridge, right)
    scatter = products[..., terms:, terms:] + target.swapaxes(-1, -2) @ ridge @ target
    return coefficients, scatter - right.swapaxes(-1, -2) @ coefficients


class _MeanField(_Rows):
    """A category without a level takes the posterior mean of its effects.

    Their variance is added to the row's distance.
    """

    def __init__(self, means: Array, terms: Array, mixture: MixtureArrays) -> None:
        super().__init__(means, terms, mixture)
        edges, self.is_unknown = mixture.first_terms, terms < 0
        self.spans = [slice(edges[c], edges[c + 1]) for c in range(terms.shape[1])]
        self.effects, self.own_log_shares = [], []
        for span in self.spans:
            dummies = self.dummies[:, span]
            self.effects.append((dummies @ self.coefficients[:, :, span]).transpose(2, 0, 1, 3))
            self.own_log_shares.append(
                np.einsum("it,skt->isk", dummies, self.log_shares[..., span])
            )
        self.variances = np.zeros((len(self.spans), *self.log_prior.shape))
        for least_unknown in (1, 2):  # a second sweep lets them settle among each other
            is_swept = self.is_unknown.sum(axis=1) >= least_unknown
            for c in range(len(self.spans)):
                self._average_levels(c, np.flatnonzero(self.is_unknown[:, c] & is_swept))

    def compare_levels(self, c: int, at: Array | slice) -> tuple[Array, Array, Array]:
        """For each level: the step in the means, the distance, and the log of the density."""
        steps = self.coefficients[:, :, self.spans[c]] - self.effects[c][at, :, :, None]
        residuals = self.residuals[at, :, :, None] - steps
        squared = ((residuals @ self.precision[at]) * residuals).sum(axis=-1)
        others = self.variances[:, at].sum(axis=0) - self.variances[c, at]
        rest, cells = (
            self.with_dof(squared + others[..., None]),
            self.dof + self.n_in[at, ..., None],
        )
        return steps, squared, self.log_shares[..., self.spans[c]] - cells / 2 * np.log(rest)

    def _average_levels(self, c: int, at: Array) -> None:
        steps, squared, logs = self.compare_levels(c, at)
        chances = _softmax(logs, axis=3)
        step = np.einsum("iskl,isklj->iskj", chances, steps)
        self.effects[c][at] += step
        self.residuals[at] -= step
        distance = self.distance()[at]
        self.variances[c, at] = (chances * squared).sum(axis=3) - distance
        # What the sum over the levels has, beyond the density at their mean distance.
        rest = self.with_dof(distance + self.variances[:, at].sum(axis=0))
        share = np.logaddexp.reduce(logs, axis=3) + (self.dof + self.n_in[at]) / 2 * np.log(rest)
        self.log_prior[at] += share - self.own_log_shares[c][at]
        self.own_log_shares[c][at] = share


def leave_one_out(means: Array, terms: Array, mixture: MixtureArrays) -> tuple[Prediction, Array]:
    """A prediction of each number, and the probability of each level, given the other cells."""
    rows = _MeanField(means, terms, mixture)
    levels, extra_variances = np.ones(rows.dummies.shape), np.zeros(rows.values.shape)
    for c, span in enumerate(rows.spans):
        steps, _, logs = rows.compare_levels(c, slice(None))
        prior = _relative(rows.log_prior - rows.own_log_shares[c])
        levels[:, span] = _softmax(prior[..., None] + logs, axis=(2, 3)).sum(axis=2).mean(axis=1)
        at = rows.is_unknown[:, c]
        shifts = steps[at] @ rows.slopes[at].swapaxes(-1, -2)
        extra_variances[at] += np.einsum("iskl,isklj->iskj", _softmax(logs[at], 3), shifts**2)

    is_in, distance = rows.is_in, rows.distance() + rows.variances.sum(axis=0)
    variances = 1 / np.where(is_in, _diagonal(rows.precision), 1)
    pulls = np.where(is_in, _times(rows.precision, rows.residuals), 0)
    rest = rows.with_dof(distance[..., None] - pulls**2 * variances)
    cells = rows.dof + rows.n_in[..., None] - is_in
    logs = _relative(rows.log_prior)[..., None] + (np.log(variances) - cells * np.log(rest)) / 2
    centres = rows.completed() - pulls * variances
    variances = np.where(is_in, variances, _diagonal(rows.covariance)) * rest / cells
    parts = _softmax(logs, axis=2), centres, np.sqrt(variances + ~is_in * extra_variances)
    return Prediction(*(np.moveaxis(part, 3, 1) for part in parts)), levels
