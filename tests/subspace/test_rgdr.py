import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from oracles import angle
from steadfit import RGDR, RobustPCA
from steadfit._estimator.records import replace_field
from steadfit.datasets import make_subspace_outliers

X, BASIS, IS_OUTLIER = make_subspace_outliers(300, 20, 3, random_state=0)


@pytest.fixture
def model(backend):
    return RGDR(3, backend=backend).fit(X)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("kind", "distance", "share"),
    [
        ("scattered", 0, 0.1),
        ("scattered", 0, 0.4),
        ("cluster", 30, 0.1),
        ("cluster", 30, 0.4),
        ("cluster", 8, 0.1),
        ("cluster", 8, 0.3),
        ("leverage", 30, 0.3),
        ("pixels", 16, 0.4),
    ],
)
def test_the_subspace_is_as_good_as_pca_on_the_clean_rows(kind, distance, share, seed):
    X, basis, bad = make_subspace_outliers(
        kind=kind, distance=distance, outlier_fraction=share, random_state=seed
    )
    best = angle(PCA(5).fit(X[~bad]).components_, basis)
    for model in (RGDR(5), RobustPCA(5, standardize=False, cellwise=False)):
        assert angle(model.fit(X).components_, basis) < 1.5 * best
        assert model.outlier_map(X).flags[bad].mean() > 0.99


def test_transform_is_the_linear_projection(model):
    scores = (X - model.mean_) @ model.components_.T
    assert_allclose(model.transform(X), scores, atol=1e-12)
    assert_allclose(model.fit_transform(X), scores, atol=1e-12)
    assert_allclose(model.transform(model.inverse_transform(scores)), scores, atol=1e-12)
    assert (model.components_.max(axis=1) == np.abs(model.components_).max(axis=1)).all()


def test_variances_are_those_of_pca_on_the_clean_rows(model):
    clean = PCA(3).fit(X[~IS_OUTLIER])
    assert_allclose(model.explained_variance_, clean.explained_variance_, rtol=0.12)
    assert_allclose(model.explained_variance_ratio_, clean.explained_variance_ratio_, atol=0.03)


@pytest.mark.parametrize(("fraction", "expected"), [(0.3, 1), (0.75, 2), (0.93, 3)])
def test_a_fraction_keeps_the_fewest_components_that_explain_it(backend, fraction, expected):
    model = RGDR(fraction, backend=backend).fit(X)
    assert model.n_components_ == expected
    assert model.explained_variance_ratio_.sum() >= fraction


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_units_do_not_matter(model, factor):
    scaled = RGDR(3, backend=model.backend).fit(X * factor)
    assert_allclose(scaled.components_, model.components_, atol=1e-7)
    assert_allclose(scaled.sample_weights_, model.sample_weights_, atol=1e-7)
    assert_allclose(scaled.score_samples(X * factor), model.score_samples(X), rtol=1e-6)


def test_a_constant_feature_does_not_matter(model):
    padded = np.column_stack([X, np.full(len(X), 7.0)])
    found = RGDR(3, backend=model.backend).fit_transform(padded)
    assert_allclose(found, model.transform(X), atol=1e-7)


def test_the_outlier_map_by_hand(model):
    found, scores = model.outlier_map(X), model.transform(X)
    away = np.linalg.norm(X - model.inverse_transform(scores), axis=1)
    within = np.sqrt(((scores - model.location_) ** 2 / model.explained_variance_).sum(axis=1))
    worst = np.maximum(away / found.orthogonal_cutoff, within / found.score_cutoff)
    assert_allclose([found.orthogonal_distance, found.score_distance], [away, within])
    assert_allclose(model.score_samples(X), -worst)
    assert_array_equal(found.flags, worst > 1)
    assert_allclose(model.score_samples(X[IS_OUTLIER]), -worst[IS_OUTLIER])
    assert model.sample_weights_[IS_OUTLIER].max() < model.sample_weights_[~IS_OUTLIER].min()


@pytest.mark.parametrize(("d", "rate"), [(3, 0.025), (12, 0.025), (3, 0.1)])
def test_clean_gaussian_rows_are_flagged_at_the_documented_rate(d, rate):
    X = np.random.default_rng(0).normal(size=(23_000, 12)) * np.linspace(4, 1, 12)
    model = RGDR(d, flag_rate=rate).fit(X[:3000])
    assert model.outlier_map(X[3000:]).flags.mean() == pytest.approx(rate, rel=0.35)


def test_outliers_are_found_at_full_rank(backend):
    X = np.random.default_rng(0).normal(size=(200, 4))
    X[:10] += 12
    model = RGDR(4, backend=backend).fit(X)
    assert set(np.argsort(model.score_samples(X))[:10]) == set(range(10))
    assert model.outlier_map(X).flags[10:].mean() < 0.1
    assert np.median(model.sample_weights_) > 0.5


@pytest.mark.filterwarnings("ignore:.*full rank")
@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_wide_data_up_to_its_rank(backend, container):
    wide = np.random.default_rng(0).normal(size=(20, 100))
    for d in (2, 19, 20):
        model = RGDR(d, backend=backend).fit(container(wide))
        assert_allclose(model.components_ @ model.components_.T, np.eye(d), atol=1e-10)
        assert np.isfinite(model.score_samples(container(wide))).all()
    assert_allclose(model.inverse_transform(model.transform(wide)), wide, atol=1e-6)
    with pytest.raises(ValueError, match="n_components=21 is more than"):
        RGDR(21, backend=backend).fit(wide)


