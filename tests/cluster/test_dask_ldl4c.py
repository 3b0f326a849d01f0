"""DaskLDL4C's heads, tables and ids."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from cluster.test_dask import chunked, client, shared_client  # noqa: F401
from steadfit import LDL4C, Votes
from steadfit.dask import DaskLDL4C, _ldl
from steadfit.datasets import make_label_distributions

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.usefixtures("client")]
X, D = make_label_distributions(1200, 4, 3, n_votes=6, random_state=0)
FEW_STEPS = {"tol": 1e-2}  # each is a round trip, and the local fit takes the same ones


def assert_same_answers(model, lazy, local, rows):
    for method in ("predict_proba", "predict_top_proba"):
        assert_allclose(
            getattr(model, method)(lazy).compute(), getattr(local, method)(rows), atol=1e-4
        )
    assert_array_equal(model.predict(lazy).compute(), local.predict(rows))


def test_the_heads_of_many_rows_are_the_local_ones():
    X, D = make_label_distributions(5000, 4, 3, n_votes=6, random_state=0)
    model = DaskLDL4C().fit(chunked(X, 1700), chunked(D, 900))
    assert_same_answers(model, chunked(X, 1700), LDL4C().fit(X, D), X)


def test_holes_masks_and_wild_cells_give_the_local_model():
    holes = X.copy()
    holes[700::9, 1], holes[1000] = np.nan, 99999
    local = LDL4C(**FEW_STEPS).fit(holes, D)
    for lazy in (chunked(holes), chunked(np.ma.masked_invalid(holes))):
        assert_same_answers(DaskLDL4C(**FEW_STEPS).fit(lazy, chunked(D)), lazy, local, holes)


def test_infinity_is_found_in_the_whole_array():
    bad = X.copy()
    bad[[777, 1100], 2], bad[600, 0] = np.inf, np.nan
    with pytest.raises(ValueError, match="X contains infinity, first in row 777"):
        DaskLDL4C(**FEW_STEPS).fit(chunked(bad), chunked(D))
    with pytest.raises(ValueError, match="X contains infinity, first in row 777"):
        DaskLDL4C(**FEW_STEPS).fit(X, D).predict(chunked(bad[:1000], 300)).compute()


def test_a_mixed_table_gives_the_local_model(monkeypatch):
    table = pd.DataFrame(
        {
            "size": np.where(np.arange(1200) % 7, X[:, 0], np.nan),
            "shop": pd.Categorical(np.take([10, 200, 30], np.digitize(X[:, 1], [-0.5, 0.5]))),
            "town": np.where(X[:, 2] > 0, "north", "south"),
            "member": X[:, 3] > 0,
        }
    )
    table.loc[[1001, 1003], "town"] = "island"
    local = LDL4C(**FEW_STEPS).fit(table, D)
    lazy = dd.from_map(lambda rows: table[rows], [slice(500), slice(0), slice(500, None)])
    model = DaskLDL4C(**FEW_STEPS).fit(lazy, D)
    assert_same_answers(model, lazy, local, table)
    assert model.score(lazy, D) == pytest.approx(local.score(table, D))
    monkeypatch.setattr(_ldl, "_CELLS_FOR_ENCODER", 100)  # a sample still has every level
    assert_array_equal(
        DaskLDL4C(**FEW_STEPS).fit(lazy, D).encoded_feature_names_, local.encoded_feature_names_
    )


def test_rows_are_matched_by_id():
    ids = pd.Index([f"song {k:04}" for k in range(1200)], name="id")
    table, shares = pd.DataFrame(X, ids).add_prefix("x"), pd.DataFrame(D, ids).add_prefix("label ")
    lazy, shuffled = dd.from_pandas(table, 3), shares.sample(frac=1, random_state=0)
    local = LDL4C(**FEW_STEPS).fit(table, shares, 3.0)
    for y in (shuffled, dd.from_pandas(shuffled, 2, sort=False)):
        model = DaskLDL4C(**FEW_STEPS).fit(lazy, y, 3.0)
        assert_allclose(model.coef_, local.coef_, atol=1e-4)
        assert model.score(lazy, y) == pytest.approx(local.score(table, shares))


def test_votes_with_one_weight_on_sparse_rows_in_memory():
    votes = Votes.from_counts(np.round(6 * D) * (np.arange(1200) % 3)[:, None], ["a", "b", "c"])
    rows = sp.coo_matrix(X)
    model, local = (
        DaskLDL4C(**FEW_STEPS).fit(rows, votes, 3.0),
        LDL4C(**FEW_STEPS).fit(rows, votes, 3.0),
    )
    assert_allclose(model.coef_, local.coef_, atol=1e-4)
    without_a = Votes.from_counts(votes.counts[:, 1:], ["b", "c"])
    assert model.score(rows, without_a) == pytest.approx(local.score(rows, without_a))


@pytest.mark.filterwarnings("error::UserWarning")
def test_y_and_the_weights_may_be_columns_of_the_one_frame():
    table = pd.DataFrame(np.hstack([X, D]), columns=list("wxyzabc"))
    table["label"] = pd.Categorical(table[list("abc")].idxmax(axis=1))
    table["weight"] = (np.arange(1200) >= 700) * 2.0  # none in the first partition
    lazy, features = dd.from_pandas(table, 2), list("wxyz")
    local = LDL4C(**FEW_STEPS).fit(table[features], table["label"], table["weight"])
    model = DaskLDL4C(**FEW_STEPS).fit(lazy[features], lazy["label"], lazy["weight"])
    assert_allclose(model.coef_, local.coef_, atol=1e-4)
    expected = local.score(table[features], table[list("cab")], table["weight"])
    assert model.score(lazy[features], lazy[list("cab")], lazy["weight"]) == pytest.approx(expected)
