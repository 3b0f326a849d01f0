"""Thread counts, BLAS limits, and fits that overlap."""

import contextlib
import copy
import itertools
import os
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

from children import output_of
from models import EVERY_ESTIMATOR, fit, training_data
from steadfit import LDL4C, RGDR
from steadfit._backend import get_backend
from steadfit._runtime import blas
from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.threads import map_in_threads, raise_if_abandoned
from steadfit.datasets import make_label_distributions


def fit_both(backend, n_threads=2):
    """Large enough that the native kernels start their threads."""
    X, D = make_label_distributions(20_000 if backend == "native" else 1200, 60, 8, random_state=0)
    shared = {"backend": backend, "n_threads": n_threads, "tol": 1e-2}
    return LDL4C(**shared).fit(X, D).coef_[:2], RGDR(**shared).fit(X[:3000]).components_


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_do_not_depend_on_threads(backend):
    assert_array_equal(fit_both(backend, 1), fit_both(backend, 3))


def test_fits_from_several_python_threads(backend):
    expected, pools = fit_both(backend), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(fit_both, [backend] * 3):
            assert_array_equal(found, expected)
    assert threadpool_info() == pools


def test_blas_limits_come_back_when_the_first_fit_to_start_is_not_the_last_to_end():
    before = threadpool_limits(2, "blas")
    with threadpool_limits(2, "blas"):  # leaving it frees OpenBLAS's limit for other threads
        pass
    with before, ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for thread in (first, second):
            thread.submit(single_threaded_blas.__enter__).result()
        first.submit(single_threaded_blas.__exit__).result()
        assert second.submit(blas_threads).result() <= {1}
        second.submit(single_threaded_blas.__exit__).result()
        assert blas_threads() <= {2}
        with threadpool_limits(3, "blas"):  # while the threads that fitted are still alive
            assert blas_threads() <= {3}


def test_limiting_an_openmp_build_of_blas_leaves_the_kernels_their_threads(native, monkeypatch):
    if not native.core.openmp:
        pytest.skip("built without OpenMP")
    openmp = SimpleNamespace(threading_layer="openmp", num_threads=3)

    def set_num_threads(count):
        openmp.num_threads = count
        threadpool_limits(count, "openmp")

    openmp.set_num_threads = set_num_threads
    monkeypatch.setattr(blas, "_libraries", lambda: ([], [openmp]))
    with threadpool_limits(3, "openmp"):
        with single_threaded_blas:
            assert (native.core.available_threads(), native.thread_count()) == (1, 3)
        assert native.core.available_threads() == 3


def test_threadpoolctl_limits_the_kernels(native):
    if native.core.openmp:
        with threadpool_limits(2, "openmp"):
            assert get_backend().thread_count() == min(2, joblib.cpu_count())
    with threadpool_limits(1):
        assert get_backend().thread_count() == 1


def test_a_cpu_quota_limits_the_kernels_unless_threads_are_asked_for(native):
    if not native.core.openmp or os.cpu_count() < 2:
        pytest.skip("needs OpenMP and two CPUs")
    script = """
        from steadfit._backend import get_backend
        print(get_backend().thread_count(), get_backend("auto", 2).thread_count())
    """
    # joblib treats this variable as it does a container's quota.
    assert output_of(script, LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS=None) == "1 2"


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_a_read_during_a_refit_sees_one_model_or_the_other(name):
    """A refit lands after each line of the method in turn."""
    X, D = training_data()
    old, new = (
        fit(clone(EVERY_ESTIMATOR[name]), X, D),
        fit(clone(EVERY_ESTIMATOR[name]), 1 - X[::2], D[::2]),
    )
    methods = ["predict_proba", "transform", "score_samples", "decision_function"]
    rows = X[:5].copy()
    if name == "cleaner":  # which returns whole rows as they are
        rows[:, 0] = np.nan
    for method in filter(lambda method: hasattr(old, method), methods):
        allowed = [getattr(model, method)(rows) for model in (old, new)]
        assert not np.array_equal(*allowed)
        for step in itertools.count():
            reader = copy.copy(old)
            with refit_at_step(reader, new, step) as happened:
                found = getattr(reader, method)(rows)
            assert any(np.array_equal(found, one) for one in allowed), (method, step)
            if not happened:
                break


@contextlib.contextmanager
def refit_at_step(estimator, refitted, step):
    """Swap the model in after `step` lines of the estimator's own methods."""
    lines, happened = itertools.count(), []

    def trace(frame, event, _):
        if frame.f_locals.get("self") is not estimator:
            return None
        if event == "line" and next(lines) == step:
            estimator._model = refitted._model
            happened.append(True)
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        yield happened
    finally:
        sys.settrace(earlier)


def test_workers_keep_order_and_never_run_more_at_once_than_asked():
    running, most, pairs = set(), [], threading.Barrier(2, timeout=60)

    def square(number):
        running.add(number)
        most.append(len(running))
        pairs.wait()
        running.remove(number)
        return number**2

    assert list(map_in_threads(square, range(20), 2, ahead=5)) == [n**2 for n in range(20)]
    assert max(most) == 2


def test_workers_stop_when_another_fails():
    started, ended, threads = threading.Event(), [], threading.active_count()

    def work(number):
        if number == 0:
            started.wait(60)
            raise ZeroDivisionError
        started.set()
        with pytest.raises(CancelledError):
            while True:
                raise_if_abandoned()
        ended.append(number)

    with pytest.raises(ZeroDivisionError):
        list(map_in_threads(work, range(2), 2))
    assert (ended, threading.active_count()) == ([1], threads)


def test_threads_run_only_a_little_ahead_of_their_consumer():
    items = iter(range(1000))
    results = map_in_threads(abs, items, 2, ahead=3)
    assert next(results) == 0
    assert next(items) <= 2 + 3 + 1
    results.close()
