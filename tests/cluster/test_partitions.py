"""Samples of a Dask table, and matching its rows by id. These need no cluster."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from steadfit.dask._ids import match_ids
from steadfit.dask._partitions import sample_rows

IDS = pd.Index([f"item {at:03}" for at in range(90)], name="item")
FRAME = pd.DataFrame({"a": np.arange(90), "b": pd.Categorical(list("xyz") * 30)}, IDS)
SHUFFLED = FRAME["a"].sample(frac=1, random_state=0)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def lazy(table, n_partitions):
    return dd.from_pandas(table, n_partitions, sort=False)


def test_a_sample_does_not_depend_on_the_partitions():
    sample, rows = sample_rows(lazy(FRAME, 7), 20, seed=0, also=[89])
    assert len(rows) in (20, 21) and rows[-1] == 89
    pd.testing.assert_frame_equal(
        sample, FRAME.iloc[rows], check_index_type=False, check_categorical=False
    )
    array = da.from_array(np.arange(180).reshape(90, 2), ((0, 50, 40), 1))
    assert sample_rows(array, 20, seed=0, also=[89])[0][:, 0].tolist() == (2 * rows).tolist()


@pytest.mark.parametrize("y", [SHUFFLED, lazy(SHUFFLED, 4), lazy(FRAME["a"], 2)])
def test_shuffled_ids_are_aligned(y):
    assert np.asarray(match_ids(y, "y", X=lazy(FRAME, 3))).tolist() == list(range(90))


@pytest.mark.parametrize("reference", [FRAME, lazy(FRAME["b"], 3)])
def test_ids_may_come_from_a_table_in_memory_or_a_series(reference):
    assert match_ids(lazy(SHUFFLED, 4), "weight", y=reference).tolist() == list(range(90))


def test_an_array_of_unknown_length_has_positions_for_ids():
    X = da.ones((3, 2), chunks=2)
    known = match_ids({1: -1}, "known", partial=True, X=X[X[:, 0] > 0])
    assert known.tolist() == [None, -1, None]


def test_a_sample_keeps_a_mask_and_refuses_sparse_blocks():
    masked = np.ma.masked_equal(np.eye(4), 1)
    assert sample_rows(da.from_array(masked, 2), 4, seed=0)[0].tolist() == masked.tolist()
    with pytest.raises(TypeError, match="sparse blocks"):
        sample_rows(da.eye(4, 2).map_blocks(sp.coo_matrix), 4, seed=0)


def test_columns_of_one_frame_stay_on_the_cluster():
    frame = lazy(FRAME, 3)
    assert isinstance(match_ids(frame["a"], "y", X=frame[["b"]]), dd.Series)


def test_other_ids_are_refused():
    with pytest.raises(ValueError, match="different ids"):
        match_ids(lazy(SHUFFLED.rename({"item 007": "other"}), 3), "y", X=lazy(FRAME, 3))


def test_an_index_that_restarts_in_each_partition_holds_no_ids():
    X, y = lazy(FRAME, 3).reset_index(drop=True), lazy(SHUFFLED, 4).reset_index(drop=True)
    assert np.asarray(match_ids(y, "y", X=X)).tolist() == SHUFFLED.tolist()
