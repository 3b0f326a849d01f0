"""Compare Consensus and CrowdLDL4C with their peers, and print the tables.

--data has the folders `votes` and `crowd`, laid out as docs/crowd-results.md says. Results are
cached, so a run can be resumed. The peers need an environment made from requirements.txt.
"""

from ..runner.study import main
from . import with_features, without_features

STUDIES = [*without_features.STUDIES, *with_features.STUDIES]
PEERS = ["Dawid-Skene", "GLAD", "MACE", "CROWDLAB", "scikit-activeml"]

if __name__ == "__main__":
    main("crowd", __doc__, STUDIES, PEERS, seeds=1)
