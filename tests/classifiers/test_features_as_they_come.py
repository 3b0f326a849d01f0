"""Holes, categories and wild cells, in every classifier."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from steadfit import LDL4C, LDL4CCV, KernelRidgeLDL, Votes, load, save
from steadfit.datasets import fetch, make_label_distributions

X, D = make_label_distributions(1300, 8, 3, n_votes=7, random_state=0)
TRAIN, TEST = slice(300), slice(300, None)
MODELS = {
    "linear": LDL4C(),
    "rbf": LDL4C(kernel="rbf"),
    "search": LDL4CCV(kernels=["linear"], margins=[0.3], cv=3),
    "ridge": KernelRidgeLDL(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def mixed_table(n):
    """The label says whether any of four things holds, each in another kind of column."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "shop": pd.Categorical(rng.choice([10, 200, 30], n)),
            "town": rng.choice([f"town {k}" for k in range(100)], n),
            "member": rng.random(n) < 0.2,
        }
    )
    y = (
        table["size"].isna()
        | (table["shop"] == 30)
        | table["member"]
        | table["town"].str.endswith("7")
    )
    return table, y.to_numpy()


def test_each_kind_of_column_is_learnt(model, tmp_path):
    table, y = mixed_table(1500)
    model.fit(table[:1000], y[:1000])
    assert model.score(table[1000:], y[1000:]) > 0.96
    assert list(model.feature_names_in_) == list(table)
    assert {"shop=30", "town=town 7", "size is missing"} < set(model.encoded_feature_names_)
    save(model, tmp_path / "model.npz")
    assert_array_equal(
        load(tmp_path / "model.npz").predict_proba(table), model.predict_proba(table)
    )
    new = pd.DataFrame(
        {"size": [0.0, None], "shop": [30, 77], "town": ["elsewhere", None], "member": False}
    )
    assert model.predict(new).all()


def test_a_lone_category_of_numbers_is_no_quantity(model):
    shops = pd.DataFrame({"shop": pd.Categorical([10, 200, 30] * 40)})
    model.fit(shops, shops["shop"] == 30)
    assert_allclose(model.predict_proba(shops[:3])[:, 1], [0, 0, 1], atol=0.05)


def test_the_library_of_a_table_does_not_matter():
    table, y = mixed_table(600)
    table = table.drop(columns="shop")
    other = pl.from_pandas(table)
    assert_allclose(
        LDL4C().fit(other, y).predict_proba(other), LDL4C().fit(table, y).predict_proba(table)
    )


def test_a_first_hole_gets_a_usual_value(model):
    model.fit(X[TRAIN], D[TRAIN])
    holes, filled = X[TEST].copy(), X[TEST].copy()
    holes[::2, 1], filled[::2, 1] = np.nan, np.median(X[TRAIN, 1])
    assert_allclose(model.predict_proba(holes), model.predict_proba(filled), atol=0.1)
    assert_allclose(model.predict_proba(holes[:1]), model.predict_proba(holes)[:1], atol=1e-9)


@pytest.mark.parametrize(
    ("column", "step"),
    [
        ([f"a sentence with the number {k} in it" for k in range(300)], "TfidfVectorizer"),
        (pd.date_range("2020-01-01", periods=300), "DatetimeEncoder"),
    ],
)
def test_free_text_and_dates_name_the_step_to_add(model, column, step):
    with pytest.raises(ValueError, match=f"'extra'.*{step}"):
        model.fit(pd.DataFrame({"x": X[TRAIN, 0], "extra": column}), D[TRAIN])


def test_a_masked_share_is_refused(model):
    with pytest.raises(ValueError, match="masked entries"):
        model.fit(X[TRAIN], np.ma.masked_greater(D[TRAIN], 0.9))


def test_a_label_is_scored_whatever_its_case(model):
    votes = Votes.from_counts(np.rint(7 * D[TRAIN]), classes=["jazz", "pop", "rock"])
    truth = votes.classes[D[TEST].argmax(axis=1)].astype(str)
    model.fit(X[TRAIN], votes)
    assert model.score(X[TEST], np.char.title(truth)) == model.score(X[TEST], truth) > 0.7


