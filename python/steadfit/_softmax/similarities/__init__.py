"""What `kernel=` can name, beside "linear". Every file here is imported: see docs/extending.md.

Inside the package, "kernels" are the backend's routines, so these are called similarities.
"""

from steadfit._softmax.registry import import_every_module
from steadfit._softmax.similarities.base import SIMILARITIES, Similarity

__all__ = ["SIMILARITIES", "Similarity"]

import_every_module(__name__)
