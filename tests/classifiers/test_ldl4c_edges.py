"""LDL4C on inputs that take a path of their own."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

from steadfit import LDL4C, Votes
from steadfit._backend import get_backend
from steadfit._runtime import InMemory
from steadfit._softmax import Landmarks, make_rows
from steadfit._softmax.folds import find_repeats
from steadfit._softmax.limits import _count_beyond
from steadfit._softmax.summary import summarise
from steadfit.datasets import make_label_distributions

X, D = make_label_distributions(120, 4, 3, random_state=0)


@pytest.mark.parametrize("kernels", [("linear", "rbf"), ("rbf", "linear")])
def test_a_warm_start_from_another_kind_of_model_is_a_cold_one(kernels):
    model = LDL4C(kernel=kernels[0], warm_start=True).fit(X, D).set_params(kernel=kernels[1])
    expected = LDL4C(kernel=kernels[1]).fit(X, D).predict_proba(X)
    assert_array_equal(model.fit(X, D).predict_proba(X), expected)


def test_one_row_with_weight_is_its_own_prediction():
    model = LDL4C().fit(X, D, sample_weight=np.arange(len(X)) == 0)
    assert_allclose(model.predict_proba(X[:1]), D[:1], atol=0.01)


def test_counts_of_votes_are_not_taken_for_relative_weights():
    items = np.repeat(np.arange(len(X)), 1 + 8 * (np.arange(len(X)) % 2))
    voters = np.concatenate([np.arange(count) for count in np.bincount(items)])
    votes = Votes.from_table(items, voters, (D.argmax(axis=1)[items] + (voters == 3)) % 3)
    once, thrice = (LDL4C().fit(X, votes, np.full(len(X), count)) for count in (1, 3))
    assert thrice.alpha_ == pytest.approx(once.alpha_)


def test_without_standardize_a_wild_cell_stays():
    wild = X.copy()
    wild[0, 0] = 99999
    model = LDL4C(standardize=False).fit(wild, D)
    assert model._model.encoding.limits is None


def test_a_block_without_weight_has_no_wild_cell():
    rows = make_rows(X, D, np.zeros(len(X)), get_backend())
    assert_array_equal(_count_beyond(rows, np.arange(2), np.zeros(2), np.zeros(2)), [[0, 0]])


def test_sizes_beyond_float32_give_the_same_model():
    X, D = make_label_distributions(4100, 128, 32, random_state=0)
    usual, huge = (LDL4C(standardize=False, calibrate=False).fit(X * s, D) for s in (1, 1e40))
    assert_allclose(huge.predict_proba(X * 1e40), usual.predict_proba(X), atol=0.02)


def test_one_dense_row_meets_sparse_landmarks():
    model = LDL4C(kernel="rbf").fit(sp.csr_matrix(X), D)
    assert_allclose(model.predict_proba(X[:1]), model.predict_proba(sp.csr_matrix(X))[:1])


def test_landmarks_of_another_shape_or_kind_differ():
    dense, sparse, fewer = (
        Landmarks(points, np.ones(4)) for points in (X, sp.csr_matrix(X), sp.csr_matrix(X[1:]))
    )
    assert not dense.is_same_as(sparse) and not sparse.is_same_as(fewer)


def test_rows_that_are_equal_by_chance_keep_their_whole_weight():
    shards = InMemory(make_rows(1.0 * (X[:, :1] > 0), D, np.ones(len(X)), get_backend()))
    summary = summarise(shards, get_backend())
    *_, weights = find_repeats(shards, summary, 0).merge(summary, 0)
    assert weights.sum() == pytest.approx(len(X))


def test_rare_classes_with_clear_winners_are_all_learnt():
    X, y = make_blobs(400 // np.arange(1, 21), 5, random_state=0)
    assert LDL4C(calibrate=False).fit(X, y).score(X, y) > 0.99


def test_a_rare_departure_from_one_value_is_not_wild():
    X, D = make_label_distributions(20_000, 3, 3, random_state=0)
    X[:, 0], X[[7, 11], 0] = 5, 6
    assert LDL4C(calibrate=False).fit(X, D)._model.encoding.limits is None


def test_many_levels_have_one_size_and_are_no_vocabulary():
    amounts = np.maximum(X[:, 0], -0.5) + 0.5
    table = pd.DataFrame({"amount": amounts, "level": pd.Categorical(np.arange(len(X)) % 40)})
    factors = LDL4C(kernel="rbf", calibrate=False).fit(table, D).feature_factors_
    assert_allclose(factors, [1 / amounts.std()] + [2] * (len(factors) - 1))
