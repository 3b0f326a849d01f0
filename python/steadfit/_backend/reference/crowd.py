"""The kernels of the model of voters, in numpy."""

from __future__ import annotations


class CrowdKernels:
    pass
