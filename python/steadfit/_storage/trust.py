"""What a skops file of steadfit's estimators needs to be trusted with."""

from __future__ import annotations

from steadfit._storage.estimators import savable_classes
from steadfit._storage.old import OLD_NAMES

# Named, so that listing them imports no optional package. Opening any of them only sets fields.
_OTHER_TYPES = (
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "steadfit._cells.model.CellMap",
    "steadfit._labels.ballots.Ballots",
    "steadfit._labels.votes.SortedDistributions",
    "steadfit._labels.votes.VoteDistributions",
    "steadfit._labels.votes.Votes",
    "steadfit._subspace.outlier_map.OutlierMap",
    "steadfit.dask._cleaning.DaskTableCleaner",
    "steadfit.dask._detector.DaskRGDRDetector",
    "steadfit.dask._ldl.DaskLDL4C",
    "steadfit.dask._rgdr.DaskRGDR",
    "steadfit.dask._rgdr.DaskRobustPCA",
    "steadfit.metrics._scorers._Scorer",
    "steadfit.model_selection.DistributionKFold",
)


def trusted_types() -> list[str]:
    """The types that steadfit's objects hold, in this release and earlier ones, for skops.

    Pass them as ``skops.io.load(path, trusted=steadfit.trusted_types())``. The list does not
    depend on the file, so skops refuses one that asks for anything else that it does not know.
    """
    estimators = [f"{cls.__module__}.{cls.__name__}" for cls in savable_classes().values()]
    return sorted({*estimators, *_OTHER_TYPES, *OLD_NAMES})
