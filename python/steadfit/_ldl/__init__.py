"""Classifiers of label distributions: LDL4C, its search, and kernel ridge."""

from steadfit._ldl.cv import LDL4CCV
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.ridge import KernelRidgeLDL
