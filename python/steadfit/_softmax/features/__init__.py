"""Feature maps: what the linear model sees of X, and how its weights go back to X's units."""

from __future__ import annotations

from steadfit._backend import Backend
from steadfit._runtime import Shards
from steadfit._softmax.features.base import FeatureMap, FeatureOptions
from steadfit._softmax.features.linear import LinearMap
from steadfit._softmax.features.nystroem import NystroemMap, draw_landmarks
from steadfit._softmax.rows import Rows
from steadfit._softmax.similarities import SIMILARITIES
from steadfit._softmax.summary import Summary


def feature_kinds() -> tuple[str, ...]:
    """What the parameter `kernel` can be."""
    return ("linear", *SIMILARITIES)


def make_feature_map(
    shards: Shards[Rows], summary: Summary, options: FeatureOptions, backend: Backend
) -> FeatureMap:
    if options.kernel == "linear":
        return LinearMap(shards, summary, options)
    drawn = draw_landmarks(shards, summary, options)
    similarity, landmarks = SIMILARITIES[options.kernel], drawn.landmarks
    distances = similarity.distances(landmarks.points, landmarks, backend)
    gamma = options.gamma
    if gamma == "auto":
        gamma = 1 / (similarity.typical_distance(distances, landmarks, summary) or 1.0)
    return NystroemMap(drawn, similarity, float(gamma), distances, options.fit_intercept, backend)
