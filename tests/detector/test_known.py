"""Rows that a person has judged."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline

from steadfit import RGDRDetector

# Thirty faults hide in two columns, among long tails in the others.
X = np.random.default_rng(0).standard_t(4, (1000, 10))
X[:30, :2] = 3 + 0.4 * X[:30, :2]
IS_FAULT = np.arange(1000) < 30
KNOWN = np.where(np.arange(1000) < 5, -1, np.nan)


@pytest.mark.parametrize("missing", [0, 0.05])
def test_five_known_outliers_bring_up_the_rest(missing):
    rows = np.where(np.random.default_rng(1).random(X.shape) < missing, np.nan, X)
    plain, model = RGDRDetector().fit(rows), RGDRDetector()
    labels = model.fit_predict(rows, known=KNOWN)
    before, after = (
        average_precision_score(IS_FAULT[5:], -one.score_samples(rows[5:]))
        for one in (plain, model)
    )
    assert after > before + 0.4
    assert_array_equal(labels, model.predict(rows))
    assert_array_equal(labels[:5], -1)
    assert_allclose(model.explain(rows).sum(axis=1), -model.score_samples(rows))


@pytest.mark.parametrize("novelty", [False, True])
def test_a_fault_of_another_kind_stays_an_alarm_and_p_values_hold(novelty):
    model = RGDRDetector(novelty=novelty).fit(np.delete(X, range(5, 30), 0), known=KNOWN[:975])
    assert_array_equal(model.predict(60 * np.eye(10)[2:]), -1)
    normal = np.random.default_rng(2).standard_t(4, (2000, 10))
    assert 0.02 < np.mean(model.p_values(normal) <= 0.05) < 0.065


@pytest.mark.parametrize("contamination", ["auto", 0.02])
def test_the_cutoff_is_set_on_the_scores_that_known_rows_have_changed(contamination):
    model = RGDRDetector(contamination).fit(X, known=KNOWN)
    counted = X[5:] if contamination == "auto" else X  # the sample has no known outlier
    assert model.contamination_ == np.mean(model.predict(counted) == -1)
    # The scores that p-values compare with have risen too, so only the highest are the rarest.
    assert np.mean(model.p_values(X[5:]) <= 0.01) < 0.015


def test_known_outliers_leave_the_groups_with_their_rows():
    days, model = np.arange(300) // 30, RGDRDetector(novelty=True)
    rows = np.vstack([np.full((5, 10), 1e3), X[100:395]])
    without = model.fit(rows[5:], groups=days[5:]).offset_
    assert model.fit(rows, known=KNOWN[:300], groups=days).offset_ == pytest.approx(without)


def test_known_outliers_add_few_false_alarms_among_many_columns():
    rows = np.random.default_rng(0).normal(size=(1500, 50))
    rows[:30, :4] += 3
    labels = RGDRDetector().fit_predict(rows, known=np.where(np.arange(1500) < 5, -1, np.nan))
    assert np.mean(labels[:30] == -1) > 0.9
    assert np.mean(labels[30:] == -1) < 0.03


def test_a_few_known_normal_rows_clear_their_group():
    rows = np.random.default_rng(0).normal(size=(1000, 6))
    rows[:100] += 9
    rows[100:110] -= 9
    assert_array_equal(RGDRDetector().fit_predict(rows)[:110], -1)
    labels = RGDRDetector().fit_predict(rows, known=-KNOWN)
    assert np.mean(labels[:100] == -1) < 0.05
    assert_array_equal(labels[100:110], -1)
    assert np.mean(labels[110:] == -1) < 0.02


def test_every_way_of_passing_them_gives_the_same_model():
    frame = pd.DataFrame(X, index=[f"r{i}" for i in range(1000)])
    scores = RGDRDetector().fit(frame, known=KNOWN).score_samples(frame)
    by_id = pd.Series(KNOWN, frame.index)
    for known in (
        by_id[::-1],
        by_id.dropna(),
        by_id.astype("Int64"),
        by_id.dropna().to_dict(),
        pl.Series([-1] * 5 + [None] * 995),
        [-1] * 5 + [None] * 995,
        np.ma.masked_array(np.full(1000, -1), np.isnan(KNOWN)),
    ):
        assert_array_equal(RGDRDetector().fit(frame, known=known).score_samples(frame), scores)
    shuffled = frame.sample(frac=1, random_state=0)
    pipeline = make_pipeline(RGDRDetector()).fit(shuffled, rgdrdetector__known=by_id)
    assert_allclose(pipeline.score_samples(frame), scores, rtol=1e-4)
    plain = RGDRDetector().fit(frame).score_samples(frame)
    ignored = RGDRDetector().fit(frame, KNOWN, known=np.full(1000, np.nan))
    assert_array_equal(ignored.score_samples(frame), plain)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (IS_FAULT.astype(int), "row 30 is 0"),
        (IS_FAULT, "-1 for a known outlier"),
        (["outlier"] * 1000, "row 0 is 'outlier'"),
        ([-1, -1], "one entry for each of X's 1000 rows"),
        (np.full(1000, -1), "fewer than two rows"),
    ],
)
def test_other_codes_are_refused(known, message):
    with pytest.raises(ValueError, match=message):
        RGDRDetector().fit(X, known=known)
