"""What `verbose` shows."""

import pytest
from sklearn.base import clone

from models import EVERY_ESTIMATOR, fit, training_data
from steadfit import LDL4CCV
from steadfit._runtime.progress import Progress

X, D = training_data()


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_every_estimator_is_silent_unless_asked_and_then_draws_a_bar(name, capsys):
    estimator = clone(EVERY_ESTIMATOR[name])
    fit(estimator, X, D)
    assert capsys.readouterr() == ("", "")
    fit(estimator.set_params(verbose=1), X, D)
    assert f"\r{type(estimator).__name__}: " in capsys.readouterr().out


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_bar_of_a_search_ends_full(n_jobs, capsys):
    LDL4CCV(verbose=1, n_jobs=n_jobs, kernels=["linear"]).fit(X, D)
    assert "100%" in capsys.readouterr().out.split("\r")[-1]


def test_the_second_level_prints_a_line_a_step(capsys, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0.0)
    with Progress("Model", 2, "fold", total=3) as progress:
        for _ in range(3):
            progress.advance(loss=0.5)
    lines = [f"[Model] fold {step}/3: loss = 0.5 (0.0 s)" for step in (1, 2, 3)]
    assert capsys.readouterr().out.splitlines() == lines


def test_a_bar_ends_its_line_and_a_job_of_unknown_length_counts_alone(capsys):
    with Progress("Model", 1, "step") as progress:
        progress.advance()
    assert capsys.readouterr().out.endswith("\n")
    progress = Progress("Model", 2, "step")
    progress.advance(loss=2)
    assert capsys.readouterr().out.startswith("[Model] step 1: loss = 2 (")
