"""RobustPCA's cells on public tables."""

import numpy as np
import pandas as pd
import pytest

from bench.runner.study import Run
from bench.tables import planted
from steadfit import RobustPCA

pytestmark = pytest.mark.heavy


def mean_figures(study, method, data):
    run = Run(data, seed=5, tiny=False)
    return pd.DataFrame(
        study.measure(study.methods[method], name, run) for name in study.problems
    ).mean()


def test_planted_cells_are_found_and_holes_filled(data_dir):
    figures = mean_figures(planted.STUDY, "RobustPCA", data_dir)
    assert figures["ranking"] > 0.96
    assert figures["precision"] > 0.83
    assert figures["error"] < 0.43


def test_the_known_cells_of_top_gear_are_the_worst_of_their_rows(data_dir):
    cars = pd.read_csv(data_dir / "tables" / "topgear.csv", index_col=["Maker", "Model"])
    logs = np.log(cars[["Price", "Displacement", "BHP", "Torque", "TopSpeed"]])
    table = pd.concat([logs, cars.loc[:, ["Acceleration", "MPG", "Weight"]]], axis=1)
    table[["Length", "Width", "Height"]] = cars[["Length", "Width", "Height"]]
    residuals, _, flags = RobustPCA().fit(table).cell_map(table)
    for car, column in (
        (("Peugeot", "107"), "Weight"),
        (("Ssangyong", "Rodius"), "Acceleration"),
        (("BMW", "i3"), "MPG"),
    ):
        row = table.index.tolist().index(car)
        assert residuals.iloc[row].abs().idxmax() == column
        assert flags.iloc[row][column]
        assert flags.iloc[row].sum() <= 4


@pytest.mark.parametrize("name", ["tables/airquality", "tables/dposs", "robust/glass"])
def test_raw_tables_fit_as_they_are_and_give_up_a_planted_cell(data_dir, name):
    table = pd.read_csv(data_dir / f"{name}.csv").select_dtypes("number").astype(float)
    row, column = table.notna().sum(axis=1).argmax(), table.shape[1] // 2
    truth, deviation = table.iloc[row, column], table.iloc[:, column].std()
    table.iloc[row, column] += 6 * deviation
    model = RobustPCA().fit(table)
    cleaned = model.clean(table)
    assert cleaned.notna().all(axis=None)
    assert (cleaned.loc[:, table.min() >= 0] >= 0).all(axis=None)
    _, expected, flags = model.cell_map(table)
    assert flags.iloc[row, column]
    assert abs(expected.iloc[row, column] - truth) < 1.5 * deviation
    assert flags.mean(axis=None) < 0.04
