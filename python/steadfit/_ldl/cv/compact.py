"""Rounds the arrays of LDL4CCV's kernel members to the precision that their fits reached."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from steadfit._ldl.model import SingleModel
from steadfit._softmax import KernelExpansion, Landmarks, Margin
from steadfit._typing import Array

# With fewer landmarks than this, a file is small anyway, and the fits were in float64.
_LEAST_LANDMARKS = 512
# Rounding may move a landmark by this many deviations of a feature, as a fit in float32 does.
_LANDMARK_ERROR = 1e-5
# A fit that stops `tol` above its minimum has logits that are off by about sqrt(tol) of their size.
# Rounding may add this share of that.
_ROUNDING_SHARE = 0.1


def compact(models: list[SingleModel], tols: list[float]) -> list[SingleModel]:
    """The models share their landmarks, and each was fitted to its entry of `tols`."""
    landmarks, result = None, []
    for model, tol in zip(models, tols, strict=True):
        expansion = model.predictor
        if isinstance(expansion, KernelExpansion) and len(expansion.landmarks) >= _LEAST_LANDMARKS:
            landmarks = landmarks or _round_landmarks(expansion.landmarks)
            logit_size = Margin(model.margin, model.margin_weight).logit_gap(len(model.classes))
            dual_coef = _round(expansion.dual_coef, _ROUNDING_SHARE * np.sqrt(tol) * logit_size)
            model = replace(
                model, predictor=replace(expansion, landmarks=landmarks, dual_coef=dual_coef)
            )
        result.append(model)
    return result


def _round_landmarks(landmarks: Landmarks) -> Landmarks:
    """In float32, unless they are sparse, or lie too far from 0 for their spread."""
    points = landmarks.points
    if sp.issparse(points):
        return landmarks
    with np.errstate(over="ignore"):
        rounded = points.astype(np.float32)
    is_close = np.abs(rounded - points).max(axis=0) <= _LANDMARK_ERROR * points.std(axis=0)
    is_unused = (landmarks.factors == 0) & np.isfinite(rounded[0])
    return replace(landmarks, points=rounded) if (is_close | is_unused).all() else landmarks


def _round(dual_coef: Array, logit_error: float) -> Array:
    """In the narrowest type that moves no label's logits by more than about `logit_error`."""
    for dtype in (np.float16, np.float32):
        with np.errstate(over="ignore"):
            rounded = dual_coef.astype(dtype)
        # Similarities are at most 1, and independent errors add up in their squares.
        if np.linalg.norm(rounded - dual_coef, axis=1).max() < logit_error:
            return rounded
    return dual_coef