def test_a_real_table_is_level_with_logistic_regression(data_dir):
    table = pd.read_csv(data_dir / "mixed" / "credit.csv")
    y = table.pop("Status")
    encode = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    peer, ours = (
        log_loss(y[1::2], one.fit(table[::2], y[::2]).predict_proba(table[1::2]))
        for one in (make_pipeline(encode, LogisticRegression()), LDL4CCV())
    )
    assert ours < peer + 0.005


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(
    ("cells", "value"),
    [(np.s_[17], 99999), (np.s_[17, :4], 200), (np.s_[[17, 18, 19], 3], [1e6, -1e5, 1e4])],
    ids=["a row", "slipped points", "several values"],
)
def test_wild_cells_cost_nothing(model, container, cells, value):
    wild = X.copy()
    wild[cells] = value
    clean = clone(model).fit(X[TRAIN], D[TRAIN]).score(X[TEST], D[TEST])
    assert model.fit(container(wild[TRAIN]), D[TRAIN]).score(X[TEST], D[TEST]) > clean - 0.02


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kind", ["indicator", "amounts", "years"])
def test_one_cell_cannot_hide_a_column(model, container, kind):
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.1
    column = {
        "indicator": 1.0 * y,
        "amounts": y * rng.uniform(5, 10, 600),
        "years": 2000 + 6.0 * y + rng.normal(size=600),
    }[kind]
    column[17] = 0 if kind == "years" else 99999
    rows = container(np.column_stack([column, X[:600, 0]]))
    assert model.fit(rows[TRAIN], y[TRAIN]).score(rows[TEST], y[TEST]) > 0.97


def test_a_wild_row_among_musics_costs_nothing(data_dir):
    music = fetch("music", source=data_dir / "crowd")
    votes = Votes.from_table(*(music.votes[name] for name in music.votes), order=music.X.index)

    def accuracy(row):
        wild = music.X.astype(float)
        wild.iloc[row] = 99999
        return LDL4C().fit(wild, votes).score(music.X_test, music.truth_test)

    assert np.mean([accuracy(row) for row in range(3, 700, 150)]) > accuracy([]) - 0.015


def test_a_common_code_is_clipped_in_new_rows_too():
    coded = X.copy()
    coded[::8, 3] = -999
    found = LDL4C().fit(coded[TRAIN], D[TRAIN]).score(coded[TEST], D[TEST])
    without = np.delete(X, 3, axis=1)
    assert found > LDL4C().fit(without[TRAIN], D[TRAIN]).score(without[TEST], D[TEST]) - 0.01
    coded[8, 3] = np.inf
    with pytest.raises(ValueError, match="infinity, first in row 8"):
        LDL4C().fit(coded[9:], D[9:]).predict(coded)


def test_ordinary_skew_and_a_weightless_wild_cell_are_left_alone():
    skewed, weights = np.exp(X / X.std(axis=0)), np.arange(len(X)) != 17
    skewed[17, 3] = 1e9
    model = LDL4C(calibrate=False).fit(skewed, D, weights)
    assert_array_equal(
        model.predict(skewed), (skewed @ model.coef_.T + model.intercept_).argmax(axis=1)
    )
    assert model._model.encoding.limits is None


def test_a_rare_word_is_wild_only_beyond_the_other_words():
    rng = np.random.default_rng(0)
    words = rng.uniform(0.5, 1, (len(X), 60)) * (rng.random((len(X), 60)) < 0.05)
    words[:, :2] = 0
    words[:4, 0], words[:4, 1] = [0.01, 0.02, 0.03, 1], [0.01, 0.02, 0.03, 99999]
    limits = LDL4C(calibrate=False).fit(sp.csr_matrix(words), D)._model.encoding.limits
    assert limits.features.tolist() == [1]
