"""The pictures of cells, components, outliers and alarms."""

import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.tables.problems import Damage, near_subspace
from steadfit import RGDR, CellMap, OutlierMap, RGDRDetector, RobustPCA, plot

plt.switch_backend("agg")
NOT_A_FORMULA = "$5_$10"
TABLE = pd.DataFrame(
    near_subspace(Damage(missing=0.05), 0, 100, 6, 2).X,
    index=[f"{NOT_A_FORMULA} row {i}" for i in range(100)],
    columns=[f"_{NOT_A_FORMULA} {name}" for name in "abcdef"],
)
TABLE.iloc[7, 2], TABLE.iloc[9, 4] = 5000, -40


@pytest.fixture(scope="module")
def model():
    return RobustPCA(2).fit(TABLE)


@pytest.fixture(autouse=True)
def draw_and_close():
    """Drawing fails if a name is read as a formula."""
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def texts(artists):
    return [text.get_text().replace("\\$", "$") for text in artists]


def test_the_cell_map_shows_the_worst_rows_and_their_values(model):
    display = plot.CellMapDisplay.from_estimator(model, TABLE, n_rows=10)
    residuals, _, flags = (part.to_numpy()[display.rows_] for part in model.cell_map(TABLE))
    image = display.image_.get_array()
    assert display.rows_[:2].tolist() == [7, 9]
    assert_allclose(image.filled(0), np.where(flags, residuals, 0))
    assert_array_equal(image.mask, np.isnan(residuals))
    assert texts(display.ax_.get_yticklabels())[0] == TABLE.index[7]
    assert texts(display.ax_.get_xticklabels()) == list(TABLE.columns)
    assert texts(display.ax_.texts)[:2] == ["5000", "-40"]
    assert display.ax_.get_title() == "The 10 rows with the worst cells, of 100"
    assert [len(borders.get_segments()) for borders in display.ax_.collections] == [9, 5]


def test_a_cell_map_of_sparse_rows_on_given_axes():
    rows, ax = TABLE.fillna(0).to_numpy(), Figure((3, 2)).subplots()
    display = plot.CellMapDisplay.from_estimator(RobustPCA(2).fit(rows), sp.csr_matrix(rows), ax=ax)
    assert display.rows_[0] == 7
    assert ax.figure.get_size_inches().tolist() == [3, 2]


def test_a_value_stands_out_from_its_cell():
    cells, ax = np.array([[4.0, -20]]), Figure().subplots()
    plot.CellMapDisplay(CellMap(cells, cells, cells != 0), values=cells).plot(ax)
    assert [text.get_color() for text in ax.texts] == ["black", "white"]


def test_one_flag_in_a_large_map_stays_visible():
    residuals = np.zeros((3000, 900))
    residuals[1234, 567] = -2.0
    display = plot.CellMapDisplay(CellMap(residuals, residuals, residuals < 0)).plot(n_rows=None)
    red, _, blue, _ = display.image_.to_rgba(display.image_.get_array()).T
    assert (blue > red).sum() == 1


def test_polars_rows_are_named_by_a_column(model):
    names = pl.Series(list(TABLE.index))
    display = plot.CellMapDisplay.from_estimator(model, pl.from_pandas(TABLE), row_names=names)
    assert texts(display.ax_.get_yticklabels())[0] == TABLE.index[7]


def test_the_scree_plot_and_the_loadings(model):
    scree = plot.ScreeDisplay.from_estimator(model)
    assert_allclose(scree.bars_.datavalues, model.explained_variance_ratio_)
    assert_allclose(scree.line_.get_ydata(), model.explained_variance_ratio_.cumsum())
    loadings = plot.LoadingsDisplay.from_estimator(model, components=[1])
    assert_allclose(loadings.artists_[0].datavalues, model.components_[1])
    assert texts(loadings.ax_.get_yticklabels()) == list(TABLE.columns)
    curves = plot.LoadingsDisplay(np.eye(5, 200)).plot()
    assert_array_equal([line.get_ydata() for line in curves.artists_], np.eye(3, 200))
    named = plot.LoadingsDisplay(np.eye(1, 40), feature_names=["a"] * 40).plot(Figure().subplots())
    assert [one.ax_.get_xticklabels()[0].get_rotation() for one in (curves, named)] == [0, 90]


def test_the_control_chart_marks_the_alarms_and_their_features():
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), RGDRDetector(0.02))
    display = plot.ControlChartDisplay.from_estimator(pipeline.fit(TABLE), TABLE, n_features=2)
    assert_allclose(display.line_.get_ydata(), -pipeline.score_samples(TABLE))
    assert display.alarms_.get_offsets()[:, 0].tolist() == [7, 9]
    assert sorted(display.features_) == [2, 4]


