"""Missing and wrong cells, and the detector, beside the peers."""

from .case import Case

CASES: list[Case] = []
