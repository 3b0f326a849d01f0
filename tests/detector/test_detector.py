"""RGDRDetector."""

import functools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

import steadfit
from bench.tables.problems import Damage, near_subspace
from steadfit import RGDRDetector

X = near_subspace(Damage(), 0, 2400, 10, 2).X
TRAIN, NEW = X[:400], X[400:]


@pytest.fixture
def detector():
    return RGDRDetector().fit(TRAIN)


@pytest.fixture(params=[False, True], ids=["outliers", "novelty"])
def make(request):
    return functools.partial(RGDRDetector, novelty=request.param)


def flagged(labels):
    return np.mean(labels == -1)


@parametrize_with_checks([RGDRDetector(), RGDRDetector(novelty=True)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("p", [1, 2, 10, 40])
@pytest.mark.parametrize("spread", [1, 3])
def test_two_clean_blobs_are_left_alone(p, spread):
    rows = np.random.default_rng(p).normal(size=(1000, p))
    rows[600:] = spread * rows[600:] + 20
    labels = RGDRDetector().fit_predict(rows)
    assert max(flagged(labels[:600]), flagged(labels[600:])) < 0.06


@pytest.mark.parametrize("distance", [8, 30, 1000])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_tight_cluster_off_the_subspace_is_caught(distance, missing):
    rows, *_, is_outlier = near_subspace(
        Damage(missing=missing, clustered=0.1), 0, distance=distance
    )
    labels = RGDRDetector().fit_predict(rows)
    assert flagged(labels[is_outlier]) > 0.95
    assert flagged(labels[~is_outlier]) < 0.02


def test_a_tight_cluster_is_caught_in_a_wide_table_too():
    rows, *_, is_outlier = near_subspace(Damage(clustered=0.1), 0, p=200)
    assert flagged(RGDRDetector().fit_predict(rows)[is_outlier]) > 0.95


def test_one_moderately_wrong_cell_among_many_raises_an_alarm():
    rows = near_subspace(Damage(), 0, 1100, 50, 5).X
    model = RGDRDetector(0.01).fit(rows[:1000])
    assert flagged(model.predict(rows[1000:] + 4 * np.tile(np.eye(50), (2, 1)))) > 0.9


def test_the_middle_of_a_ring_is_outlying():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.02 * NEW[:600, :2]
    model = RGDRDetector().fit(ring)
    assert model.predict([[0.0, 0.0]]) == -1


@pytest.mark.parametrize(("n", "p"), [(400, 10), (60, 30), (40, 300)])
def test_few_clean_new_rows_are_flagged(make, n, p):
    rows = near_subspace(Damage(), 1, n + 500, p, 3).X
    assert flagged(make().fit(rows[:n]).predict(rows[n:])) < 0.08


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_holes_leave_the_rate_of_alarms_about_level(make, share):
    detector = make().fit(TRAIN).calibrate(NEW, contamination=0.05)
    holed = np.where(np.random.default_rng(0).random(NEW.shape) < share, np.nan, NEW)
    assert 0.025 < flagged(detector.predict(holed)) < 0.075


def test_scores_ignore_units_and_threads_and_backends(make):
    rows = np.where(np.eye(400, 10), np.nan, TRAIN)
    scores = make(n_threads=1).fit(rows).score_samples(NEW)
    units = 10.0 ** np.arange(-50, 50, 10)
    rescaled = make().fit(units * (rows + 100)).score_samples(units * (NEW + 100))
    assert_allclose(rescaled, scores, rtol=1e-5)
    assert_allclose(make(backend="numpy").fit(rows).score_samples(NEW), scores, rtol=1e-5)
    many = np.tile(NEW, (15, 1))  # several blocks
    many[::3, 0] = np.nan
    one, two = (make(n_threads=count).fit(rows).score_samples(many) for count in (1, 2))
    assert_array_equal(one, two)


@pytest.mark.parametrize("n", [300, 1500])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_the_same_rows_give_the_same_flags_in_any_order_and_units(make, n, missing, monkeypatch):
    # So that the longer table is sampled.
    monkeypatch.setattr("steadfit._detector.novelty.NOVELTY_REFERENCES", 1000)
    monkeypatch.setattr("steadfit._cells.sampling.rows_to_sample", lambda n_columns: 1000)
    rng = np.random.default_rng(n)
    rows = np.column_stack([rng.poisson(0.4, (n, 3)), np.round(rng.standard_t(3, (n, 3)), 1)])
    rows[rng.random(rows.shape) < missing] = np.nan
    model, order = make().fit(rows), rng.permutation(n)
    assert_array_equal(make().fit(rows[order]).score_samples(rows), model.score_samples(rows))
    converted = (rows + 273.15) * [1.8, 10, 0.3048, 1e-3, 1e6, 7]
    assert_array_equal(make().fit(converted[order]).predict(converted), model.predict(rows))
    assert flagged(model.predict(rows)) > 0


@pytest.mark.parametrize("n_components", ["auto", 2])
def test_parts_add_up_and_name_the_wrong_feature(make, n_components, backend):
    model = make(n_components=n_components, backend=backend).fit(TRAIN)
    rows = NEW[:12].copy()
    rows[:10] += 12 * np.eye(10)
    rows[:5, 9] = rows[11] = np.nan
    parts = model.explain(rows)
    assert_allclose(parts.sum(axis=1), -model.score_samples(rows), rtol=1e-9)
    assert_array_equal(parts[:10].argmax(axis=1), np.arange(10))
    assert_array_equal(parts[:11][np.isnan(rows[:11])], 0)
    assert parts.min() >= 0
    assert model.predict(rows).tolist() == [-1] * 10 + [1, -1]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_parts_come_in_the_callers_kind_of_frame(convert, detector):
    table = convert(pd.DataFrame(TRAIN, columns=list("abcdefghij")))
    parts = RGDRDetector().fit(table).explain(table)
    assert type(parts) is type(table)
    assert_allclose(parts["c"].to_numpy(), detector.explain(TRAIN)[:, 2])


def test_a_large_sparse_frame_is_as_a_dense_one():
    dense = pd.DataFrame(np.where(NEW > 0, NEW, 0))
    sparse = dense.astype(pd.SparseDtype(float, 0))
    model = RGDRDetector().fit(sparse)
    assert_array_equal(model.score_samples(sparse), RGDRDetector().fit(dense).score_samples(dense))
    assert model.alarms(sparse).equals(model.alarms(dense))


def test_the_cutoff_moves_without_a_refit(detector):
    scores = detector.score_samples(NEW)
    assert flagged(detector.calibrate(contamination=0.1).predict(TRAIN)) == 0.1
    assert detector.calibrate().offset_ == RGDRDetector().fit(TRAIN).offset_
    assert 0.03 < flagged(detector.calibrate(NEW[:999], contamination=0.05).predict(NEW)) < 0.07
    assert flagged(detector.calibrate(contamination=0.01).predict(NEW[:999])) == 9 / 999
    assert detector.contamination_ == 9 / 999
    assert_array_equal(detector.score_samples(NEW), scores)


def test_the_cutoff_is_set_on_the_scores_of_rows_with_their_holes():
    rows = np.where(np.random.default_rng(0).random(TRAIN.shape) < 0.3, np.nan, TRAIN)
    model = RGDRDetector().fit(rows).calibrate(contamination=0.1)
    assert model.offset_ == pytest.approx(np.sort(model.score_samples(rows))[40])


def test_few_rows_for_their_columns_keep_only_the_components_above_the_noise(make):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(100, 3)) @ rng.choice([-1, 1], (3, 40)) + rng.normal(size=(100, 40))
    assert 3 <= make().fit(rows).n_components_ <= 4


def test_a_share_is_exact_on_a_table_longer_than_the_sample():
    rows = np.random.default_rng(0).normal(size=(9000, 3))
    model = RGDRDetector(0.001)
    assert np.count_nonzero(model.fit_predict(rows) == -1) == 9
    assert model.calibrate(contamination="auto").offset_ == RGDRDetector().fit(rows).offset_


def test_a_row_with_no_values_is_an_alarm_and_does_not_count_towards_the_cutoff(make):
    rows = np.vstack([TRAIN, np.full((5000, 10), np.nan)])
    model = make(0.1).fit(rows)
    assert model.offset_ == make(0.1).fit(TRAIN).offset_
    assert model.predict(rows[-1:]) == -1
    assert model.calibrate(rows).offset_ == model.calibrate(TRAIN).offset_
    assert model.calibrate(1e6 * NEW).predict(rows[-1:]) == -1
    assert model.alarms(rows[-1:])["reason"] == "the row has no values"


RNG = np.random.default_rng(0)
DISCRETE = {
    "constant": np.ones((50, 3)),
    "one binary": RNG.random((500, 1)) < 0.2,
    "rare binary": RNG.random((1000, 6)) < 0.04,
    "ratings": np.clip(np.round(TRAIN / 2), -2, 2),
    "counts": RNG.poisson(0.5, (500, 6)),
    "a dummy": np.column_stack([TRAIN[:, :3], RNG.random(400) < 0.1]),
    "one-hot": np.hstack([TRAIN, np.eye(10)[RNG.integers(10, size=400)]]),
    "six rows, repeated": np.repeat(TRAIN[:6], 50, axis=0),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_tables_get_few_flags_and_equal_rows_equal_ones(name):
    rows = DISCRETE[name]
    _, first, copies = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    for contamination, most in (("auto", 0.06), (0.1, 0.1)):
        model = RGDRDetector(contamination)
        labels = model.fit_predict(rows)
        assert model.contamination_ == flagged(labels) <= most
        assert_array_equal(labels, labels[first][copies.ravel()])
        assert_array_equal(labels, model.predict(rows))
        assert model.predict(rows[:1] + 50.0) == -1


@pytest.mark.parametrize("contamination", ["auto", 0.1])
def test_a_few_rows_among_zeros_are_exactly_the_outliers(contamination):
    rows = np.vstack([np.zeros((1000, 10)), 100 * TRAIN[:20]])
    labels = RGDRDetector(contamination).fit_predict(rows)
    assert_array_equal(np.flatnonzero(labels == -1), np.arange(1000, 1020))


@pytest.mark.parametrize(("dtype", "value"), [(np.float64, 1e308), (np.float32, -3e38)])
def test_enormous_new_values_are_outliers(make, dtype, value):
    detector = make().fit(TRAIN)
    rows = NEW[:3].astype(dtype)
    rows[0] = rows[1, 0] = rows[2, 0] = value
    rows[2, 1] = np.nan
    assert detector.predict(rows).tolist() == [-1, -1, -1]
    assert np.isfinite(detector.explain(rows)).all()


def test_bad_tables_are_named_and_leave_the_model_alone():
    frame = pd.DataFrame(TRAIN, columns=list("abcdefghij"))
    model = RGDRDetector().fit(frame)
    scores = model.score_samples(frame)
    infinite = frame.assign(c=np.where(frame.index == 7, np.inf, frame["c"]))
    for table, message in (
        (infinite, "infinity, first in row 7, column 'c'"),
        (frame.assign(d=np.nan), r"no values: \['d'\]"),
        (frame.assign(e=[f"{x:,}" for x in range(900, 1300)]), "'e' of X is not numeric"),
        (frame.where(frame["a"] == frame["a"][0]), "values in only one row"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(table)
    with pytest.raises(ValueError, match="infinity, first in row 7, column 'c'"):
        model.predict(infinite)
    with pytest.raises(TypeError, match="toarray"):
        model.fit(sp.csr_matrix(TRAIN))
    assert_array_equal(model.score_samples(frame), scores)


@pytest.mark.parametrize(
    ("name", "value"),
    [("contamination", bad) for bad in (0, 0.6, "5%", None, np.nan)]
    + [("n_components", 0), ("n_components", 11), ("n_neighbors", 1.5), ("novelty", "yes")],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        RGDRDetector(**{name: value}).fit(TRAIN)


@pytest.mark.parametrize("p", [10, 250])
def test_a_calibrated_detector_survives_files_and_pickles(make, p, tmp_path):
    rows = near_subspace(Damage(missing=0.05), 0, 120, p, 2).X
    model = (
        make().fit(rows[:60], known=[-1, 1] + [np.nan] * 58).calibrate(rows[60:], contamination=0.2)
    )
    steadfit.save(model, tmp_path / "detector.npz")
    for copy in (steadfit.load(tmp_path / "detector.npz"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.decision_function(rows), model.decision_function(rows))
        assert flagged(copy.calibrate(contamination=0.1).predict(rows[60:])) == 5 / 60


def test_requests_beyond_the_memory_are_refused(detector, monkeypatch):
    monkeypatch.setattr("steadfit._runtime.memory.memory_limit", lambda: 1 << 20)
    with pytest.raises(MemoryError, match="RGDRDetector on 2,000 columns needs about"):
        RGDRDetector().fit(np.ones((20, 2000)))
    with pytest.raises(MemoryError, match="Explaining 20,000 rows needs about"):
        detector.explain(np.ones((20_000, 10)))


@pytest.mark.parametrize("constant", [1e-9, 7.0, -1e9])
def test_a_change_in_a_constant_column_is_an_alarm_in_any_units(make, constant):
    model = make().fit(np.column_stack([TRAIN, np.full(400, constant)]))
    rows = np.column_stack([np.zeros((2, 10)), [constant, 1.01 * constant]])
    assert model.predict(rows.astype(np.float32)).tolist() == [1, -1]


def test_a_column_that_was_always_zero_has_no_unit(make):
    model = make().fit(np.column_stack([TRAIN, np.zeros(400)]))
    rows = np.column_stack([np.zeros((4, 10)), [0, 1e-12, 0.1, 100]])
    assert model.predict(rows).tolist() == [1, -1, -1, -1]
    assert len(set(model.score_samples(rows[1:]))) == 1


@pytest.mark.parametrize("p", [1, 2, 4, 10, 40])
def test_few_gaussian_rows_are_flagged(p):
    rng = np.random.default_rng(p)
    mixing = rng.normal(size=(p, p)) * np.geomspace(1, 0.01, p)[:, None]
    for rows in (rng.normal(size=(1000, p)), rng.normal(size=(1000, p)) @ mixing):
        assert flagged(RGDRDetector().fit_predict(rows)) <= 0.03


def test_a_group_between_two_blobs_is_caught_although_a_gaussian_would_explain_it():
    rows = np.random.default_rng(0).normal(size=(1000, 5))
    rows[50:] += 20 * (-1) ** np.arange(950)[:, None]
    assert flagged(RGDRDetector().fit_predict(rows)[:50]) > 0.9


def test_a_third_of_the_rows_are_caught_where_they_trail_off_from_the_rest():
    rows = np.random.default_rng(0).normal(size=(900, 8))
    rows[:300] = 3 * rows[:300] + 4
    labels = RGDRDetector().fit_predict(rows)
    assert flagged(labels[:300]) > 0.9
    assert flagged(labels[300:]) < 0.06


def test_noise_around_a_curved_shape_is_caught():
    noise = np.random.default_rng(0).uniform([-1.3, -0.8], [2.3, 1.3], (100, 2))
    labels = RGDRDetector().fit_predict(
        np.vstack([noise, make_moons(900, noise=0.05, random_state=0)[0]])
    )
    assert flagged(labels[:100]) > 0.3
    assert flagged(labels[100:]) < 0.02


def test_repeated_outliers_among_repeated_rows_are_caught():
    rows = np.random.default_rng(0).binomial(3, 0.3, (1000, 4)).astype(float)
    rows[:100] = 99
    labels = RGDRDetector().fit_predict(rows)
    assert flagged(labels[:100]) == 1
    assert flagged(labels[100:]) < 0.06
