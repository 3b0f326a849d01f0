"""Checks of X."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from narwhals.dependencies import get_pandas, is_polars_lazyframe
from sklearn.utils import check_array

from steadfit._input import frames
from steadfit._input.values import require_finite
from steadfit._typing import Array

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
CSR_TYPES = (sp.csr_matrix, sp.csr_array)


def check_features(X: Any, estimator: Any = None, min_rows: int = 1) -> Any:
    """Return a float32 or float64 array, or a canonical float64 CSR matrix. NaN is not checked."""
    if frames.is_frame(X):
        X = frames.to_features(X)
    elif np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "OUV":
        X = _cells_to_numbers(X)
    elif is_polars_lazyframe(X):
        raise TypeError("X is a LazyFrame. Pass X.collect().")
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS
    if is_matrix and X.size and len(X) >= min_rows:  # the checks cost more than predicting a row
        return X
    X = check_array(
        X,
        accept_sparse="csr",
        dtype=FLOATS,
        ensure_all_finite=False,
        ensure_min_samples=min_rows,
        estimator=estimator,
        input_name="X",
    )
    return _canonical_csr(X) if sp.issparse(X) else X


def _cells_to_numbers(X: Array) -> Array:
    """An array of objects or text, such as the values of a frame with mixed columns."""
    if X.dtype.names:
        raise TypeError("X is a structured array. Pass pandas.DataFrame(X), which keeps its names.")
    if X.ndim != 2:
        return X  # scikit-learn explains the shape
    if X.dtype == object and (pandas := get_pandas()):
        X = np.where(pandas.isna(X), np.nan, X)
    try:
        return X.astype(np.float64)
    except (TypeError, ValueError) as error:
        row, column = next(at for at, cell in np.ndenumerate(X) if not frames.is_number(cell))
        raise type(error)(
            f"X must hold real numbers, but row {row} of column {column} does not ({error}). "
            "Drop or encode that column, or mark its missing cells with NaN."
        ) from error


def _canonical_csr(X: Any) -> Any:
    # The kernels trust these indices, and SciPy does not check them when it builds a matrix.
    starts, columns = X.indptr, X.indices
    if (
        X.shape[1] >= 2**31
        or starts[0] != 0
        or starts[-1] > min(len(columns), len(X.data))
        or (np.diff(starts) < 0).any()
        or (len(columns) and not 0 <= columns.min() <= columns.max() < X.shape[1])
    ):
        raise ValueError(
            "X is not a valid CSR matrix with fewer than 2**31 columns: check its indices."
        )
    X = sp.csr_matrix(X, dtype=np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def with_float64_entries(X: Any) -> Any:
    """`X.astype` for CSR, without its copy and checks of the indices."""
    if X.dtype == np.float64:
        return X
    converted = copy.copy(X)
    converted.data = X.data.astype(np.float64)
    return converted


def finite_result(result: Array | None, X: Any, first_row: int = 0) -> Array:
    """Return what `Backend.affine` gave, or raise with the reason why it gave nothing."""
    if result is None:
        require_finite(X, "X", first_row)
        raise ValueError(f"X holds values too large for {X.dtype}. Rescale or drop those rows.")
    return result
