"""KernelRidgeLDL: `members` fits the ridge regressions, and `stack` makes two heads of them."""

from steadfit._ldl.ridge.estimator import KernelRidgeLDL
