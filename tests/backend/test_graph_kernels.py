import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from oracles import dense_laplacian, project_on_simplex
from steadfit._backend import Backend
from steadfit._backend.native import NativeBackend
from steadfit._backend.types.graph import GROUP_SIZE, EdgeRule

REFERENCE = Backend()
seeds = st.integers(0, 2**31)
AWKWARD = {
    "plain": lambda X: X,
    "far from the origin": lambda X: X + 1e9,
    "ties": lambda X: X.round(),
    "all the same": lambda X: 0 * X,
    "tiny": lambda X: X * 1e-100,
    "huge outliers": lambda X: X * np.where(np.arange(len(X)) % 7, 1, 1e30)[:, None],
    "distant clusters": lambda X: X + 1e7 * (np.arange(len(X)) % 3)[:, None],
}


def by_sorting(queries, points, k, skip_self):
    distances = cdist(queries, points, "sqeuclidean")
    if skip_self:
        np.fill_diagonal(distances, np.inf)
    ids = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return ids, np.take_along_axis(distances, ids, axis=1)


def ring(n, k):
    return ((np.arange(n)[:, None] + 1 + np.arange(k)) % n).astype(np.int32)


@pytest.mark.parametrize("kind", AWKWARD)
@given(st.integers(2, 250), st.integers(1, 19), st.integers(1, 120), seeds)
def test_exact_neighbours_match_a_full_sort(kernels, kind, n, d, k, seed):
    X, k = AWKWARD[kind](np.random.default_rng(seed).normal(size=(n, d))), min(k, n - 1)
    ids, distances = by_sorting(X, X, k, skip_self=True)
    for hints in (None, ring(n, k)):
        found = kernels.nearest_neighbors(X, k, hints=hints)
        assert_allclose(found.distances, distances, rtol=1e-13)
        if kind in ("plain", "ties", "all the same"):
            assert_array_equal(found.ids, ids)


def test_neighbours_of_queries(kernels):
    X, queries = np.split(np.random.default_rng(0).normal(size=(333, 5)), [300])
    expected, _ = by_sorting(queries, X, 7, skip_self=False)
    assert_array_equal(kernels.nearest_neighbors(X, 7, queries).ids, expected)


@pytest.mark.parametrize("kind", ["plain", "ties", "all the same"])
@given(st.integers(2, 320), st.integers(1, 19), st.floats(0, 1), st.floats(0, 1), seeds)
def test_ranking_matches_a_sort_of_the_candidates(kernels, kind, n, d, offered, kept, seed):
    rng = np.random.default_rng(seed)
    X = AWKWARD[kind](rng.normal(size=(n, d)))
    count = 1 + int(offered * (n - 2))
    k, candidates = 1 + int(kept * (count - 1)), rng.permuted(ring(n, count), axis=1)
    distances = np.full((n, n), np.inf)
    offered = np.take_along_axis(cdist(X, X, "sqeuclidean"), candidates, axis=1)
    np.put_along_axis(distances, candidates, offered, axis=1)
    found = kernels.rank_candidates(X, candidates, k)
    assert_array_equal(found.ids, np.argsort(distances, axis=1, kind="stable")[:, :k])
    assert_allclose(found.distances, np.sort(distances, axis=1)[:, :k])


@given(st.integers(1, 2500), st.integers(1, 9), seeds)
def test_tree_order_matches_the_reference(native, n, d, seed):
    X = np.random.default_rng(seed).normal(size=(n, d))
    assert_array_equal(native.tree_order(X), REFERENCE.tree_order(X))


