"""Ctrl-C, exit and fork."""

import signal
import subprocess

import pytest

from children import command, linux_only, output_of, posix_only

pytestmark = pytest.mark.heavy

# The kernel that the script announces would take minutes.
ENDLESS_SEARCH = """
    import signal, sys, numpy as np
    from steadfit._backend import get_backend
    from steadfit._runtime.threads import map_in_threads
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X = np.random.default_rng(0).normal(size=(1_000_000, 12))
    def search(_):
        return get_backend("native").nearest_neighbors(X, 10)
    print("started", flush=True)
    try:
        list(map_in_threads(search, range(2), int(sys.argv[1])))
    except KeyboardInterrupt:
        print("interrupted")
"""
ENDLESS_FIT = """
    import signal, sys, threading, steadfit
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X, D = steadfit.datasets.make_label_distributions(60_000, 200, 8, random_state=0)
    model = steadfit.LDL4CCV(n_jobs=2, backend=sys.argv[1], tol=0, max_iter=10**6)
    print("started", flush=True)
    try:
        model.fit(X, D)
    except KeyboardInterrupt:
        if not hasattr(model, "classes_") and threading.active_count() == 1:
            print("interrupted")
"""


def interrupt(script, argument, after):
    with subprocess.Popen(command(script, argument), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "started\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(after)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "interrupted\n"
            assert process.returncode == 0
        finally:
            process.kill()


@posix_only
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_long_kernel_in_any_thread(threads):
    interrupt(ENDLESS_SEARCH, threads, after=0.5)


@posix_only
def test_ctrl_c_ends_a_parallel_search_and_its_threads(backend):
    interrupt(ENDLESS_FIT, backend, after=2)


# Ends a script slowly, so that a daemon thread asks for the GIL while the interpreter ends.
SLOW_EXIT = """
        import sys, time
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        sys.slow_exit = SlowExit()  # a global would live on with the thread's frame
        print("done")
"""


@pytest.mark.parametrize(
    "model",
    [
        "LDL4C(tol=0)",
        "RGDR()",
        "LDL4CCV(n_jobs=2)",
        "RGDRDetector(backend='numpy')",
        "LDL4C(kernel='laplacian', backend='numpy')",
    ],
)
def test_exit_while_a_daemon_thread_fits(model):
    script = f"""
        import threading, time, warnings, steadfit
        warnings.simplefilter("ignore")
        X, D = steadfit.datasets.make_label_distributions(30_000, 60, 8, random_state=0)
        def fit_for_ever():
            while True:
                steadfit.{model}.fit(X, D)
        threading.Thread(target=fit_for_ever, daemon=True).start()
        time.sleep(0.7)
    """
    assert output_of(script + SLOW_EXIT) == "done"


def test_exit_while_a_daemon_thread_makes_the_first_native_call():
    script = """
        import atexit, functools, operator, threading
        exiting, busy = threading.Event(), threading.Event()
        atexit.register(lambda: (exiting.set(), busy.wait()))
        import numpy as np
        from steadfit._backend import get_backend
        kernel = get_backend("native").core.label_statistics
        calls = [functools.partial(sum, range(10**7)), functools.partial(kernel, np.eye(2), 1)]
        def call_when_exiting():
            exiting.wait()
            busy.set()
            # No bytecode runs between the calls, so the main thread gets the GIL inside the kernel.
            list(map(operator.methodcaller("__call__"), calls))
        threading.Thread(target=call_when_exiting, daemon=True).start()
    """
    assert output_of(script + SLOW_EXIT) == "done"


@linux_only
def test_a_fit_in_a_child_forked_after_other_code_used_openmp():
    script = """
        import ctypes, os, signal, warnings, steadfit
        from threadpoolctl import threadpool_info
        warnings.filterwarnings("ignore", ".*fork")
        X, D = steadfit.datasets.make_label_distributions(20_000, 60, 8, random_state=0)
        do_nothing = ctypes.CDLL(None).getpid
        for pool in threadpool_info():
            if pool["prefix"] == "libgomp":
                ctypes.CDLL(pool["filepath"]).GOMP_parallel(do_nothing, None, 2, 0)
        model = steadfit.LDL4C(n_threads=2, tol=1e-2)
        if os.fork() == 0:
            signal.alarm(120)
            print(model.fit(X, D).coef_.sum(axis=1), flush=True)
            os._exit(0)
        os.wait()
        print(model.fit(X, D).coef_.sum(axis=1))
    """
    lines = output_of(script).split("]")
    assert lines[0] == lines[1].strip()
