from steadfit.plot import _labels, _tables
from steadfit.plot._fitting import ConvergenceDisplay, CVPathDisplay
from steadfit.plot._labels import *  # noqa: F403
from steadfit.plot._tables import *  # noqa: F403

__all__ = ["CVPathDisplay", "ConvergenceDisplay"]
__all__ += _labels.__all__
__all__ += _tables.__all__
