"""Quality floors on the public data sets, with default parameters."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_score

from bench.papers.data import RGDR_SETS, load_ldl, load_rgdr
from bench.papers.robustness import (
    IMAGES,
    OUTLIER_SETS,
    detection_aucs,
    image_accuracies,
    mean_over_seeds,
)
from steadfit import LDL4C, RGDR
from steadfit.datasets import get_ldl_names, load_mat

pytestmark = pytest.mark.heavy


def test_ldl4c_beats_logistic_regressions_mean_loss(data_dir):
    folds, accuracies = KFold(10, shuffle=True, random_state=0), []
    for name in get_ldl_names():
        X, D = load_ldl(data_dir, name)  # Movie's X is sparse, which is many times as fast
        model = LDL4C(calibrate=False)  # the heads change no label
        accuracies.append(cross_val_score(model, X, D, cv=folds, error_score="raise").mean())
    assert len(accuracies) == 16
    assert 1 - np.mean(accuracies) < 0.591


def test_labels_that_do_not_sum_to_one_are_refused(data_dir):
    with pytest.raises(ValueError, match="normalise"):
        LDL4C().fit(*load_mat(data_dir / "formats" / "FG-Net.mat"))


def test_the_crowd_music_example(data_dir):
    script = Path(__file__).parents[1] / "examples" / "crowd_music.py"
    output = subprocess.check_output([sys.executable, script, data_dir / "crowd"], text=True)
    assert float(re.search(r"CrowdLDL4C on the votes: +([\d.]+)", output)[1]) >= 0.69


@pytest.mark.parametrize("name", [*RGDR_SETS, "lymphoma"])
def test_rgdr_descends_on_tall_and_wide_sets(data_dir, name):
    wide = data_dir / "robust" / "lymphoma.mat"
    X, _ = load_mat(wide) if name == "lymphoma" else load_rgdr(data_dir, name)
    model = RGDR(10).fit(X)
    assert model.converged_
    assert (np.diff(model.objective_history_) <= 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_octane_outliers_score_lowest(data_dir, seed):
    X = np.loadtxt(data_dir / "robust" / "octane.csv", delimiter=",", skiprows=1)[:, 1:]
    lowest = np.argsort(RGDR(random_state=seed).fit(X).score_samples(X))[:6] + 1
    assert sorted(lowest) == [25, 26, 36, 37, 38, 39]


@pytest.mark.parametrize("name", IMAGES)
def test_corrupted_images_cost_little(data_dir, name):
    accuracy = mean_over_seeds(image_accuracies, data_dir, name, seeds=5)
    assert accuracy["RGDR, corrupted"] > accuracy["PCA, clean"] - 0.02
    assert accuracy["RGDR, clean"] > accuracy["PCA, clean"] - 0.01


@pytest.mark.parametrize("name", OUTLIER_SETS)
def test_outlier_scores_rank_as_well_as_isolation_forest(data_dir, name):
    auc = mean_over_seeds(detection_aucs, data_dir, name, seeds=5)
    assert auc["RGDR"] > auc["IsolationForest"] - 0.02
