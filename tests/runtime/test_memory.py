"""Requests beyond the process's own limit of memory."""

import pytest

from children import linux_only, output_of

pytestmark = [linux_only, pytest.mark.heavy]

REFUSALS = """
    import resource, sys, warnings, numpy as np, steadfit
    warnings.filterwarnings("ignore", "y has 30,000 unique classes")
    from steadfit.datasets import votes_to_distribution
    X, D = steadfit.datasets.make_label_distributions(30_000, 8, 3, random_state=0)
    ids = np.arange(30_000)
    requests = {
        "n_landmarks": lambda: steadfit.LDL4C(kernel="rbf", n_landmarks=20_000).fit(X, D),
        "max_neighbors": lambda: steadfit.RGDR(max_neighbors=14_999).fit(X[:15_000]),
        "votes": lambda: votes_to_distribution(ids, ids),
        "labels": lambda: steadfit.LDL4C().fit(X, ids),
    }
    kind, field = {"v": (resource.RLIMIT_AS, 0), "d": (resource.RLIMIT_DATA, 5)}[sys.argv[1]]
    in_use = int(open("/proc/self/statm").read().split()[field]) * resource.getpagesize()
    resource.setrlimit(kind, (in_use + 2**30, resource.RLIM_INFINITY))
    for name, request in requests.items():
        try:
            request()
        except ValueError as error:
            print(name, "refused" if "GiB" in str(error) or "ids" in str(error) else error)
    print(steadfit.LDL4C().fit(X, D).converged_)
"""


@pytest.mark.parametrize("ulimit", ["v", "d"])
def test_a_request_beyond_ulimit_is_refused_with_its_size(ulimit):
    refused = [f"{name} refused" for name in ("n_landmarks", "max_neighbors", "votes", "labels")]
    assert output_of(REFUSALS, ulimit).splitlines() == [*refused, "True"]
