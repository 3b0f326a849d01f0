"""The parts of the LDL4C benchmark that stand in for a peer's own code, and its table."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans

from bench.papers.ldl4c_methods import TwoMeans
from bench.papers.ldl4c_report import table
from bench.runner.cells import Cell


def test_two_means_ends_where_scikit_learns_steps_stay():
    points = np.random.default_rng(0).dirichlet([1, 2, 3], 200)
    found = TwoMeans(2).fit_predict(points)
    centres = np.array([points[~found].mean(axis=0), points[found].mean(axis=0)])
    assert_array_equal(KMeans(2, init=centres, tol=0).fit_predict(points), found)


def test_a_method_on_fewer_folds_is_labelled_and_compared_on_those_folds():
    def cell(losses):
        return Cell([{"loss": loss} for loss in losses], "done", len(losses))

    cells = {"a set": {"LDL4CCV()": cell([0.1, 0.3] + [0.9] * 8), "slow": cell([0.4, 0.6])}}
    rows = table(cells, "loss", ["slow"], "", pd.DataFrame(), 2).splitlines()[2:]
    assert rows == [
        "| a set | .50 (2/10) |",
        "| **Mean** | .50 |",
        "| LDL4CCV() on the same folds | .20 |",
    ]
