import contextlib
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from steadfit._backend import Backend, loader
from steadfit._backend.native import NativeBackend
from steadfit._optim import Descent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

BACKENDS = ["numpy", "native"] if loader.ISA else ["numpy"]
DATA = Path(os.environ.get("STEADFIT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("public data sets not found; set STEADFIT_TEST_DATA")
    return DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and "data_dir" in item.fixturenames and DATA.is_dir():
        report.outcome = "failed"
        report.longrepr = f"skipped although the data are present: {report.longrepr}"
    return report


@pytest.fixture
def no_cluster():
    """Dask would otherwise turn to a client that another module's test has closed."""
    dask = sys.modules.get("dask")
    with dask.config.set(scheduler="synchronous") if dask else contextlib.nullcontext():
        yield


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(params=loader.USABLE_ISAS, scope="session")
def native(request):
    """The C++ kernels, in each instruction set that this machine can run."""
    return NativeBackend(request.param)


@pytest.fixture(
    params=[pytest.param("numpy", marks=pytest.mark.numpy_only), *loader.USABLE_ISAS],
    scope="session",
)
def kernels(request):
    """Every implementation of the kernels."""
    return Backend() if request.param == "numpy" else NativeBackend(request.param)


@pytest.fixture
def objectives(monkeypatch):
    """For each descent, its objective at the start and at every step that it tried.

    `objective_history_` has only the steps that were kept, so it cannot show a rise.
    """
    tried, accepts = {}, Descent.accepts

    def record(descent, objective):
        tried.setdefault(descent, descent.history[:1]).append(objective)
        return accepts(descent, objective)

    monkeypatch.setattr(Descent, "accepts", record)
    return tried.values()
