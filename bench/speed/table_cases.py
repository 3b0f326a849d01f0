"""The detector and RobustPCA. Imports are local, for the peers' environment."""

from functools import partial
from typing import Any

from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from ..papers.reducers import largest_angle
from ..tables.problems import Damage, NearSubspace, near_subspace
from .case import US, Case, Contender, Inputs, Work

SMALL, LARGE = (10_000, 20), (100_000, 64)


def _table(shape: tuple[int, int], inputs: Inputs, missing: float = 0) -> NearSubspace:
    """A twentieth of the rows are scattered far from the subspace."""
    n, p = shape
    return near_subspace(Damage(missing=missing, scattered=0.05), 0, inputs.rows(n), p, _rank(p))


def _rank(p: int) -> int:
    return 10 if p > 30 else 5


def _detector(name: str, novelty: bool = False) -> Any:
    if name == US:
        from steadfit import RGDRDetector

        return RGDRDetector(novelty=novelty)
    from coniferest.isoforest import IsolationForest
    from threadpoolctl import threadpool_info

    threads = max(pool["num_threads"] for pool in threadpool_info())
    return IsolationForest(n_jobs=threads, random_seed=0)


def fit_and_score(shape: tuple[int, int], name: str, inputs: Inputs, missing: float = 0) -> Work:
    """coniferest takes no holes, so it gets the table before they were made."""
    X, _, _, is_outlier = _table(shape, inputs, missing if name == US else 0)
    model = _detector(name)
    return Work(
        lambda: model.fit(X).score_samples(X),
        lambda scores: f"AUC {roc_auc_score(is_outlier, -scores):.3f}",
    )


def one_row(shape: tuple[int, int], name: str, inputs: Inputs, novelty: bool = False) -> Work:
    X, _, clean_rows, is_outlier = _table(shape, inputs)
    model = _detector(name, novelty).fit(clean_rows if novelty else X)
    auc = roc_auc_score(is_outlier[:5000], -model.score_samples(X[:5000]))
    return Work(partial(model.score_samples, X[:1]), lambda _: f"AUC {auc:.3f}")


def subspace(shape: tuple[int, int], name: str, inputs: Inputs, missing: float = 0) -> Work:
    """PCA takes no holes, so it gets the table before they were made."""
    from steadfit import RobustPCA

    X, basis, *_ = _table(shape, inputs, missing if name == US else 0)
    model = RobustPCA(len(basis), cellwise=bool(missing)) if name == US else PCA(len(basis))

    def quality(fitted: Any) -> str:
        axes = fitted.components_ * getattr(fitted, "scale_", 1)
        return f"{largest_angle(axes, basis):.2f}° from the truth"

    return Work(lambda: model.fit(X), quality)


def _case(name: str, work: Any, shape: tuple[int, int], headline: bool, **options: Any) -> Case:
    group, peer = ("subspace", "PCA") if work is subspace else ("detector", "coniferest")
    contenders = {
        who: Contender(
            partial(work, shape, who, **options), "peers" if who == "coniferest" else "main"
        )
        for who in (US, peer)
    }
    return Case(group, name.format(*shape), contenders, headline=headline)


CASES = [
    _case("RGDRDetector, fit and score, 1000 x 10", fit_and_score, (1000, 10), False),
    _case("RGDRDetector, fit and score, {} x {}", fit_and_score, SMALL, False),
    _case("RGDRDetector, fit and score, {} x {}", fit_and_score, LARGE, True),
    _case("The same, {} x {} with 10% holes", fit_and_score, LARGE, False, missing=0.1),
    _case("RGDRDetector, one row of {1}", one_row, SMALL, True),
    _case("RGDRDetector, one row of {1}", one_row, LARGE, False),
    _case("RGDRDetector(novelty=True), one row of {1}", one_row, SMALL, False, novelty=True),
    _case("RobustPCA, whole rows, {} x {}", subspace, SMALL, False),
    _case("RobustPCA, whole rows, {} x {}", subspace, LARGE, True),
    _case("RobustPCA, {} x {} with 10% holes", subspace, LARGE, True, missing=0.1),
]
