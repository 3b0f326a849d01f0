"""Would LDL4C's margin loss on the consensus beat CrowdLDL4C's own classifier?

Five folds of the training items, scored against their gold labels. No test label is read.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from steadfit import LDL4C, LDL4CCV, CrowdLDL4C

from ..runner.tables import markdown, number
from .data import Crowd, load_real

# medical_cause has no gold labels for its training items.
SETS = ("music", "labelme", "sentiment_polarity", "amazon_isbook")
NAMES = ("CrowdLDL4C", "LDL4C on its consensus", "LDL4CCV on its consensus")


def held_out_probabilities(crowd: Crowd) -> np.ndarray:
    """(model, item, label). The rivals get the scaling and the kernel that CrowdLDL4C chose."""
    X, votes = crowd.X, crowd.votes()
    P = np.zeros((len(NAMES), *votes.shape))
    for train, test in KFold(5, shuffle=True, random_state=0).split(crowd.gold):
        model = CrowdLDL4C().fit(X[train], votes[train])
        is_unscaled = model.kernel_ != "linear" and np.isin(model.feature_factors_, [0, 1]).all()
        same = {"n_landmarks": model.n_landmarks, "standardize": False if is_unscaled else "auto"}
        rivals = LDL4C(kernel=model.kernel_, **same), LDL4CCV(kernels=[model.kernel_], **same)
        fitted = [model, *(rival.fit(X[train], model.consensus_) for rival in rivals)]
        P[:, test] = [one.predict_proba(X[test]) for one in fitted]
    return P


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.crowd.margin", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder, scores = parser.parse_args().data / "crowd", []
    for name in SETS:
        crowd = load_real(folder, name)
        with threadpool_limits(1):
            P = held_out_probabilities(crowd)
        of_gold = P[:, np.arange(len(crowd.gold)), crowd.gold]
        scores.append([(P.argmax(axis=2) == crowd.gold).mean(1), -np.log(of_gold).mean(1)])
    by_model = np.transpose([*scores, np.mean(scores, axis=0)], (2, 0, 1))
    rows = [
        [name, *(" / ".join(map(number, pair)) for pair in pairs)]
        for name, pairs in zip(NAMES, by_model, strict=True)
    ]
    print(markdown(["Accuracy / log loss", *SETS, "Mean"], rows))


if __name__ == "__main__":
    main()
