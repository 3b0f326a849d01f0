"""Features to logits: feature maps, losses, the path solver, folds, penalties and calibration."""

from steadfit._softmax.calibration import (
    Likelihood,
    fit_scales,
    fit_temperature,
    intercept_shift,
    likelihood_of_shares,
    likelihood_of_votes,
)
from steadfit._softmax.classifier import FeatureClassifier, SoftmaxClassifier
from steadfit._softmax.constants import FACTORS_ON_WEIGHTS, LEAST_GAIN, USUAL_PENALTY
from steadfit._softmax.features import feature_kinds, make_feature_map
from steadfit._softmax.features.base import FeatureMap, FeatureOptions, working_dtype
from steadfit._softmax.features.cholesky import CholeskyFactor
from steadfit._softmax.features.linear import LinearMap
from steadfit._softmax.features.nystroem import LandmarkRows, NystroemMap, draw_landmarks
from steadfit._softmax.features.scaling import feature_factors
from steadfit._softmax.folds import Fold, find_repeats, make_folds
from steadfit._softmax.heads import Head, Heads, fit_heads, head_penalty, top_labels
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.losses.base import LOSSES
from steadfit._softmax.margin import Margin
from steadfit._softmax.model import Encoding, SoftmaxModel
from steadfit._softmax.objective import Objective
from steadfit._softmax.path import ROUGH_SMOOTHING, SMOOTHING, Solution, fit_path
from steadfit._softmax.precision import FINEST_FLOAT32_TOL, choose_dtype, finish_in_float64
from steadfit._softmax.predictors import Blend, KernelExpansion, Linear, Predictor, blend
from steadfit._softmax.problem import Packed, Problem, require_memory_for_models, shortcut_error
from steadfit._softmax.rows import Rows, make_rows
from steadfit._softmax.sampling import Sample, sample_rows
from steadfit._softmax.search import (
    ROUGHLY,
    Choice,
    FoldProblem,
    Mapped,
    best_penalty,
    fit_logistic,
    held_out_path,
    logistic_problem,
    penalty,
)
from steadfit._softmax.similarities.base import SIMILARITIES
from steadfit._softmax.summary import Summary
from steadfit._softmax.training import DataSchema, Inputs, TrainingSet, prepare, summarise_rows
