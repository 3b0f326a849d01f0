"""Compare RobustPCA and RGDRDetector with their peers, and print the tables.

Results are cached, so a run can be resumed. robpy needs an environment of its own, made from
bench/papers/requirements-rgdr.txt.
"""

from ..runner.study import main
from . import clustering, detection, planted, subspace

STUDIES = [
    subspace.STUDY,
    planted.STUDY,
    detection.OUTLIERS,
    detection.NOVELTY,
    detection.KNOWN,
    detection.GAUSSIAN,
    detection.GROUPS,
    detection.MONITORING,
    clustering.STUDY,
]
PEERS = {method for study in STUDIES for method in study.methods if method.startswith("robpy")}

if __name__ == "__main__":
    main("tables", __doc__, STUDIES, sorted(PEERS))