def test_a_control_chart_has_plain_ticks_and_colours_by_its_cutoff():
    parts = np.linspace(10, 90, 81)[:, None]
    display = plot.ControlChartDisplay(parts, 50).plot(Figure().subplots(2))
    assert {"10", "20", "50"} <= set(texts(display.ax_.get_yticklabels()))
    assert display.contributions_ax_.get_xticks().tolist() == list(range(0, 81, 10))
    assert display.image_.norm.vmin == 5


def outlier_map_up_to(farthest):
    distances = np.array([0.5, farthest])
    found = OutlierMap(
        orthogonal_distance=distances,
        score_distance=distances,
        orthogonal_cutoff=1.0,
        score_cutoff=1.0,
        flags=distances > 1,
    )
    return plot.OutlierMapDisplay(found).plot(Figure().subplots()).ax_


def test_an_outlier_map_bends_only_for_far_rows_and_hides_names_that_are_out_of_view():
    assert outlier_map_up_to(4).get_xscale() == "linear"
    ax = outlier_map_up_to(30)
    assert ax.get_xticks().tolist() == [0, 1, 2, 4, 10, 20, 40]
    ax.set_xlim(0, 28)
    ax.figure.draw_without_rendering()
    assert [text.get_visible() for text in ax.texts] == [False]


def test_a_control_chart_of_constant_rows_on_given_axes():
    rows, (_, axes) = np.ones((20, 2)), plt.subplots(2)
    display = plot.ControlChartDisplay.from_estimator(RGDRDetector().fit(rows), rows, ax=axes)
    assert len(display.alarms_.get_offsets()) == 0
    assert display.contributions_ax_ is axes[1]


@pytest.mark.parametrize("size", [(6.4, 4.8), (4, 3)])
def test_labels_of_coinciding_far_outliers_stay_apart_and_inside(model, size):
    table = TABLE.copy()
    table.iloc[:8] = 1e5
    display = plot.OutlierMapDisplay.from_estimator(model, table, n_annotated=8)
    figure = pickle.loads(pickle.dumps(display.figure_))
    figure.set_size_inches(size)
    figure.canvas.draw()
    (ax,) = figure.axes
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert len(boxes) == 8
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert len(ax.artists[0].place()) > 0  # a line leads to each far label
    cutoffs = (ax.transData - ax.transAxes).transform(
        (model.score_cutoff_, model.orthogonal_cutoff_)
    )
    assert (cutoffs > 0.15).all()  # the regular rows are not flattened


@pytest.mark.parametrize("container", [pd.Series, pa.array])
def test_labels_of_an_embedding_stay_text(container):
    labels = container([NOT_A_FORMULA] * 50 + ["_other"] * 49 + [None])
    display = plot.EmbeddingDisplay.from_estimator(RGDR().fit(TABLE.fillna(0)), y=labels)
    assert texts(display.ax_.get_legend().get_texts()) == [NOT_A_FORMULA, "_other", "no label"]


def test_row_names_that_have_ids_are_matched_by_them(model):
    names = pd.Series(range(100), TABLE.index).sample(frac=1, random_state=0)
    display = plot.CellMapDisplay.from_estimator(model, TABLE, row_names=names)
    assert texts(display.ax_.get_yticklabels())[:2] == ["7", "9"]


def test_mistakes_are_named(model):
    with pytest.raises(TypeError, match="needs an RGDRDetector"):
        plot.ControlChartDisplay.from_estimator(model, TABLE)
    with pytest.raises(ValueError, match="row_names has 2 names, and needs 100"):
        plot.CellMapDisplay.from_estimator(model, TABLE, row_names=["a", "b"])
    with pytest.raises(ValueError, match="positions 0 to 1"):
        plot.LoadingsDisplay.from_estimator(model, components=[2])
    with pytest.raises(ValueError, match="n_annotated"):
        plot.OutlierMapDisplay.from_estimator(model, TABLE, n_annotated=-1)


def test_the_cell_map_ranks_flags_then_holes_then_sound_rows_then_empty_ones():
    residuals = np.array([[np.nan, np.nan], [2.0, 1], [0.1, np.nan], [4, 0], [0, -9], [1, 1]])
    cells = CellMap(residuals, residuals, np.abs(residuals) > 3)
    assert plot.CellMapDisplay(cells).plot(n_rows=5).rows_.tolist() == [4, 3, 2, 1, 5]
