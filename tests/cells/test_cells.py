"""The subspace of a dirty table, its cell map, and its cleaning."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA

from bench.papers.reducers import largest_angle
from bench.tables.problems import DAMAGES, Damage, near_subspace
from steadfit import RobustPCA

CLEAN = near_subspace(Damage(), 0, 300, 8, 2).X


def put(X, where, value):
    X = X.copy()
    X[where] = value
    return X


@pytest.mark.heavy
@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("seed", [10, 11])
def test_the_subspace_is_nearly_as_good_as_that_of_undamaged_rows(damage, seed):
    X, basis, clean_rows, is_outlier = near_subspace(DAMAGES[damage], seed)
    model = RobustPCA(5, standardize=False).fit(X)
    best = largest_angle(PCA(5, svd_solver="full").fit(clean_rows).components_, basis)
    assert largest_angle(model.components_, basis) < best * (1.1 if damage == "none" else 1.6)
    assert model.objective_history_[-1] < model.objective_history_[0]
    if is_outlier.any():
        assert np.median(model.sample_weights_[is_outlier]) < 0.01


def test_columns_of_unequal_noise_keep_the_axes_of_pca():
    rng = np.random.default_rng(0)
    X = near_subspace(Damage(), 0, 3000, 8, 2).X + rng.normal(size=(3000, 8)) * np.linspace(0, 1, 8)
    model = RobustPCA(2, standardize=False).fit(put(X, rng.random(X.shape) < 0.1, np.nan))
    assert largest_angle(model.components_, PCA(2).fit(X).components_) < 1.5


@pytest.mark.heavy
@pytest.mark.parametrize(("n", "p"), [(2000, 5), (600, 50), (200, 300)])
@pytest.mark.parametrize("flag_rate", [0.025, 0.2])
def test_a_tenth_of_the_flag_rate_of_clean_cells_is_flagged(n, p, flag_rate):
    X = near_subspace(Damage(missing=0.1), 0, 2 * n, p, 2).X
    model = RobustPCA(flag_rate=flag_rate).fit(X[:n])
    for rows in (X[:n], X[n:]):
        residuals, _, flags = model.cell_map(rows)
        assert 0.5 < flags[~np.isnan(rows)].mean() / (flag_rate / 10) < 1.6
        assert 0.85 < np.nanstd(residuals) < 1.1


@pytest.mark.parametrize("cellwise", [True, False])
@pytest.mark.parametrize("p", [12, 250], ids=["narrow", "wide"])
def test_new_rows_are_cleaned_and_no_other_cell_changes(p, cellwise, backend):
    X = near_subspace(Damage(), 0, 160, p, 2).X * np.geomspace(1e-3, 1e3, p) + 7
    model = RobustPCA(cellwise=cellwise, backend=backend).fit(X[:150])
    truth, noise = X[150:], 0.3 * np.geomspace(1e-3, 1e3, p)
    rows = put(put(truth, (1, 3), np.nan), (2, 5), truth[2, 5] + 300 * noise[5])
    before = rows.copy()
    (residuals, expected, flags), cleaned = model.cell_map(rows), model.clean(rows)
    assert_array_equal(rows, before)
    assert_array_equal(np.isnan(residuals), np.isnan(rows))
    assert np.nanargmax(residuals) == 2 * p + 5
    assert flags[2, 5]
    assert not flags[1, 3]
    assert np.argwhere(cleaned != rows).tolist() == [[1, 3], [2, 5]]
    assert np.abs((cleaned - truth) / noise).max() < 6
    assert np.abs((expected - truth) / noise).max() < 6


def test_one_hole_does_not_make_a_fit_of_whole_rows_repair_its_cells():
    whole = load_breast_cancer().data
    holed = whole.copy()
    holed[0, 5] = np.nan
    first, second = (RobustPCA(4, cellwise=False).fit(rows) for rows in (whole, holed))
    assert largest_angle(first.components_, second.components_) < 1.5


def test_a_fit_of_whole_rows_knows_more_relations_than_it_has_factors():
    x, noise = np.random.default_rng(0).normal(size=(2, 400, 2))
    pairs = np.hstack([x, x + 0.05 * noise])
    expected = RobustPCA(2, cellwise=False).fit(pairs).cell_map(pairs).expected
    assert np.abs(expected - pairs).mean(axis=0).max() < 0.1


def test_backends_agree(native):
    X = near_subspace(Damage(wrong=0.05, missing=0.1), 0, 200, 10, 2).X
    ours, reference = (RobustPCA(backend=name).fit(X) for name in ("native", "numpy"))
    assert_allclose(ours.components_, reference.components_, atol=1e-7)
    assert_allclose(ours.cell_map(X).expected, reference.cell_map(X).expected, atol=1e-7)


def test_results_follow_the_units_of_the_columns():
    X = near_subspace(Damage(wrong=0.05, missing=0.1), 0, 300, 8, 2).X
    units = 10.0 ** np.arange(-80, 80, 20)
    plain, other = RobustPCA().fit(X), RobustPCA().fit(units * (X + 1000))
    expected = other.cell_map(units * (X + 1000)).expected
    assert_allclose(expected / units - 1000, plain.cell_map(X).expected, atol=1e-6)
    # The digits of a number, and its logarithm, depend on its units. So clean follows them roughly.
    assert np.abs(other.clean(units * (X + 1000)) / units - 1000 - plain.clean(X)).mean() < 0.02


@pytest.mark.parametrize("value", [1e6, -1e100])
def test_an_enormous_cell_is_as_harmless_as_a_missing_one(value):
    X = put(CLEAN, (4, 2), value)
    model = RobustPCA().fit(X)
    assert np.flatnonzero(model.cell_map(X).flags[4]).tolist() == [2]
    assert_allclose(model.clean(X)[4], model.clean(put(X, (4, 2), np.nan))[4], atol=0.05)


def test_a_row_far_along_the_subspace_is_left_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1)) + 0.2 * rng.normal(size=(300, 10))
    assert not RobustPCA().fit(X).cell_map(np.full((1, 10), 7.0)).flags.any()


def test_two_large_groups_are_both_right():
    X = np.random.default_rng(0).normal(size=(500, 8))
    X[:200, :2] += 30
    assert RobustPCA().fit(X).cell_map(X).flags.mean() < 0.01


def test_the_levels_of_discrete_columns_are_not_errors_but_a_code_is():
    rng = np.random.default_rng(0)
    levels = np.column_stack([rng.random((300, 2)) < [0.02, 0.3], np.round(CLEAN[:, 0] / 4)])
    X = put(np.hstack([levels, CLEAN]), (7, 1), 9)
    assert np.argwhere(RobustPCA().fit(X).cell_map(X).flags[:, :3]).tolist() == [[7, 1]]


@pytest.mark.parametrize("constant", [0.0, 1e-7, 7.0])
def test_a_constant_column_is_filled_with_itself_and_flags_any_change(constant):
    model = RobustPCA().fit(put(CLEAN, np.s_[:, 2], constant))
    rows = put(CLEAN[:3], np.s_[:, 2], [constant, np.nan, constant * 1.01 or 0.01])
    assert model.cell_map(rows).flags[:, 2].tolist() == [False, False, True]
    assert_array_equal(model.clean(rows)[:, 2], [constant, constant, rows[2, 2]])


def test_a_row_with_no_values_has_no_weight_and_becomes_the_centre():
    X = put(CLEAN, np.s_[:3], np.nan)
    model = RobustPCA().fit(X)
    assert_array_equal(model.sample_weights_[:3], 0)
    assert_allclose(model.clean(X)[0], CLEAN.mean(axis=0), atol=0.1)
    assert_allclose(model.components_, RobustPCA().fit(X[3:]).components_, atol=1e-9)


@pytest.mark.heavy
def test_a_column_that_is_nearly_all_missing_is_filled_from_the_others():
    truth = near_subspace(Damage(), 0, 30_000, 8, 2).X
    j = truth.std(axis=0).argmax()
    X = put(truth, np.s_[:-40, j], np.nan)
    error = RobustPCA().fit(X).clean(X[:500])[:, j] - truth[:500, j]
    assert error.std() < 0.4 * truth[:, j].std()


AWKWARD = {
    "all constant": put(np.ones((20, 4)), (3, 1), np.nan),
    "wide and constant": np.ones((6, 250)),
    "one column": put(CLEAN[:, :1], 3, np.nan),
    "two rows": CLEAN[:2],
    "two wide rows": np.random.default_rng(0).normal(size=(2, 250)),
    "a column with one value": put(CLEAN, np.s_[1:, 3], np.nan),
    "copied columns": np.hstack([CLEAN, CLEAN]),
    "no noise": put(CLEAN[:, :2] @ CLEAN[:2], np.eye(300, 8, dtype=bool), np.nan),
    "never seen together": put(put(CLEAN, np.s_[:150, :4], np.nan), np.s_[150:, 4:], np.nan),
    "an enormous row": put(CLEAN, 0, 1e100),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_are_cleaned_with_few_flags(name, backend):
    X = AWKWARD[name]
    model = RobustPCA(backend=backend).fit(X)
    assert np.isfinite(model.clean(X)).all()
    assert model.cell_map(X).flags.mean() < 0.01


def test_one_row_with_values_is_refused():
    with pytest.raises(ValueError, match="values in only one row"):
        RobustPCA().fit(put(CLEAN, np.s_[1:], np.nan))


def test_float32_stays_float32():
    X = put(CLEAN, (0, 0), np.nan).astype(np.float32)
    model = RobustPCA().fit(X)
    assert model.clean(X).dtype == model.cell_map(X).expected.dtype == np.float32
    assert_allclose(model.clean(X), RobustPCA().fit(X.astype(float)).clean(X.astype(float)), 1e-5)


def mixed_frame():
    frame = pd.DataFrame(CLEAN.copy(), columns=list("abcdefgh"), index=np.arange(300)[::-1] * 2)
    frame["id"] = 2**60 + 1000 * np.arange(300)  # float64 would round it
    frame["yes"] = CLEAN[:, 0] > 0
    frame["count"] = pd.array([None, *np.arange(299) % 5], "Int64")
    frame.iloc[5, 1] = 500
    return frame


def test_a_frame_keeps_its_index_and_its_untouched_columns():
    frame = mixed_frame()
    model = RobustPCA().fit(frame)
    cleaned, cells = model.clean(frame), model.cell_map(frame)
    for result in (cleaned, *cells):
        assert result.index.equals(frame.index)
        assert result.columns.equals(frame.columns)
    pd.testing.assert_frame_equal(cleaned[["id", "yes"]], frame[["id", "yes"]])
    assert not cleaned.isna().any(axis=None)
    assert cells.flags.iloc[5, 1]
    assert abs(cleaned.iloc[5, 1] - CLEAN[5, 1]) < 1.5
    pd.testing.assert_frame_equal(frame, mixed_frame())


def test_repeated_column_names_are_cleaned_by_position():
    X = put(CLEAN, (5, 1), 500)
    frame = pd.DataFrame(X, columns=[0, 0, 1, 1, 2, 2, 3, 3])
    model = RobustPCA().fit(X)
    assert_array_equal(model.clean(frame), model.clean(X))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_other_frames_come_back_in_their_own_kind(convert):
    frame = mixed_frame().reset_index(drop=True)
    table = convert(frame)
    model = RobustPCA().fit(table)
    cleaned, flags = model.clean(table), model.cell_map(table).flags
    assert type(cleaned) is type(flags) is type(table)
    assert cleaned["id"].equals(table["id"])
    assert_allclose(cleaned["count"].to_numpy(), model.clean(frame)["count"].astype(float))
    assert_array_equal(flags.to_pandas(), model.cell_map(frame).flags)


@pytest.mark.parametrize(
    ("n", "p", "missing"), [(3, 6, 0.2), (5, 6, 0), (6, 30, 0.2), (80, 6, 0.8)]
)
def test_tables_with_few_cells_converge(n, p, missing):
    for seed in range(6):
        X = near_subspace(Damage(), seed, n, p, 2).X
        X[1:][np.random.default_rng(seed).random((n - 1, p)) < missing] = np.nan
        assert RobustPCA().fit(X).converged_


@pytest.mark.parametrize("seed", range(3))
def test_cells_are_judged_alike_in_any_order_of_rows_and_columns(seed):
    rng = np.random.default_rng(seed)
    X = near_subspace(Damage(wrong=0.05, missing=0.1), seed, 200, 9, 2).X
    X[:, 0], X[:, 1] = np.sign(X[:, 0]), np.exp(X[:, 1] / 4)
    order = np.ix_(rng.permutation(200), rng.permutation(9))
    plain, shuffled = RobustPCA().fit(X), RobustPCA().fit(X[order])
    for first, second in zip(plain.cell_map(X), shuffled.cell_map(X[order]), strict=True):
        assert_allclose(second, first[order], atol=1e-7)
    assert_allclose(plain.cell_map(X[:1]).residuals, plain.cell_map(X).residuals[:1], atol=1e-9)


def test_results_ignore_the_thread_count(native):
    X = near_subspace(Damage(wrong=0.02, missing=0.1), 0, 9000, 32, 3).X  # several blocks
    one, three = (RobustPCA(3, n_threads=count).fit(X) for count in (1, 3))
    assert_array_equal(one.components_, three.components_)
    assert_array_equal(one.cell_map(X).residuals, three.cell_map(X).residuals)


def test_a_precise_table_gives_up_a_small_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 12)) + 0.003 * rng.normal(size=(500, 12))
    assert RobustPCA().fit(X).cell_map(put(X[:1], (0, 3), X[0, 3] + 0.025)).flags[0, 3]
