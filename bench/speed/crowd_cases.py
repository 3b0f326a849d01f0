"""CrowdLDL4C beside the peers."""

from .case import Case

CASES: list[Case] = []
