"""Clean training rows, p-values and false discoveries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from bench.tables.problems import Damage, near_subspace
from steadfit import RGDRDetector
from steadfit._detector.gaussian import Gaussian

X = near_subspace(Damage(), 0, 4400, 10, 2).X
TRAIN, NEW = X[:400], X[400:]


def flagged(labels):
    return np.mean(labels == -1)


def two_modes(rng, n, p=5):
    return rng.normal(size=(n, p)) + 8 * (rng.random((n, 1)) < 0.05)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_rare_normal_mode_neither_raises_alarms_nor_hides_faults(missing):
    rng = np.random.default_rng(0)
    train, held_out, normal = (two_modes(rng, 2000) for _ in range(3))
    faults = two_modes(rng, 400) + 6 * np.tile(np.eye(5), (80, 1)) * rng.choice([-1, 1], (400, 1))
    for rows in (train, held_out, normal):
        rows[rng.random(rows.shape) < missing] = np.nan
    model = RGDRDetector(0.01, novelty=True).fit(train).calibrate(held_out)
    assert flagged(model.predict(faults)) >= 0.98
    assert flagged(model.predict(normal)) < 0.02
    assert flagged(model.predict(normal[np.nanmean(normal, axis=1) > 4])) < 0.15


def test_the_score_is_the_distance_from_the_three_nearest_in_the_stated_metric(backend):
    model = RGDRDetector(novelty=True, backend=backend).fit(TRAIN)
    Z, n = TRAIN / model.scale_, len(TRAIN)
    gaps = (Z[:, None] - Z[np.argsort(cdist(Z, Z))[:, 1:11]]).reshape(-1, 10)
    w, axes = np.linalg.eigh(gaps.T @ gaps)
    w /= w.mean()
    g = 1 / (w + 0.01 / n)
    metric = axes * (1 + 2 * g / np.mean(g * w)) @ axes.T
    rows = np.vstack([NEW[:20], TRAIN[:1]])
    nearest = np.sort(cdist(rows / model.scale_, Z, "mahalanobis", VI=metric) ** 2)
    expected = np.append(nearest[:20, :3].mean(axis=1), nearest[20, 1:4].mean())
    assert_allclose(-model.score_samples(rows), expected, rtol=1e-4)


def test_holes_are_filled_by_the_conditional_mean():
    gaussian = Gaussian.of(TRAIN, 3)
    covariance = gaussian.power(1).times(np.eye(10))
    rows = np.where(np.random.default_rng(0).random((30, 10)) < 0.3, np.nan, NEW[:30])
    for row, filled in zip(rows - gaussian.mean, gaussian.filled(rows), strict=True):
        seen = ~np.isnan(row)
        expected = covariance[:, seen] @ np.linalg.solve(covariance[np.ix_(seen, seen)], row[seen])
        assert_allclose(filled - gaussian.mean, expected, atol=1e-9)


def test_clean_rows_have_no_fit_predict():
    assert not hasattr(RGDRDetector(novelty=True), "fit_predict")


@pytest.mark.parametrize("novelty", [False, True])
@pytest.mark.parametrize(("n", "p", "missing"), [(400, 10, 0), (400, 10, 0.1), (100, 40, 0)])
def test_p_values_from_folds_keep_their_promise(novelty, n, p, missing):
    rates = []
    for seed in range(4):
        rows = near_subspace(Damage(missing=missing), seed, n + 500, p, 3).X
        rates.append(
            np.mean(RGDRDetector(novelty=novelty).fit(rows[:n]).p_values(rows[n:]) <= 0.05)
        )
    assert 0.01 < np.mean(rates) <= 0.06


@pytest.mark.parametrize("novelty", [False, True])
def test_p_values_allow_for_columns_that_are_nearly_always_zero(novelty):
    rates = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        rows = np.hstack([rng.normal(size=(1200, 10)), rng.random((1200, 60)) < 0.003])
        model = RGDRDetector(novelty=novelty).fit(rows[:200])
        rates.append(np.mean(model.p_values(rows[200:]) <= 0.05))
    assert np.mean(rates) <= 0.06


@pytest.mark.parametrize("novelty", [False, True])
def test_calibrated_p_values_are_ranks_and_the_rate_is_exact(novelty):
    model = RGDRDetector(novelty=novelty).fit(TRAIN)
    # Of 100 exchangeable rows, each is the one new row in turn.
    p_values, labels = [], []
    for new in range(100):
        model.calibrate(np.delete(NEW[:100], new, axis=0), contamination=0.03)
        p_values += list(model.p_values(NEW[[new]]))
        labels += list(model.predict(NEW[[new]]))
    assert_allclose(np.sort(p_values), np.arange(1, 101) / 100)
    assert_array_equal(np.array(labels) == -1, np.array(p_values) <= 0.03)


def test_a_hundred_clean_rows_promise_one_percent_and_fewer_are_refused():
    model = RGDRDetector(0.01).fit(TRAIN).calibrate(NEW[:100])
    assert model.offset_ == pytest.approx(model.score_samples(NEW[:100]).min())
    with pytest.raises(ValueError, match=r"98 clean rows cannot promise .* takes 99"):
        model.calibrate(NEW[:98])
    with pytest.raises(ValueError, match="400 clean rows cannot promise"):
        RGDRDetector(0.001, novelty=True).fit(TRAIN)


def test_false_discoveries_are_controlled():
    rng = np.random.default_rng(0)
    model = RGDRDetector(novelty=True).fit(TRAIN).calibrate(NEW[:2000])
    false, found = [], []
    for batch in NEW[2000:].reshape(10, 200, 10).copy():
        batch[:20] += 2 * rng.normal(size=(20, 10))
        alarms = model.predict(batch, fdr=0.1) == -1
        ordered = np.sort(model.p_values(batch))
        assert alarms.sum() == np.flatnonzero(ordered <= 0.1 * np.arange(1, 201) / 200)[-1] + 1
        assert sorted(model.alarms(batch, fdr=0.1)["row"]) == list(np.flatnonzero(alarms))
        false.append(alarms[20:].sum() / alarms.sum())
        found.append(alarms[:20].mean())
    assert np.mean(false) < 0.13
    assert np.mean(found) > 0.9
    assert model.predict(NEW[:1], fdr=0.1).tolist() == [1]
    with pytest.raises(ValueError, match="fdr"):
        model.predict(NEW, fdr=10)


def test_groups_that_drift_are_held_out_whole():
    rng = np.random.default_rng(0)
    days = np.repeat(np.arange(80), 40)
    rows = rng.normal(size=(3200, 12)) + 2 * rng.normal(size=(80, 12))[days]
    past, future = rows[:800], rows[800:]
    model = RGDRDetector(0.05, novelty=True)
    assert flagged(model.fit(past).predict(future)) > 0.5
    assert flagged(model.fit(past, groups=days[:800]).predict(future)) < 0.1
    for groups, message in ((days, "one entry for each"), (np.zeros(800), "two groups")):
        with pytest.raises(ValueError, match=message):
            model.fit(past, groups=groups)
    with pytest.raises(ValueError, match="groups needs novelty=True"):
        RGDRDetector().fit(past, groups=days[:800])


def test_holes_in_the_training_rows_do_not_hide_a_relation_among_the_columns():
    x, noise, draws = np.random.default_rng(0).normal(size=(3, 400, 6))
    rows = x[:, :1] + 0.05 * noise
    model = RGDRDetector(novelty=True).fit(np.where(draws > 1, np.nan, rows)[:300])
    faults = rows[300:] + 0.5 * np.eye(6)[0]
    assert flagged(model.calibrate(rows[300:], contamination=0.05).predict(faults)) > 0.9


def test_a_value_that_the_sample_missed_still_gives_its_column_a_unit(monkeypatch):
    monkeypatch.setattr("steadfit._detector.novelty.NOVELTY_REFERENCES", 20)
    rows = np.column_stack([TRAIN[:, :2], np.zeros(400), np.full(400, np.nan)])
    rows[:2, 2], rows[2, 3] = 6.0, 1.0  # one fold has no value at all in the last column
    model = RGDRDetector(novelty=True).fit(rows)
    assert model.scale_[2] == 3  # half of its one step


def test_rows_that_are_all_repeated_leave_the_metric_euclidean():
    distinct = TRAIN[:6]
    model = RGDRDetector(novelty=True).fit(np.repeat(distinct, 20, axis=0))
    nearest = cdist(NEW[:20] / model.scale_, distinct / model.scale_, "sqeuclidean").min(axis=1)
    ratios = -model.score_samples(NEW[:20]) / nearest
    assert_allclose(ratios, ratios[0], rtol=1e-4)
