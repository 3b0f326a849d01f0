"""Quality floors of LDL4C's defaults on real votes, against the true labels of the test rows."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from bench.crowd.data import load_real
from steadfit import LDL4C, LDL4CCV

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("sentiment_polarity", LDL4C()),
        ("medical_cause", LDL4C()),
        ("amazon_isbook", LDL4C()),
        ("amazon_isbook", LDL4C(loss="kl", margin_weight=0, entropy_weighting=False)),
        ("amazon_isbook", LDL4CCV()),
    ],
)
def test_text_keeps_up_with_logistic_regression_on_every_vote(data_dir, name, model):
    X, table, _, X_test, gold = crowd = load_real(data_dir / "crowd", name)
    peer = LogisticRegression().fit(X[table["item"].to_numpy()], table["label"])
    assert model.fit(X, crowd.votes()).score(X_test, gold) > peer.score(X_test, gold) - 0.01


def test_balanced_weights_find_the_rare_label_of_medical_cause(data_dir):
    crowd = load_real(data_dir / "crowd", "medical_cause")
    model = LDL4C(class_weight="balanced").fit(crowd.X, crowd.votes())
    assert balanced_accuracy_score(crowd.gold_test, model.predict(crowd.X_test)) > 0.62


def test_knowing_the_numbers_of_votes_does_not_hurt_on_labelme(data_dir):
    crowd = load_real(data_dir / "crowd", "labelme")
    counted, shares = (
        LDL4C().fit(crowd.X, y).score(crowd.X_test, crowd.gold_test)
        for y in (crowd.votes(), np.asarray(crowd.votes()))
    )
    assert counted > shares - 0.005
