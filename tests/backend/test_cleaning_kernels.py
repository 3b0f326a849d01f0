"""The routines of cleaning, against scipy's densities and against each other."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from steadfit._backend import Backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.types import cleaning as types
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.mistakes import Mistakes
from steadfit._cleaning.mixture import Mixture
from steadfit._cleaning.notation import Notation

SHRINKAGE = types.Shrinkage(3, 0.3, 10, 4, 0.5, 2)


class Problem:
    """Dirty rows of skewed, rounded and piled-up numbers, and a model of them."""

    def __init__(self, n, p, widths, seed, holes=0.15):
        rng = np.random.default_rng(seed)
        self.first_terms = np.cumsum([1, *widths], dtype=np.int32)
        terms = self.first_terms[:-1] + rng.integers(widths, size=(n, len(widths)))
        z = rng.normal(size=(n, 1)) + rng.normal(size=(n, p)) + 0.3 * terms[:, :1].sum(1)[:, None]
        shapes = [np.exp(z / 2 + 4).round(), 1.7 * z, np.maximum(z, 0).round(1), (z + 90).round(1)]
        X = np.choose(np.arange(p) % 4, shapes)
        X *= rng.choice([1, 10, -1], X.shape, p=[0.96, 0.03, 0.01])
        X[rng.random(X.shape) < 0.01] = 999
        X[rng.random(X.shape) < holes] = np.nan
        self.terms = np.where(rng.random(terms.shape) < holes, -1, terms).astype(np.int32)
        self.rows = types.MixedRows(X, self.terms, rng.random((n, p + len(widths))) < holes / 2)
        self.margins = Margins.of(X, Notation.of(X))
        self.scaled = Backend().scale_cells(X, self.margins.scales)
        self.mistakes = Mistakes.first(self.margins, np.zeros(p, bool), self.scaled).arrays
        self.start = Mixture.seeded(self.scaled, self.terms, self.first_terms, rng).arrays
        self.start.coefficients[0] += rng.normal(size=self.start.coefficients[0].shape)
        self.start.log_shares[0, :, :3] = 0
        count = self.first_terms[-1]
        lifts = rng.uniform(0.5, 2, (count, count))
        self.levels = types.Levels(rng.random(count) / 2, np.full(len(widths), 0.01), lifts, 1e-3)
        levels = np.where(rng.random((n, p, 2)) < 0.3, rng.random((n, p, 2)), np.nan)
        self.request = types.Request(True, True, levels)

    def mixture(self, backend, rounds=2):
        return backend.improve_mixture(self.scaled, self.terms, self.start, SHRINKAGE, rounds)


def student_density(z, terms, mixture, scale):
    """The joint density of the numbers that are not NaN and of the levels."""
    known, total = ~np.isnan(z), 0
    for k in range(SHRINKAGE.components):
        log_shares, coefficients, precision = (part[..., scale, k] for part in mixture[:3])
        log_prior = log_shares[[0, *terms]].sum() - np.linalg.slogdet(precision)[1] / 2
        shape = np.linalg.inv(precision)[np.ix_(known, known)]
        centre = coefficients[[0, *terms]].sum(axis=0)[known]
        total += np.exp(log_prior) * stats.multivariate_t(centre, shape, mixture.dof).pdf(z[known])
    return total


def test_the_copula_gives_a_pile_at_zero_the_moments_of_a_cut_normal(kernels):
    X = np.maximum(np.random.default_rng(0).normal(size=(4000, 1)), 0).round(2)
    margins = Margins.of(X, Notation.of(X))
    scaled = kernels.scale_cells(X, margins.scales)
    cut = stats.truncnorm(-np.inf, stats.norm.ppf((X == 0).mean()))
    assert_allclose(scaled[X == 0][0, :, types.COPULA], [cut.mean(), cut.var()], atol=0.002)
    assert np.abs(scaled[X > 0][:, types.MEAN, types.COPULA] - X[X > 0]).mean() < 0.05
    assert_allclose(scaled[:, 0, types.MEAN, types.LINEAR], stats.zscore(X[:, 0]), atol=1e-9)


def test_a_level_has_the_posterior_of_the_joint_density(kernels):
    problem = Problem(40, 3, [3, 2], 0)
    mixture, terms = problem.mixture(kernels), np.where(problem.terms < 0, [1, 4], problem.terms)
    rows = types.MixedRows(problem.rows.numbers, terms, np.zeros((40, 5), bool))
    levels = problem.levels._replace(lifts=np.ones((6, 6)))
    found = kernels.weigh_cells(rows, problem.mistakes, mixture, levels, types.Request()).levels
    for i in np.flatnonzero(~np.isnan(rows.numbers).all(axis=1))[:6]:
        joint = [
            [student_density(z, [term, terms[i, 1]], mixture, scale) for term in (1, 2, 3)]
            for scale, z in enumerate(problem.scaled[i, :, types.MEAN].T)
        ]
        assert_allclose(found[i, 1:4], np.mean(joint / np.sum(joint, 1, keepdims=True), axis=0))


def test_a_number_s_chance_and_quantiles_are_those_of_its_conditional_distribution(kernels):
    problem = Problem(60, 4, [], 1)
    mixture, margins, X, j = problem.mixture(kernels), problem.margins, problem.rows.numbers, 1
    rows = problem.rows._replace(out=np.zeros(X.shape, bool))
    request = types.Request(parts=True, quantile_levels=np.full((*X.shape, 1), 0.8))
    found = kernels.weigh_cells(rows, problem.mistakes, mixture, problem.levels, request)

    def cdfs(i, value):
        """Of cell j on each scale and with each tail, by the textbook's partitioned matrices."""
        result = np.zeros((3, 2))
        for scale, k in itertools.product(range(3), range(SHRINKAGE.components)):
            z = problem.scaled[i, :, types.MEAN, scale].copy()
            z[j] = np.nan
            given, centre = ~np.isnan(z), mixture.coefficients[0, :, scale, k]
            shape = np.linalg.inv(mixture.precision[..., scale, k])
            inverse, e = np.linalg.inv(shape[np.ix_(given, given)]), (z - centre)[given]
            variance = shape[j, j] - shape[j, given] @ inverse @ shape[given, j]
            variance *= (mixture.dof + e @ inverse @ e) / (mixture.dof + given.sum())
            alone = mixture._replace(log_shares=mixture.log_shares - 1e3 * (np.arange(8) != k))
            weight = student_density(z, [], alone, scale) / student_density(z, [], mixture, scale)
            height = np.interp(value, margins.knots[j], margins.heights[j, :, scale])
            t = (height - centre[j] - shape[j, given] @ inverse @ e) / np.sqrt(variance)
            result[scale] += weight * stats.t.cdf([t / 1.2, t / 0.8], [8, 16])
        return result.ravel()

    for i in np.flatnonzero((np.isnan(X).sum(axis=1) < 2) & ~np.isnan(X[:, j]))[:3]:
        assert_allclose(cdfs(i, found.quantiles[i, j, 0]).mean(), 0.8, atol=1e-4)
        half = problem.margins.notation.steps[j] / 2
        masses, parts = cdfs(i, X[i, j] + half) - cdfs(i, X[i, j] - half), found.parts[j, i, :6]
        assert_allclose(parts / parts.sum(), masses / masses.sum(), rtol=1e-4, atol=1e-7)


