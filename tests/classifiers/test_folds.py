import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from steadfit._backend import get_backend
from steadfit._runtime import InMemory
from steadfit._softmax import make_folds, make_rows
from steadfit._softmax.summary import summarise


def folds_of(X, y, weights=None, n_folds=4, enough=None):
    weights = np.ones(len(y)) if weights is None else weights
    rows = InMemory(make_rows(X, np.eye(3)[y], weights, get_backend()))
    return make_folds(rows, summarise(rows, get_backend()), n_folds, 0, enough)


@given(seed=st.integers(0, 2**31), n=st.integers(30, 90), is_sparse=st.booleans())
def test_folds_are_stratified_keep_copies_together_and_ignore_the_order(seed, n, is_sparse):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, 6)), rng.integers(3, size=n)
    distinct = np.array([fold.test for fold in folds_of(X, y)])
    assert_array_equal(distinct.sum(axis=0), 1)
    assert np.ptp(distinct @ np.eye(3)[y], axis=0).max() <= 1
    copies = rng.permutation(np.arange(n).repeat(3))
    folds = folds_of(sp.csr_matrix(X[copies]) if is_sparse else X[copies], y[copies])
    assert_array_equal([fold.test for fold in folds], distinct[:, copies])
    assert_array_equal([fold.train for fold in folds], 1 - distinct[:, copies])


def test_the_counts_of_a_few_levels_are_shared_among_the_folds():
    weights = np.full(6, 4000.0)
    folds = folds_of(np.eye(3).repeat(2, axis=0), np.tile([0, 1], 3), weights)
    assert_allclose([fold.test for fold in folds], 1000, rtol=0.1)
    assert_allclose(sum(fold.test for fold in folds), weights)


@pytest.mark.parametrize(("n", "sizes"), [(80, [20] * 4), (200, [50] * 2), (3000, [100])])
def test_no_more_rows_are_held_out_than_are_enough(n, sizes):
    X = np.random.default_rng(0).normal(size=(n, 3))
    assert [len(fold.held_out) for fold in folds_of(X, np.arange(n) % 3, enough=100)] == sizes
