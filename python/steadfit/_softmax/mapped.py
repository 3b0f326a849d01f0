"""Training rows in a feature map's space."""

from __future__ import annotations

from typing import Any, NamedTuple

from steadfit._softmax.features import FeatureMap, FeatureOptions


class Mapped(NamedTuple):
    """A feature map, and the training rows as it packs them."""

    options: FeatureOptions
    features: FeatureMap
    rows: Any
