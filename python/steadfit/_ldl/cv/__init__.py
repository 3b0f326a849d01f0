"""LDL4CCV: `grid` lists the candidates, `halving` scores them, and `ensemble` refits the best."""

from steadfit._ldl.cv.estimator import LDL4CCV

__all__ = ["LDL4CCV"]
