"""The base of the losses."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from steadfit._backend.types.ldl import RowTargets
from steadfit._typing import Array

LOSSES: dict[str, Loss] = {}


class RowLosses(NamedTuple):
    """A loss in each of n rows, before any weight."""

    smooth: Array  # (n,) with its kinks rounded
    exact: Array  # (n,)
    on_log_h: Array  # (n, m) the derivatives of `smooth` by ln h, which are h times those by h


class Loss(ABC):
    """How far a predicted distribution h is from its target d. Subclassing registers it by `name`.

    If the extension has a loss of that name, the native backend uses it in place of `of_rows`.
    """

    name: ClassVar[str]
    has_kinks: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        LOSSES[cls.name] = cls()

    @abstractmethod
    def of_rows(self, h: Array, log_h: Array, targets: RowTargets, smoothing: float) -> RowLosses:
        """`h` is n x m. Kinks are rounded over about `smoothing`, in units of probability."""

    @abstractmethod
    def curvature(self, n_labels: int, margin: float) -> float:
        """A guess at the second derivative by one logit, when h is near uniform.

        `margin` is about the size of h - d. The guess scales the solver's first steps, and the
        automatic penalty of an objective with no margin term.
        """
