"""What `loss=` can name. Every file here is imported: see docs/extending.md."""

from steadfit._softmax.losses.base import LOSSES, Loss, RowLosses
from steadfit._softmax.registry import import_every_module

__all__ = ["LOSSES", "Loss", "RowLosses"]

import_every_module(__name__)
