"""The sorted order of rows, their copies, and samples that depend on the rows alone."""

import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from steadfit._robust import Sampler, find_copies
from steadfit._runtime import InMemory, RowBlock


class Split(InMemory):
    def gather(self, function, *args):
        X = self.part
        cuts = [0, X.shape[0] // 3, X.shape[0]]
        return [function(RowBlock(X[a:b], a), *args) for a, b in (cuts[:2], cuts[1:])]


def tied_table(n, p, seed):
    rng = np.random.default_rng(seed)
    return rng.choice([0, -0.0, 0, 0, 1, -2, 3, np.nan], (n, p))[rng.integers(n, size=n)]


tables = st.builds(tied_table, st.integers(3, 200), st.integers(1, 12), st.integers(0, 99))


@given(tables)
def test_copies_are_those_that_numpy_finds(X):
    _, first, group, counts = np.unique(np.nan_to_num(X, nan=9) + 0.0, True, True, True, axis=0)
    for container in (X, sp.csr_matrix(X)):
        found = find_copies(container)
        assert_array_equal(found.first, np.sort(first))
        assert_array_equal(found.is_repeated, counts[group.ravel()] > 1)


@given(tables, st.integers(1, 300))
def test_a_sample_ignores_order_units_splits_and_sparsity(X, size):
    def sample(blocks):
        return Sampler(blocks, size, np.random.default_rng(0)).rows(size)

    expected = sample(InMemory(RowBlock(X)))
    assert len(expected) == min(size, len(X))
    shuffled = np.random.default_rng(1).permutation(X)
    assert_array_equal(sample(InMemory(RowBlock(4 * shuffled + 1))), 4 * expected + 1)
    assert_array_equal(sample(Split(shuffled)), expected)
    assert_array_equal(sample(Split(sp.csr_matrix(shuffled))).toarray(), expected)


def test_a_sample_is_fair():
    X = np.arange(10_000.0)[:, None]
    rows = Sampler(InMemory(RowBlock(X)), 2000, np.random.default_rng(0)).rows(1000)
    assert len(np.unique(rows)) == 1000
    assert np.histogram(rows, 5, (0, 10_000))[0].min() > 160
