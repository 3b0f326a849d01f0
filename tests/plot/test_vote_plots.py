import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

from steadfit import LDL4C, Consensus, CrowdLDL4C, Votes
from steadfit.datasets import make_votes
from steadfit.plot import (
    AccuracyCoverageDisplay,
    DistributionDisplay,
    ReliabilityDisplay,
    VoterConfusionDisplay,
    VoterDisplay,
)

X, _, TRUTH, _ = make_votes(100, 3, 2, random_state=0)
LABELS = np.array(["$5_$10", "_other"])
TABLE = pd.DataFrame({"a": LABELS[TRUTH], "b": LABELS[TRUTH], "$x_$": LABELS[1 - TRUTH]})
VOTES = Votes.from_wide(TABLE)
MODEL = CrowdLDL4C().fit(X, VOTES)


@pytest.fixture
def ax():
    """Drawn after the test, which is when a formula would fail."""
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize("model", [MODEL, Consensus().fit(VOTES)])
def test_voters(ax, model):
    display = VoterDisplay.from_estimator(model, ax=ax)
    assert_allclose(display.scatters_["contrary"].get_offsets(), [[100, model.voter_accuracy_[2]]])
    assert len(display.scatters_["good"].get_offsets()) == 2
    assert [name.get_text() for name in display.names_] == [r"\$x_\$"]
    assert VoterDisplay(model.voter_report()).verdicts.tolist() == ["good", "good", "contrary"]


def test_confusions(ax):
    display = VoterConfusionDisplay.from_estimator(MODEL, "$x_$", ax=ax)
    assert_allclose(display.image_.get_array(), MODEL.voter_confusion_[2])
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$5_\$10", "_other"]
    assert ax.get_title() == r"Voter \$x_\$"


def test_a_number_stands_out_from_its_cell(ax):
    VoterConfusionDisplay([[0.8, 0.2], [0, 1]], "ab").plot(ax)
    found = [(text.get_text(), text.get_color()) for text in ax.texts]
    assert found == [("80%", "white"), ("20%", "black"), ("100%", "white")]


def test_a_report_needs_no_intervals_and_long_names_keep_their_ends():
    names = pd.MultiIndex.from_tuples([("team " + "x" * 50, 17)]).to_numpy()
    report = {"voter": names, "n_votes": [50], "accuracy": [0.4], "verdict": ["weak"]}
    (name,) = VoterDisplay(report).plot(Figure().subplots()).names_
    assert name.get_text() == "team " + "x" * 16 + "…xxxxxxx 17"


def test_predictions_name_their_labels_and_many_get_no_legend():
    shares = pd.DataFrame(np.eye(11)).add_prefix("label ")
    display = DistributionDisplay.from_predictions(shares, shares, ax=Figure().subplots())
    assert [points.get_label() for points in display.scatters_] == list(shares)
    assert display.ax_.get_legend() is None


def test_many_labels_are_thinned(ax):
    VoterConfusionDisplay(np.eye(90), range(90)).plot(ax)
    assert (len(ax.get_xticks()), len(ax.texts)) == (30, 0)


def test_reliability_is_scikit_learns_curve_over_both_labels(ax):
    p = np.append([0, 1], np.random.default_rng(0).random(98))
    P = np.column_stack([1 - p, p])
    display = ReliabilityDisplay.from_predictions(TRUTH, P, n_bins=5, name="$a_$", ax=ax)
    observed, predicted = calibration_curve(np.eye(2)[TRUTH].ravel(), P.ravel(), n_bins=5)
    assert_allclose(display.line_.get_xydata(), np.column_stack([predicted, observed]))


def test_accuracy_against_coverage_keeps_ties_together(ax):
    P = [[0.9, 0.1], [0.3, 0.7], [0.7, 0.3], [0.6, 0.4]]
    display = AccuracyCoverageDisplay.from_predictions([0, 1, 1, 1], P, ax=ax)
    assert_allclose(display.coverage, [0.25, 0.75, 1])
    assert_allclose(display.accuracy, [1, 2 / 3, 0.5])
    whole = AccuracyCoverageDisplay.from_estimator(MODEL, X, TABLE["a"], name="_mine", ax=ax)
    assert whole.accuracy[-1] == MODEL.score(X, TABLE["a"])
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["_mine"]


def test_labels_are_drawn_as_typed(ax):
    DistributionDisplay.from_estimator(MODEL, X, VOTES, ax=ax)
    assert [text.get_text() for text in ax.get_legend().texts] == [r"\$5_\$10", "_other"]


def test_a_model_without_voters_says_so():
    with pytest.raises(TypeError, match="needs a Consensus or a CrowdLDL4C"):
        VoterDisplay.from_estimator(LDL4C().fit(X, TRUTH))
    with pytest.raises(ValueError, match="no named voters"):
        VoterDisplay.from_estimator(CrowdLDL4C().fit(X, TRUTH))