def test_em_finds_two_groups_and_the_effect_of_a_level_through_holes(kernels):
    rng = np.random.default_rng(0)
    terms, is_second = rng.integers(1, 3, (1500, 1), np.int32), rng.random((1500, 1)) < 0.3
    z = np.where(is_second, 3.0, -1.0) + (terms == 2) * [0.5, 0] + 0.3 * rng.normal(size=(1500, 2))
    z[rng.random(z.shape) < 0.2] = np.nan
    scaled = np.stack([z, 0 * z], axis=2)[..., None].repeat(3, axis=3)
    start = Mixture.seeded(scaled[:10], terms, np.array([1, 3], np.int32), rng).arrays
    start.log_shares[0, :, 1], start.coefficients[0, :, :, 1] = 0, 2
    found = kernels.improve_mixture(scaled, terms, start, SHRINKAGE._replace(components=2), 6)
    effects = found.coefficients[..., 0, :2]
    assert_allclose(effects[0] + effects[1], [[-1, 3], [-1, 3]], atol=0.06)
    assert_allclose(effects[2] - effects[1], [[0.5, 0.5], [0, 0]], atol=0.08)
    # A Student's scale is a little below a normal's deviation.
    assert_allclose(np.linalg.inv(found.precision[..., 0, 0]), 0.08 * np.eye(2), atol=0.02)


