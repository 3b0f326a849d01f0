import os
import pickle
import subprocess
import sys
import warnings

import pytest

from steadfit import LDL4C, _backend, show_versions
from steadfit._backend import Backend, loader
from steadfit._backend.native import NativeBackend

X, D = [[-1.0], [1.0]], [[0.7, 0.3], [0.2, 0.8]]


@pytest.fixture
def without_extension(monkeypatch):
    caches = (_backend.get_backend, _backend._warn_of_fallback)
    monkeypatch.setattr(loader, "ISA", None)
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


def test_the_expected_build_is_under_test():
    """So that a wheel which lost its extension cannot pass on the numpy kernels."""
    expected = os.environ.get("STEADFIT_TEST_BACKEND")
    if expected is None:
        pytest.skip("STEADFIT_TEST_BACKEND is not set")
    assert LDL4C().fit(X, D).backend_ == expected


def test_every_kernel_has_a_native_twin():
    names = [name for name in dir(Backend) if not name.startswith("_")]
    assert [name for name in names if getattr(NativeBackend, name) is getattr(Backend, name)] == []


def test_the_widest_usable_instruction_set_is_chosen():
    for count, isa in enumerate(loader.KNOWN_ISAS, start=1):
        assert loader.choose("", loader.KNOWN_ISAS[:count]) == isa
    assert loader.choose("", ()) is None
    assert loader.choose("portable", loader.KNOWN_ISAS) == "portable"


def test_an_impossible_instruction_set_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(loader, "_is_built", lambda isa: True)
    with pytest.raises(RuntimeError, match="avx512 needs instructions that this CPU lacks"):
        loader.choose("avx512", ("portable", "avx2"))
    with pytest.raises(RuntimeError, match="neon is not one of"):
        loader.choose("neon", ("portable",))
    with pytest.raises(RuntimeError, match="avx2 is not part of this installation"):
        loader.choose("avx2", ())


@pytest.mark.skipif(len(loader.USABLE_ISAS) < 2, reason="needs a wheel, and a CPU with a choice")
def test_the_environment_overrides_the_instruction_set():
    command = [sys.executable, "-c", "import steadfit; steadfit.show_versions()"]
    narrowest = loader.USABLE_ISAS[0]
    output = subprocess.check_output(command, env=os.environ | {"STEADFIT_ISA": narrowest})
    assert f"native, {narrowest} instruction set" in output.decode()


def test_native_kernels_pickle_to_the_local_instruction_set(native):
    assert pickle.loads(pickle.dumps(native)).isa == loader.ISA


def test_auto_falls_back_with_one_warning(without_extension, capsys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        models = [LDL4C(n_threads=threads).fit(X, D) for threads in (1, 2)]
    assert [model.backend_ for model in models] == ["numpy", "numpy"]
    assert ["slower numpy kernels" in str(w.message) for w in caught] == [True]
    show_versions()
    assert "backend: numpy" in capsys.readouterr().out


def test_native_raises_without_the_extension(without_extension):
    with pytest.raises(ImportError, match="backend='native' is not available"):
        LDL4C(backend="native").fit(X, D)


@pytest.mark.parametrize(
    ("built", "cause"), [((), "without its C++ extension"), (("avx1024",), "for another CPU")]
)
def test_an_unusable_extension_is_explained(monkeypatch, native, built, cause):
    monkeypatch.setattr(loader, "KNOWN_ISAS", built)
    monkeypatch.setattr(loader, "_is_built", lambda isa: True)
    usable, why = loader._find_usable()
    assert usable == () and cause in why
