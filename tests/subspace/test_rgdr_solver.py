import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors

from oracles import angle, dense_rgdr
from steadfit import RGDR, RobustPCA
from steadfit._graph import local
from steadfit._robust.matrix import orthonormalise
from steadfit._robust.start import StartSample
from steadfit.datasets import make_subspace_outliers


def largest_rise(objectives):
    """Of any step that was tried, over J at the start. The history hides rises."""
    return max(np.diff(J).max() / (J[0] + 1e-9) for J in objectives)


def assert_invariants(model):
    S = model.graph_
    assert_allclose(
        model.components_ @ model.components_.T, np.eye(model.n_components_), atol=1e-10
    )
    assert_allclose(S.sum(axis=1), 1)
    assert S.min() >= 0
    assert not S.diagonal().any()
    assert np.diff(S.indptr).max() <= model.max_neighbors_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("backend", ["auto", "numpy"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(12, 90),
    st.integers(4, 200),
    st.sampled_from(["scattered", "cluster", "leverage", "pixels"]),
    st.fixed_dictionaries(
        {
            "n_components": st.integers(1, 4),
            "graph_weight": st.sampled_from([0, 0.1, 10]),
            "scale": st.sampled_from(["auto", 1.0, np.inf]),
            "init": st.sampled_from(["robust", "pca"]),
            "max_neighbors": st.sampled_from([None, 3, 1000]),
        }
    ),
)
def test_invariants_hold_on_tall_and_wide_data(objectives, backend, n, p, kind, parameters):
    X, _, _ = make_subspace_outliers(n, p, 3, kind=kind, random_state=n * p)
    assert_invariants(RGDR(max_iter=15, backend=backend, **parameters).fit(X))
    assert largest_rise(objectives) < 1e-10


@pytest.mark.parametrize("cellwise", [False, True])
def test_a_step_that_raises_the_objective_is_not_convergence(monkeypatch, cellwise):
    X, _, _ = make_subspace_outliers(150, 8, 2, random_state=0)
    smooth, rng = local.smooth, np.random.default_rng(0)

    def add_noise(graph, weight):
        return smooth(graph, weight)._replace(Z=rng.normal(size=graph.Z.shape) * 10)

    model = RGDR(2, cellwise=cellwise)
    assert model.fit(X).converged_
    monkeypatch.setattr(local, "smooth", add_noise)
    with pytest.warns(ConvergenceWarning):
        assert not model.fit(X).converged_


def test_matches_a_dense_statement_of_the_method(backend):
    X, _, _ = make_subspace_outliers(40, 6, 2, outlier_fraction=0, random_state=0)
    X /= 4
    model = RGDR(2, n_neighbors=5, max_neighbors=39, scale=1.0, init="pca", tol=0, max_iter=2000)
    model.set_params(backend=backend).fit(X)
    dense = dense_rgdr(X, 2, graph_weight=0.1, k=5, iterations=300)
    assert model.sigma_ == pytest.approx(dense["sigma"])
    assert model.objective_history_[-1] == pytest.approx(dense["J"], rel=1e-9)
    assert_allclose(model.graph_.toarray(), dense["S"], atol=1e-5)
    assert_allclose(model.sample_weights_, dense["b"], atol=1e-6)
    assert_allclose(model.mean_, dense["mean"], atol=1e-6)
    assert_allclose(model.embedding_ @ model.components_, dense["Z"] @ dense["W"].T, atol=1e-6)


def test_history_ends_at_the_objective_of_the_attributes(backend):
    X, _, _ = make_subspace_outliers(100, 8, 3, random_state=0)
    model = RGDR(3, scale=2.0, backend=backend).fit(X)
    Z, S = model.embedding_, model.graph_.toarray()
    r = ((X - model.mean_ - Z @ model.components_) ** 2).sum(axis=1)
    q = ((Z[:, None] - Z) ** 2).sum(axis=2)
    J = np.sum(4 * r / (4 + r)) + 0.1 * np.sum(S * 4 * q / (4 + q)) + model.sigma_ * np.sum(S**2)
    assert model.objective_history_[-1] == pytest.approx(J)
    assert_allclose(model.edge_weights_.toarray(), (S > 0) * (4 / (4 + q)) ** 2)


def test_without_weights_or_graph_it_is_pca(backend):
    X, _, _ = make_subspace_outliers(200, 9, 3, outlier_fraction=0, random_state=0)
    model = RGDR(3, graph_weight=0, scale=np.inf, tol=1e-12, backend=backend).fit(X)
    assert angle(model.components_, PCA(3).fit(X).components_) < 1e-3


@pytest.mark.heavy
def test_approximate_neighbours_find_nearly_the_exact_model(objectives, backend):
    X, _, _ = make_subspace_outliers(3000, 20, 4, random_state=0)
    exact, model = (RGDR(4, neighbors=n, backend=backend).fit(X) for n in ("exact", "approximate"))
    assert_invariants(model)
    assert largest_rise(objectives) < 1e-10
    assert angle(exact.components_, model.components_) < 0.1
    assert np.abs(model.sample_weights_ - exact.sample_weights_).mean() < 0.01
    nearest = NearestNeighbors(n_neighbors=10).fit(model.embedding_).kneighbors_graph()
    assert (model.graph_ > 0).multiply(nearest).sum() > 0.97 * model.graph_.nnz


@pytest.mark.heavy
@pytest.mark.parametrize("graph_weight", [0.1, 3])
def test_the_graph_of_many_rows_holds_their_true_neighbours(objectives, graph_weight):
    X, _, _ = make_subspace_outliers(12_000, 20, 8, random_state=0)
    model = RGDR(8, graph_weight=graph_weight).fit(X)
    assert_invariants(model)
    assert largest_rise(objectives) < 1e-10
    search = NearestNeighbors(n_neighbors=11, algorithm="brute").fit(model.embedding_)
    edges = model.graph_[:500] > 0
    assert edges.multiply(search.kneighbors_graph(model.embedding_[:500])).sum() > 0.95 * edges.nnz


@pytest.mark.parametrize("n_features", [12, 300], ids=["whole scatter", "Nystrom"])
def test_the_subspace_is_the_pca_of_its_own_weights(objectives, backend, n_features):
    X, _, _ = make_subspace_outliers(150, n_features, 3, random_state=0)
    model = RobustPCA(3, standardize=False, cellwise=False, tol=1e-13, backend=backend).fit(X)
    scatter = np.cov(X.T, aweights=model.sample_weights_)
    assert angle(model.components_, np.linalg.eigh(scatter)[1][:, -3:].T) < 1e-3
    assert largest_rise(objectives) < 1e-12


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("offset", "factor"), [(1e13, 1), (1e3, 1e-11), (0, 1e100), (0, 1e-100)])
def test_extreme_offsets_and_scales_keep_the_subspace(offset, factor):
    X, basis, _ = make_subspace_outliers(150, 8, 2, random_state=0)
    model = RGDR(2, tol=0, max_iter=40).fit(X * factor + offset)
    assert angle(model.components_, basis) < 3


