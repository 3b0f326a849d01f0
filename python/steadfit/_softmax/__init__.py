"""Features to logits: feature maps, losses, the path solver, folds, penalties and calibration."""

from steadfit._softmax.calibration import (
    centred_by_label,
    temperature_on_logits,
    temperature_on_problem,
)
from steadfit._softmax.features import feature_kinds, make_feature_map
from steadfit._softmax.features.base import FeatureMap, FeatureOptions, working_dtype
from steadfit._softmax.features.linear import LinearMap
from steadfit._softmax.features.nystroem import LandmarkRows, NystroemMap, draw_landmarks
from steadfit._softmax.folds import held_out_rows
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.losses.base import LOSSES
from steadfit._softmax.mapped import Mapped
from steadfit._softmax.margin import Margin
from steadfit._softmax.objective import Objective
from steadfit._softmax.path import SMOOTHING, Solution, fit_path, rough_stages
from steadfit._softmax.precision import FINEST_FLOAT32_TOL, choose_dtype, finish_in_float64
from steadfit._softmax.predictors import Blend, KernelExpansion, Linear, Predictor, blend
from steadfit._softmax.problem import Packed, Problem, require_memory_for_models, shortcut_error
from steadfit._softmax.rows import Rows, make_rows
from steadfit._softmax.search import (
    ROUGHLY,
    USUAL_PENALTY,
    Choice,
    Search,
    fit_logistic,
    logistic_problem,
    penalty,
)
from steadfit._softmax.sharpness import Judge, intercept_shift, judge_by_shares, judge_by_votes
from steadfit._softmax.similarities.base import SIMILARITIES
from steadfit._softmax.summary import Summary, summarise
from steadfit._softmax.training import Inputs, TrainingSet, prepare
from steadfit._softmax.wild_cells import warn_of_wild_cells
