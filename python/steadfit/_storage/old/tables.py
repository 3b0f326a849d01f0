"""RobustPCA, RGDR and the detector, from format 2 to today's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

UPGRADES: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {}
DROPPED_PARAMETERS: dict[str, tuple[str, ...]] = {}