def test_tree_order_cuts_a_line_into_runs(kernels):
    ranks = np.random.default_rng(0).permutation(2100)
    order = kernels.tree_order(np.column_stack([ranks % 2, ranks]).astype(float))
    assert_array_equal(np.sort(order), np.arange(2100))
    assert_array_equal(ranks[order] // GROUP_SIZE, np.arange(2100) // GROUP_SIZE)


@pytest.mark.parametrize("kind", ["plain", "far from the origin", "ties", "all the same", "tiny"])
@given(st.integers(2, 250), st.integers(1, 19), st.integers(1, 120), seeds)
def test_a_beam_over_every_group_is_exact(kernels, kind, n, d, k, seed):
    X, k = AWKWARD[kind](np.random.default_rng(seed).normal(size=(n, d))), min(k, n - 1)
    found = kernels.nearest_neighbors(X, k, beam=n)
    assert_allclose(found.distances, by_sorting(X, X, k, skip_self=True)[1], rtol=1e-6)
    assert (found.ids != np.arange(n)[:, None]).all()
    queries = X[:3] + 0.25
    found = kernels.nearest_neighbors(X, k, queries, beam=n)
    assert_allclose(found.distances, np.sort(cdist(queries, X) ** 2)[:, :k], rtol=1e-6)


@pytest.mark.parametrize("kind", AWKWARD)
def test_the_narrowest_beam_gives_valid_lists_no_worse_than_its_hints(native, kind):
    X, hints = AWKWARD[kind](np.random.default_rng(0).normal(size=(2049, 6))), ring(2049, 40)
    for known in (None, hints):
        ids, distances = native.nearest_neighbors(X, 40, hints=known, beam=1)
        assert (np.diff(np.sort(np.column_stack([ids, np.arange(2049)])), axis=1) > 0).all()
        assert_allclose(distances, ((X[:, None] - X[ids]) ** 2).sum(axis=2))
    assert (distances <= native.rank_candidates(X, hints, 40).distances).all()


def test_a_narrow_beam_finds_most_neighbours_beside_gross_outliers(native):
    X = np.random.default_rng(0).normal(size=(40_000, 4))
    X[::500] *= 1e9
    X = X[native.tree_order(X)]
    queries = X[::100] + 0.01
    found = native.nearest_neighbors(X, 10, queries, beam=20)
    assert (
        np.mean(found.distances <= native.nearest_neighbors(X, 10, queries).distances[:, -1:])
        > 0.97
    )
    assert_array_equal(native.nearest_neighbors(X, 10, queries[7:8], beam=20).ids, found.ids[7:8])


@given(st.integers(1, 30), st.integers(1, 15), st.sampled_from([1e-4, 0.3, 1e4]), seeds)
def test_graph_update_is_the_projection_on_the_simplex(kernels, n, k, ridge, seed):
    distances = np.sort(np.random.default_rng(seed).exponential(size=(n, k)).round(1), axis=1)
    shares, weights, cost = kernels.update_graph(distances, 2.0, ridge)
    losses = 2 * distances / (2 + distances)
    expected = project_on_simplex(-losses / (2 * ridge))
    assert_allclose(shares, expected, atol=1e-9)
    assert_allclose(weights, (2 / (2 + distances)) ** 2)
    assert cost == pytest.approx((expected * losses + ridge * expected**2).sum())


def random_system(kernels, n, k, d, seed):
    rng = np.random.default_rng(seed)
    edges, _ = kernels.connect(rng.normal(size=(n, 2)), ring(n, k + 1), k, 1.0, 0.1)
    return edges, rng.uniform(0.01, 1, n), rng.normal(size=(n, d))


@given(st.integers(8, 300), st.integers(1, 6), st.integers(1, 12), seeds)
def test_connecting_is_ranking_and_then_the_update(kernels, n, k, d, seed):
    X, candidates = np.random.default_rng(seed).normal(size=(n, d)), ring(n, 7)
    edges, cost = kernels.connect(X, candidates, k, 2.0, 0.3)
    ids, distances = REFERENCE.rank_candidates(X, candidates, k)
    shares, weights, expected_cost = REFERENCE.update_graph(distances, 2.0, 0.3)
    assert_array_equal(edges.ids, ids)
    assert_allclose(edges.strengths, shares * weights, atol=1e-12)
    assert cost == pytest.approx(expected_cost)


@given(st.integers(7, 60), st.integers(1, 5), st.integers(1, 40), seeds)
def test_smoothing_matches_dense_algebra(kernels, n, k, d, seed):
    edges, b, target = random_system(kernels, n, k, d, seed)
    A = np.zeros((n, n))
    np.put_along_axis(A, *edges, axis=1)
    system = np.diag(b) + 3 * dense_laplacian(A)
    target[:, -1] = 0  # a column that is solved from the start
    Z, shifts = kernels.smooth(edges, b, 3.0, target, 0 * target, 1e-12, 1000)
    assert_allclose(Z, np.linalg.solve(system, b[:, None] * target), atol=1e-8)
    assert_allclose(shifts, ((Z - target) ** 2).sum(axis=1))

    start = target[::-1]
    residual = b[:, None] * target - system @ start
    Z, shifts = kernels.smooth(edges, b, 3.0, target, start, 0, 0)
    assert_allclose(Z, start + 0.9 * residual / np.diag(system)[:, None], atol=1e-12)
    assert_allclose(shifts, ((Z - target) ** 2).sum(axis=1))


@given(st.integers(8, 60), st.integers(1, 5), st.integers(1, 12), st.floats(0, 1), seeds)
def test_settling_matches_dense_algebra(kernels, n, k, d, share, seed):
    edges, b, target = random_system(kernels, n, k, d, seed)
    rule, loose = EdgeRule(ring(n, 7), 2.0, 0.3), np.flatnonzero(b < share)
    Z, expected = target[::-1].copy(), target[::-1].copy()
    kernels.settle(edges, b, 3.0, target, rule, loose, 2, Z)
    for _ in range(2):
        renewed, _ = REFERENCE.connect(expected, rule.candidates, k, 2.0, 0.3)
        edges.ids[loose], edges.strengths[loose] = renewed.ids[loose], renewed.strengths[loose]
        A = np.zeros((n, n))
        np.put_along_axis(A, *edges, axis=1)
        system = np.diag(b) + 3 * dense_laplacian(A)
        residual = b[:, None] * target - system @ expected
        expected[loose] += 0.9 * (residual / np.diag(system)[:, None])[loose]
    assert_allclose(Z, expected, atol=1e-10)


def test_graph_kernels_do_not_depend_on_threads(native):
    def run(kernels):
        # A kernel starts a thread for each 8e6 units of work. The tree has the least, 400 a row.
        edges, b, X = random_system(kernels, 70_000, 10, 9, 0)
        order = kernels.tree_order(X)
        approximate = kernels.nearest_neighbors(X[order], 10, beam=4)
        edges, cost = kernels.connect(X, approximate.ids, 8, 1.0, 0.1)
        settled, rule = X.copy(), EdgeRule(approximate.ids, 1.0, 0.1)
        kernels.settle(edges, b, 1.0, X, rule, np.arange(0, len(X), 5), 2, settled)
        return (
            settled,
            order,
            *approximate,
            *kernels.nearest_neighbors(X[:3000], 10),
            *kernels.nearest_neighbors(X[:1000], 50),
            *kernels.rank_candidates(X, approximate.ids, 5),
            *kernels.update_graph(approximate.distances, 1.0, 0.1),
            *edges,
            cost,
            *kernels.smooth(edges, b, 1.0, X, X, 1e-3, 0),
            *kernels.smooth(edges, b, 1.0, X, X, 1e-3, 3),
            *kernels.smooth(edges, b, 1.0, X[:, :3], X[:, :3], 1e-3, 0),  # less than a vector
        )

    for one, three in zip(*(run(NativeBackend(native.isa, t)) for t in (1, 3)), strict=True):
        assert_array_equal(one, three)
