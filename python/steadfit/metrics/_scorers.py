"""Scorers for scikit-learn's ``scoring=`` that understand distributions and votes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn.utils.metadata_routing import MetadataRequest

from steadfit._labels import Pair, pair_with_estimator
from steadfit.metrics import _distances as distances
from steadfit.metrics import _top_label as top_label


class _Rule(NamedTuple):
    measure: Callable[[Pair], float]
    # `predict` need not be the argmax of `predict_proba`, if that even exists.
    uses_predict: bool = False


def _of_arrays(metric: Callable[..., float]) -> Callable[[Pair], float]:
    return lambda pair: metric(pair.true, pair.predicted, sample_weight=pair.weights)


_SCORERS = {
    "accuracy": _Rule(top_label.accuracy, uses_predict=True),
    "balanced_accuracy": _Rule(top_label.balanced_accuracy, uses_predict=True),
    "f1_macro": _Rule(top_label.f1_macro, uses_predict=True),
    "roc_auc": _Rule(top_label.roc_auc),
    "average_precision": _Rule(top_label.average_precision),
    "neg_log_loss": _Rule(top_label.log_loss),
    "cosine": _Rule(_of_arrays(distances.cosine)),
    "intersection": _Rule(_of_arrays(distances.intersection)),
    "neg_zero_one_loss": _Rule(_of_arrays(distances.zero_one_loss), uses_predict=True),
    "neg_error_probability": _Rule(_of_arrays(distances.error_probability), uses_predict=True),
    "neg_chebyshev": _Rule(_of_arrays(distances.chebyshev)),
    "neg_clark": _Rule(_of_arrays(distances.clark)),
    "neg_canberra": _Rule(_of_arrays(distances.canberra)),
    "neg_kl_divergence": _Rule(_of_arrays(distances.kl_divergence)),
    "neg_jensen_shannon": _Rule(_of_arrays(distances.jensen_shannon)),
    "neg_earth_movers": _Rule(distances.earth_movers_of),
}


@dataclass(unsafe_hash=True)
class _Scorer:
    """Not from `make_scorer`, which passes one column of probabilities if there are two labels."""

    name: str
    weight_request: bool | str | None = field(default=True, compare=False)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        measure, uses_predict = _SCORERS[self.name]
        value = measure(
            pair_with_estimator(estimator, X, y, sample_weight, uses_predict=uses_predict)
        )
        return -value if self.name.startswith("neg_") else value

    def __repr__(self) -> str:
        return f"get_scorer({self.name!r})"

    def _accept_sample_weight(self) -> bool:
        # A search with several scorers calls this on each, whatever its type.
        return True

    def set_score_request(self, *, sample_weight: bool | str | None = True) -> _Scorer:
        """Say whether metadata routing passes weights, or under which name. By default it does."""
        MetadataRequest(owner=repr(self)).score.add_request(
            param="sample_weight", alias=sample_weight
        )
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """What this scorer asks for when scikit-learn's metadata routing is on."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request


def get_scorer(name: str) -> Callable[..., float]:
    """Return a scorer for scikit-learn's ``scoring=`` that understands label distributions.

    Parameters
    ----------
    name : str
        Against the distribution: "cosine", "intersection", or "neg_" and the name of a loss, such
        as "neg_kl_divergence". Against its top label: "accuracy", "balanced_accuracy",
        "f1_macro", "neg_log_loss", "roc_auc" and "average_precision". With more than two labels,
        the last two average each label against the rest. `get_scorer_names` lists them all.

    Returns
    -------
    callable
        A picklable ``scorer(estimator, X, y, sample_weight=None)``; greater is better. `y` holds
        distributions, `Votes`, or labels, which count as one-hot rows. Its labels are matched
        with the estimator's ``classes_``, and of tied top labels the first in ``classes_`` counts.
        A label that the estimator never saw has probability 0, and rows with no votes are left
        out. The accuracies, "f1_macro", "neg_zero_one_loss" and "neg_error_probability" call
        ``predict``, and the others ``predict_proba``. A regressor that was fitted on distributions
        is scored by its ``predict``, with negative shares raised to 0.
    """
    if not isinstance(name, str) or name not in _SCORERS:
        raise ValueError(
            f"Unknown scorer {name!r}. Scorers are maximised, so a loss has 'neg_' before its "
            f"name. The names are {get_scorer_names()}."
        )
    return _Scorer(name)


def get_scorer_names() -> list[str]:
    """List the names that `get_scorer` takes.

    Returns
    -------
    list of str
        The names, sorted.
    """
    return sorted(_SCORERS)