def test_a_wide_sample_keeps_its_distances_beside_a_huge_row_and_at_low_rank():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 6)) @ rng.normal(size=(6, 80))
    X[3] = rng.normal(0, 1e50, 80)
    assert_allclose(pdist(StartSample(X).points), pdist(X), rtol=1e-6)


@pytest.mark.parametrize("condition", [1, 3e3, 1e9])
def test_the_nearest_orthonormal_rows_are_the_polar_factor(condition):
    U, _, Vt = np.linalg.svd(np.random.default_rng(0).normal(size=(6, 40)), full_matrices=False)
    Q = orthonormalise(U * np.geomspace(1, condition, 6) @ Vt)
    assert_allclose(Q @ Q.T, np.eye(6), atol=1e-13)
    assert_allclose(Q, U @ Vt, atol=1e-6)


@pytest.mark.parametrize("n_features", [12, 300], ids=["whole scatter", "Nystrom"])
def test_the_last_objective_bounds_that_of_the_subspace(backend, n_features):
    X, _, _ = make_subspace_outliers(150, n_features, 3, random_state=0)
    model = RGDR(3, graph_weight=0, scale=3.0, backend=backend).fit(X)
    r = model.outlier_map(X).orthogonal_distance ** 2
    J = np.sum(9 * r / (9 + r))
    assert J <= model.objective_history_[-1] <= J * (1 + model.tol)


@pytest.mark.heavy
def test_a_whole_fit_does_not_depend_on_threads():
    X, _, _ = make_subspace_outliers(30_000, 140, 3, random_state=0)
    one, three = (RGDR(3, tol=1e-3, n_threads=threads).fit(X) for threads in (1, 3))
    for name in ("components_", "embedding_", "objective_history_", "score_cutoff_"):
        assert_array_equal(getattr(one, name), getattr(three, name))
