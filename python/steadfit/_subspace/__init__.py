"""RobustPCA and its outlier map."""

from steadfit._subspace.base import JoinRows, SubspaceEstimator
from steadfit._subspace.constants import SQUARED_SCALE_PER_MEDIAN
from steadfit._subspace.estimator import RobustPCA
from steadfit._subspace.fitting import Draft, FitSettings, SubspaceFit, SubspaceFitter
from steadfit._subspace.model import SubspaceModel
from steadfit._subspace.outlier_map import OutlierMap, make_outlier_map
from steadfit._subspace.row_solver import choose_loss
