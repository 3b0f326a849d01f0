import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from steadfit._backend.native import NativeBackend

shapes = st.tuples(st.integers(1, 70), st.integers(1, 40), st.integers(1, 20))


def draw(n, p, m):
    rng = np.random.default_rng([n, p, m])
    return (rng.normal(size=shape) for shape in [(n, p), (m, p), p, m])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
@given(shapes)
def test_affine(kernels, dtype, tolerance, shape):
    X, W, centre, bias = draw(*shape)
    X = X.astype(dtype)
    projected = kernels.affine(X, W, centre, None, False)
    shares = kernels.affine(X, W, None, bias, True)
    assert projected.dtype == shares.dtype == dtype
    assert_allclose(projected, (X - centre) @ W.T, atol=tolerance)
    assert_allclose(shares, softmax(X @ W.T + bias, axis=1), atol=tolerance)


@given(shapes)
def test_affine_on_csr(kernels, shape):
    X, W, _, bias = draw(*shape)
    X[X < 0.5] = 0
    found = kernels.affine(sp.csr_matrix(X), W, None, bias, True)
    assert_allclose(found, softmax(X @ W.T + bias, axis=1), atol=1e-12)


def test_softmax_is_accurate_over_its_whole_range(kernels):
    X = np.linspace(-800, 800, 4001)[:, None]
    found = kernels.affine(X, np.array([[1.0], [0.0]]), None, None, True)
    assert_allclose(found, softmax(X * [1, 0], axis=1), rtol=1e-13, atol=1e-300)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@given(shapes, st.integers(0, 10_000))
def test_affine_reports_a_bad_entry_even_under_a_zero_weight(kernels, bad, shape, position):
    X, W, _, _ = draw(*shape)
    X.flat[position % X.size] = bad
    assert kernels.affine(X, 0 * W, None, None, False) is None


@given(shapes)
def test_a_row_does_not_depend_on_its_batch(native, shape):
    X, W, centre, bias = draw(*shape)
    alone = [native.affine(row[None], W, centre, bias, True)[0] for row in X]
    assert_array_equal(alone, native.affine(X, W, centre, bias, True))


def test_affine_does_not_depend_on_threads(native):
    X, W, centre, bias = draw(60_003, 40, 7)
    for rows, shift in [(X, centre), (sp.csr_matrix(X * (X > 1)), None)]:
        one, three = (
            NativeBackend(native.isa, t).affine(rows, W, shift, bias, True) for t in (1, 3)
        )
        assert_array_equal(one, three)


@given(shapes, st.sampled_from(["indices", "indptr"]), st.integers(0, 10_000), st.integers(-2, 45))
def test_a_csr_matrix_is_canonical_exactly_when_scipy_says_so(kernels, shape, part, where, value):
    X = sp.csr_matrix(next(draw(*shape)) > -0.5, dtype=float)
    assert kernels.is_canonical_csr(X)
    indices = getattr(X, part)
    if len(indices):
        indices[where % len(indices)] = value
    try:
        rebuilt = sp.csr_matrix((X.data, X.indices, X.indptr), X.shape, copy=True)
        rebuilt.check_format(full_check=True)
        expected = rebuilt.nnz == len(X.data) and rebuilt.has_canonical_format
    except ValueError:
        expected = False
    assert kernels.is_canonical_csr(X) == expected