def assert_same_evidence(ours, reference):
    # Beyond these odds, the chance of the truth is lost in rounding.
    assert_allclose(np.minimum(ours.odds, 1e4), np.minimum(reference.odds, 1e4), 1e-3, 1e-9)
    assert_array_equal(ours.reasons, reference.reasons)
    for name in "levels", "suggestions", "quantiles", "parts":
        assert_allclose(getattr(ours, name), getattr(reference, name), 1e-4, 1e-4, err_msg=name)


@settings(max_examples=12)
@given(
    st.integers(20, 70),
    st.integers(0, 11),
    st.lists(st.integers(1, 4), max_size=3),
    st.integers(0, 99),
)
def test_native_routines_match_numpy(native, n, p, widths, seed):
    problem = Problem(n, p, widths, seed)
    scaled = native.scale_cells(problem.rows.numbers, problem.margins.scales)
    assert_allclose(scaled, problem.scaled, atol=1e-6)
    mixture = problem.mixture(native)
    for ours, reference in zip(mixture, problem.mixture(Backend()), strict=True):
        assert_allclose(ours, reference, rtol=1e-6, atol=1e-6)
    arguments = problem.rows, problem.mistakes, mixture, problem.levels, problem.request
    assert_same_evidence(native.weigh_cells(*arguments), Backend().weigh_cells(*arguments))


def test_native_odds_of_given_predictions_match_numpy(native):
    problem, rng = Problem(80, 13, [], 0), np.random.default_rng(0)
    given = rng.normal(size=(80, 13, 3)), rng.uniform(0.2, 1, (80, 13, 3))
    arguments = problem.rows, problem.mistakes, *given, problem.request
    ours = native.weigh_predicted_cells(*arguments)
    assert_same_evidence(ours, Backend().weigh_predicted_cells(*arguments))
    assert set(ours.reasons.ravel()) >= {types.CODE, types.FACTOR, types.DIGITS, types.SWAP}


def test_results_ignore_the_thread_count(native):
    problem = Problem(3000, 8, [3, 4], 0)
    found = []
    for backend in NativeBackend(native.isa, 1), NativeBackend(native.isa, 3):
        mixture = problem.mixture(backend)
        arguments = problem.rows, problem.mistakes, mixture, problem.levels, problem.request
        found.append([*mixture, *backend.weigh_cells(*arguments)])
    for first, second in zip(*found, strict=True):
        assert_array_equal(first, second)


def test_wrong_shapes_and_levels_are_refused(native):
    a = Problem(20, 3, [2, 2], 0)
    for call in (
        lambda: native.scale_cells(np.ones((2, 4)), a.margins.scales),
        lambda: native.improve_mixture(a.scaled[1:], a.terms, a.start, SHRINKAGE, 1),
        lambda: native.improve_mixture(a.scaled, a.terms[:, ::-1], a.start, SHRINKAGE, 1),
        lambda: native.weigh_cells(
            a.rows._replace(out=a.rows.out[:, 1:]), a.mistakes, a.start, a.levels, a.request
        ),
        lambda: native.weigh_predicted_cells(a.rows, a.mistakes, a.scaled, a.scaled, a.request),
    ):
        with pytest.raises(ValueError, match=r"wrong shape|not of its category|need a mixture"):
            call()
