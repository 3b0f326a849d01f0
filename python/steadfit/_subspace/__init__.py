"""RobustPCA and its outlier map."""

from steadfit._subspace.base import SubspaceEstimator
from steadfit._subspace.estimator import RobustPCA
from steadfit._subspace.fitting import FitSettings
from steadfit._subspace.graph.local import GraphSettings
from steadfit._subspace.graph.model import Graph, embedding
from steadfit._subspace.model import SubspaceModel
from steadfit._subspace.outlier_map import OutlierMap, make_outlier_map
