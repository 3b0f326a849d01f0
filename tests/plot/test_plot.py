import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models import ESTIMATORS, training_data
from steadfit import LDL4C, RGDR, plot

plt.switch_backend("agg")
X, D = training_data()


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_convergence_shares_the_given_axes():
    _, ax = plt.subplots()
    for model in (LDL4C().fit(X, D), RGDR().fit(X)):
        display = plot.ConvergenceDisplay.from_estimator(model, ax=ax)
        assert_array_equal(display.line_.get_ydata(), model.objective_history_)
    assert [text.get_text() for text in ax.get_legend().texts] == ["LDL4C", "RGDR"]
    assert plot.ConvergenceDisplay([2, 1]).plot(ax=Figure().subplots()).ax_.get_legend() is None


def test_the_outlier_map_names_the_worst_row_through_a_pipeline():
    table = pd.DataFrame(X.copy(), index=[f"row {i}" for i in range(len(X))])
    table.iloc[7] = 100
    pipeline = make_pipeline(StandardScaler(), RGDR()).fit(table)
    display = plot.OutlierMapDisplay.from_estimator(pipeline, table, n_annotated=1)
    found = pipeline[-1].outlier_map(pipeline[0].transform(table))
    points = np.column_stack([found.score_distance, found.orthogonal_distance])
    assert_allclose(display.flagged_.get_offsets(), points[found.flags])
    assert [text.get_text() for text in display.ax_.texts] == ["row 7"]


@pytest.mark.parametrize("y", [None, D.argmax(axis=1), np.arange(len(D))])
def test_the_embedding_has_each_edge_once(y):
    model = RGDR(3).fit(X)
    display = plot.EmbeddingDisplay.from_estimator(model, y=y, components=(0, 2))
    assert_allclose(display.scatter_.get_offsets(), model.embedding_[:, [0, 2]])
    assert len(display.edges_.get_segments()) == (model.graph_ + model.graph_.T).nnz // 2
    if y is not None:
        colours = display.scatter_.to_rgba(display.scatter_.get_array())
        assert len(np.unique(colours, axis=0)) == len(np.unique(y))


@pytest.mark.filterwarnings("ignore:The labels of y are not in sorted order")
def test_distributions_are_matched_by_label():
    table = pd.DataFrame(D, columns=["rock", "jazz", "pop"])
    model = LDL4C().fit(X, table)
    for y, rock in ((table.iloc[:, ::-1], D[:, 0]), (table.idxmax(axis=1), D.argmax(axis=1) == 0)):
        display = plot.DistributionDisplay.from_estimator(model, X, y)
        expected = np.column_stack([rock, model.predict_proba(X)[:, 0]])
        assert_allclose(display.scatters_[0].get_offsets(), expected)


def test_the_cv_path_has_a_line_a_kernel():
    model = clone(ESTIMATORS["cv"]).fit(X, D)
    lines = plot.CVPathDisplay.from_estimator(model).lines_
    scores = np.concatenate([line.get_ydata() for line in lines])
    assert len(lines) == 3
    assert_array_equal(scores, model.cv_results_["mean_test_score"])
    assert [", gamma=" in line.get_label() for line in lines].count(True) == 2


def test_the_cv_path_places_a_dropped_candidate_and_a_penalty_of_zero():
    results = {
        "params": [{"kernel": "linear"}] * 2,
        "param_alpha": np.array([0.0, 1.0]),
        "param_margin": np.zeros(2),
        "split0_test_score": np.array([0.6, 0.7]),
        "split1_test_score": np.array([np.nan, 0.9]),
        "mean_test_score": np.array([np.nan, 0.8]),
        "std_test_score": np.array([np.nan, 0.1]),
        "rank_test_score": np.array([2, 1]),
    }
    display = plot.CVPathDisplay(results).plot(Figure().subplots())
    assert_allclose(display.lines_[0].get_xydata(), [[0, 0.7], [1, 0.8]])
    assert display.ax_.get_xlim()[0] <= 0
    assert "dropped early, so estimated" in display.ax_.get_legend_handles_labels()[1]


def test_the_wrong_estimator_is_a_clear_error():
    with pytest.raises(NotFittedError):
        plot.ConvergenceDisplay.from_estimator(LDL4C())
    with pytest.raises(TypeError, match="needs an RGDR"):
        plot.OutlierMapDisplay.from_estimator(LDL4C().fit(X, D), X)
    with pytest.raises(ValueError, match="embedding's 1 column"):
        plot.EmbeddingDisplay.from_estimator(RGDR(1).fit(X))
