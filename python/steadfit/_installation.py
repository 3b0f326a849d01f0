"""What is installed and in use, for bug reports."""

from __future__ import annotations

import platform
from importlib import metadata

from threadpoolctl import threadpool_info

from steadfit._backend import get_backend, loader
from steadfit._version import __version__

_PACKAGES = ("numpy", "scipy", "scikit-learn", "joblib", "narwhals", "threadpoolctl", "tqdm")
_OPTIONAL = (
    "pandas",
    "polars",
    "pyarrow",
    "h5py",
    "pooch",
    "matplotlib",
    "dask",
    "distributed",
    "jinja2",
)


def describe_backend() -> str:
    if loader.ISA is None:
        return f"numpy, because {loader.WHY_MISSING}"
    has_openmp, count = loader.load(loader.ISA).openmp, get_backend().thread_count()
    threads = f"OpenMP with {count} thread(s)" if has_openmp else "no OpenMP"
    return f"native, {loader.ISA} instruction set, {threads}"


def show_versions() -> None:
    """Print the versions of steadfit and its dependencies, and the backend in use."""
    facts = {"steadfit": __version__, "backend": describe_backend()}
    if loader.ISA is not None:
        facts["instruction sets"] = ", ".join(loader.USABLE_ISAS)
        facts["compiler"] = loader.load(loader.ISA).compiler
    facts["python"] = platform.python_version()
    facts["platform"] = platform.platform()
    for package in _PACKAGES + _OPTIONAL:
        try:
            facts[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            facts[package] = "not installed"
    pools = (f"{pool['internal_api']} ({pool['num_threads']})" for pool in threadpool_info())
    facts["thread pools"] = ", ".join(pools)
    for name, value in facts.items():
        print(f"{name:>16}: {value}")
