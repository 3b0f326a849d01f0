"""The detector on public data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bench.runner.study import Run
from bench.tables import detection
from bench.tables.problems import outlier_set
from steadfit import RGDRDetector

pytestmark = pytest.mark.heavy


def mean_figures(study, method, data):
    run = Run(data, seed=5, tiny=False)
    return pd.DataFrame(
        study.measure(study.methods[method], name, run) for name in study.problems
    ).mean()


def test_outliers_are_ranked_well_and_found_by_the_default_cutoff(data_dir):
    figures = mean_figures(detection.OUTLIERS, "RGDRDetector", data_dir)
    assert figures["auc"] > 0.74
    assert figures["f1"] >= 0.27
    assert figures["inliers"] <= 0.12


def test_clean_training_rows_rank_better_and_keep_the_promised_rate(data_dir):
    figures = mean_figures(detection.NOVELTY, "RGDRDetector, novelty", data_dir)
    assert figures["auc"] > 0.82
    assert figures["false"] <= 0.06


def test_five_known_outliers_raise_the_precision(data_dir):
    before, after = (
        mean_figures(detection.KNOWN, method, data_dir)["precision"]
        for method in ("RGDRDetector", "RGDRDetector, known")
    )
    assert after >= before + 0.15


@pytest.mark.parametrize("method", ["RGDRDetector", "RGDRDetector, novelty"])
def test_process_faults_are_detected(data_dir, method):
    figures = mean_figures(detection.MONITORING, method, data_dir)
    assert figures["detected"] > 0.73
    assert figures["false"] < 0.02


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("name", "group"), [("philips", range(490, 565)), ("wood", [3, 5, 7, 18])])
def test_the_outliers_of_the_literature_are_found_under_any_seed(data_dir, name, group, seed):
    table = pd.read_csv(data_dir / "classic" / f"{name}.csv")
    alarms = RGDRDetector(random_state=seed).fit_predict(table) == -1
    assert alarms[list(group)].mean() > 0.9
    assert np.delete(alarms, group).mean() < 0.06


def test_rows_of_99_among_rows_that_repeat_are_all_alarms(data_dir):
    with np.load(data_dir / "outliers" / "breastw.npz") as arrays:
        inliers = arrays["X"][arrays["y"] == 0]
    alarms = RGDRDetector().fit_predict(np.vstack([np.full((49, 9), 99), inliers])) == -1
    assert alarms[:49].all()
    assert alarms[49:].mean() < 0.12


@pytest.mark.parametrize("name", ["fault", "landsat", "mammography", "SpamBase", "Wilt", "WPBC"])
def test_the_seed_hardly_moves_the_ranking(data_dir, name):
    X, is_outlier = outlier_set(data_dir, name, 0, 5000)
    aucs = [
        roc_auc_score(is_outlier, -RGDRDetector(random_state=seed).fit(X).score_samples(X))
        for seed in range(4)
    ]
    assert np.ptp(aucs) < 0.05
