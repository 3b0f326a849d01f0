"""The stopping rule that every solver shares."""

import numpy as np
import pytest

from steadfit._optim import Descent, Stopping


def after(*objectives, rounding=0.0):
    descent = Descent(10.0, Stopping(max_iter=3, tol=1e-3), rounding)
    return descent, [descent.accepts(objective) for objective in objectives]


def test_a_small_gain_is_convergence_and_a_large_one_is_not():
    assert after(5.0, 4.999)[0].converged
    assert after(5.0, 4.0)[0].goes_on
    assert after()[0].goes_on


@pytest.mark.parametrize("objective", [6.0, np.inf, np.nan])
def test_a_rejected_step_is_not_convergence(objective):
    descent, kept = after(5.0, objective)
    assert kept == [True, False]
    assert descent.history == [10.0, 5.0, 5.0]
    assert (descent.converged, descent.has_failed, descent.goes_on) == (False, True, False)


def test_a_rise_within_rounding_is_convergence():
    assert after(1e-20, 3e-20, rounding=1e-15)[0].converged
    assert after(1e-20, 3e-20)[0].has_failed


def test_iterations_run_out():
    descent, _ = after(8.0, 6.0, 4.0)
    assert (descent.converged, descent.has_failed, descent.goes_on) == (False, False, False)
