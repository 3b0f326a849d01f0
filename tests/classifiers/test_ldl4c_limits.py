"""Each limit of size that docs/ldl4c.md states, under `ulimit -v`."""

import pytest

from children import linux_only, output_of

REQUESTS = """
    import resource, numpy as np, scipy.sparse as sp
    from steadfit import LDL4C, LDL4CCV
    rng = np.random.default_rng(0)
    X, y = rng.random((100_000, 4)), np.arange(100_000) % 2
    wide = np.broadcast_to(rng.random(1000), (100_000, 1000))
    def words(n_columns):
        rows = np.repeat(np.arange(2000), 50)
        columns = rng.integers(n_columns, size=len(rows))
        return sp.csr_matrix((np.ones(len(rows)), (rows, columns)), (2000, n_columns))
    requests = {
        "n_landmarks=20,000": (LDL4C(kernel="rbf", n_landmarks=20_000), X[:20_000], y[:20_000]),
        "100,000 rows with n_landmarks=700": (LDL4C(kernel="rbf"), X, y),
        "100,000 rows with n_landmarks=2,000": (LDL4CCV(), X, y),
        "copy of 100,000 rows": (LDL4C(), wide, y),
        "1,073,741,824 columns": (LDL4C(), words(2**30), y[:2000]),
        "100 labels on": (LDL4C(), words(100_000), np.arange(2000) % 100),
        "20 labels on": (LDL4CCV(kernels=["linear"]), words(100_000), np.arange(2000) % 20),
    }
    LDL4C(kernel="rbf").fit(X[:300], y[:300])  # BLAS reserves its buffers on first use
    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28, resource.RLIM_INFINITY))
    for size, (model, rows, labels) in requests.items():
        try:
            model.fit(rows, labels)
        except ValueError as error:
            print("refused" if size in str(error) and "GiB" in str(error) else error)
"""


@linux_only
@pytest.mark.heavy
def test_a_request_beyond_each_limit_is_refused_with_its_size():
    assert output_of(REQUESTS).splitlines() == ["refused"] * 7
