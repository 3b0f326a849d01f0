"""Compare TableCleaner with its peers on real tables, and print the results.

--data has the folders that docs/cleaning-results.md lists. Results are cached, so a run can be
resumed.
"""

from ..runner.study import main
from .studies import STUDIES

if __name__ == "__main__":
    main("cleaning", __doc__, STUDIES, seeds=1)
