"""What `kernel=` can name, beside "linear". Every file here is imported: see docs/extending.md."""

from steadfit._softmax.registry import import_every_module
from steadfit._softmax.similarities.base import SIMILARITIES, Similarity

__all__ = ["SIMILARITIES", "Similarity"]

import_every_module(__name__)
