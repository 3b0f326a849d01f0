"""Compare LDL4C, LDL4CCV and KernelRidgeLDL with their peers, and print the tables.

Results are cached, so a run can be resumed. A seed is one split into training and test rows.
"""

from ..runner.study import main
from . import frames, shares

if __name__ == "__main__":
    main("distributions", __doc__, [shares.EIGHT_SETS, shares.OTHER_SETS, frames.STUDY], seeds=2)
