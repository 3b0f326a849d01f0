"""Symmetric matrices, stored as their lower triangles."""

from __future__ import annotations

import math

import numpy as np

from steadfit._typing import Array


def pack(matrices: Array) -> Array:
    """The lower triangles of symmetric matrices, row by row."""
    rows, columns = np.tril_indices(matrices.shape[-1])
    return matrices[..., rows, columns]


def unpack(packed: Array) -> Array:
    order = np.arange(math.isqrt(2 * packed.shape[-1]))
    larger, smaller = np.maximum.outer(order, order), np.minimum.outer(order, order)
    return packed[..., larger * (larger + 1) // 2 + smaller]


def packed_outer(vectors: Array) -> Array:
    """Each row's product with itself, packed."""
    rows, columns = np.tril_indices(vectors.shape[1])
    return vectors[:, rows] * vectors[:, columns]