@pytest.mark.parametrize("copies", [200, 300])
def test_a_majority_of_duplicates(backend, copies):
    repeated = X.copy()
    repeated[:copies] = X[~IS_OUTLIER][0]
    model = RGDR(3, backend=backend).fit(repeated)
    assert np.isfinite(model.score_samples(repeated)).all()
    assert copies == len(X) or angle(model.components_, BASIS) < 10


def test_too_few_rows_for_the_neighbours(backend):
    with pytest.warns(UserWarning, match="n_neighbors=3 .* using 2"):
        model = RGDR(n_neighbors=3, backend=backend).fit(X[:3])
    assert model.n_neighbors_ == 2


def test_a_graph_too_large_for_memory_is_a_quick_error(backend):
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GiB.*Lower max_neighbors"):
        RGDR(max_neighbors=199_999, backend=backend).fit(np.zeros((200_000, 3)))


def test_set_output(backend):
    table = pd.DataFrame(X, index=np.arange(len(X)) + 100).add_prefix("x")
    scores = RGDR(backend=backend).set_output(transform="pandas").fit_transform(table)
    assert list(scores.columns) == ["rgdr0", "rgdr1"]
    assert scores.index.equals(table.index)


def test_embed_draws_new_rows_to_the_curve_that_the_graph_found(backend):
    rng = np.random.default_rng(0)
    turns = rng.uniform(0, 2 * np.pi, 800)
    ring = np.column_stack([np.cos(turns), np.sin(turns)]) + rng.normal(0, 0.05, (800, 2))
    model = RGDR(graph_weight=3, n_neighbors=30, backend=backend).fit(ring[:600])
    linear, smoothed = (
        np.linalg.norm(model.inverse_transform(method(ring[600:])), axis=1).std()
        for method in (model.transform, model.embed)
    )
    assert smoothed < 0.7 * linear
    assert_allclose(model.embed(ring[:1]), model.embed(ring)[:1])


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_the_graph_feeds_spectral_clustering():
    moons, y = make_moons(300, noise=0.05, random_state=0)
    S = RGDR(n_neighbors=15).fit(moons).graph_
    labels = SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(S + S.T)
    assert adjusted_rand_score(y, labels) > 0.95


@pytest.mark.parametrize("neighbors", ["exact", "approximate"])  # exact too, on so few rows
def test_the_affinity_is_the_graph_and_weak_edges_to_the_nearest_neighbours(neighbors):
    model = RGDR(3, graph_weight=0, neighbors=neighbors).fit(X)
    assert_allclose(model.embed(X), model.transform(X), atol=1e-12)
    directed = model.graph_ + 0.1 * kneighbors_graph(model.transform(X), 10)
    affinity = model.affinity_matrix()
    assert sp.issparse(affinity)
    assert_allclose(affinity.toarray(), (directed + directed.T).toarray() / 2)
    # The first release did not store the neighbours.
    model._model = replace_field(model._model, ["graph", "plain_neighbors"], None)
    assert_allclose(model.affinity_matrix().toarray(), affinity.toarray())


def test_with_exact_neighbours_the_last_search_meets_the_tolerance_too():
    rows = make_subspace_outliers(1200, 10, 3, random_state=0)[0]
    before, last = RGDR(3, neighbors="exact").fit(rows).objective_history_[-2:]
    assert before - last < 1e-5 * before


def test_a_search_that_no_narrow_beam_can_serve_is_exact():
    rows = np.random.default_rng(0).normal(size=(1200, 30))
    exact, asked = (
        RGDR(30, graph_weight=0, neighbors=how).fit(rows) for how in ("exact", "approximate")
    )
    assert ((exact.graph_ > 0) != (asked.graph_ > 0)).nnz == 0


@pytest.mark.heavy
def test_an_approximate_model_embeds_nearly_as_an_exact_search_would():
    rows, _, bad = make_subspace_outliers(6300, 10, 4, random_state=0)
    model, new = RGDR(4).fit(rows[:6000]), rows[6000:][~bad[6000:]]
    found = model.embed(new)
    assert_array_equal(model.embed(new[5:6]), found[5:6])
    assert model._model.graph.beam is not None
    model._model = replace_field(model._model, ["graph", "tree_order"], None)
    pulled = np.linalg.norm(found - model.transform(new))
    assert np.linalg.norm(found - model.embed(new)) < 0.1 * pulled


def test_cellwise_shares_robust_pcas_subspace_and_adds_a_graph():
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    model = RGDR(3, standardize=True, cellwise=True).fit(holed)
    plain = RobustPCA(3).fit(holed)
    assert_allclose(model.components_, plain.components_)
    assert_allclose(model.score_samples(holed), plain.score_samples(holed))
    assert_allclose(model.clean(holed), plain.clean(holed))
    assert_allclose(model.graph_.sum(axis=1), 1)
    for smoothed in (model.embedding_, model.embed(holed)):
        assert (
            np.corrcoef(smoothed[~IS_OUTLIER, 0], plain.transform(holed)[~IS_OUTLIER, 0])[0, 1]
            > 0.99
        )


def test_without_cellwise_the_errors_name_it(model):
    with pytest.raises(ValueError, match=r"NaN, first in row 0, column 0.*cellwise=True"):
        model.transform(X * np.nan)
    with pytest.raises(ValueError, match="cellwise=True"):
        model.clean(X)
