"""The benchmarks' runner: resuming, time limits, and the peers written for it."""

import sys
import time
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from bench.papers import ldl4c, outliers, rgdr, svm
from bench.papers.selection import search
from bench.papers.sparse_selectors import cspca, gsr
from bench.runner.cells import Cell, run_cell
from bench.runner.study import Study, main
from bench.runner.tables import entry, paired_test

needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="time limits need fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cell.json"


def tagged(tag, index):
    return {"tag": tag}


def test_an_interrupted_cell_resumes_at_its_next_step(path):
    def interrupted(index):
        if index == 2:
            raise KeyboardInterrupt
        return {"tag": "a"}

    with pytest.raises(KeyboardInterrupt):
        run_cell(path, interrupted, 4)
    assert entry(Cell.load(path), ".5") == ".5 (2/4, unfinished)"
    assert run_cell(path, partial(tagged, "b"), 4).values("tag") == list("aabb")
    assert run_cell(path, partial(tagged, "c"), 5).values("tag") == list("aabbc")
    assert run_cell(path, partial(tagged, "d"), 2, settings={"n": 1}).values("tag") == list("dd")


@needs_fork
def test_a_cell_out_of_time_says_so_and_goes_on_under_a_higher_limit(path):
    def endless_third(index):
        while index == 2:
            pass
        return {"tag": "a"}

    cell = run_cell(path, endless_third, 3, limit=0.5)
    assert entry(cell, ".5") == ".5 (2/3, out of time at 0.5 s)"
    assert run_cell(path, partial(tagged, "b"), 3, limit=0.5).status == "out of time"
    assert run_cell(path, partial(tagged, "b"), 3, limit=5).values("tag") == list("aab")


@needs_fork
def test_the_limit_counts_cpu_time_only(path):
    assert run_cell(path, lambda index: time.sleep(0.7) or {}, 1, limit=0.5).status == "done"


@pytest.mark.parametrize("limit", [None, pytest.param(5, marks=needs_fork)])
def test_a_failure_is_recorded_and_tried_again(path, limit):
    cell = run_cell(path, lambda index: 1 / index, 1, limit)
    assert entry(cell, "") == "failed"
    assert cell.error.startswith("ZeroDivisionError")
    assert run_cell(path, partial(tagged, "a"), 1, limit).status == "done"


@pytest.mark.parametrize("n", [20, 200])
@pytest.mark.parametrize(
    "fit",
    [
        partial(gsr, weight=1),
        partial(gsr, weight=10, r=0.5, p=0.5),
        lambda X, y: cspca(X, alpha=1, beta=1),
        lambda X, y: cspca(X, alpha=10, beta=50),
    ],
)
def test_objectives_fall(fit, n):
    _, history = fit(*make_classification(n, 30, random_state=0))
    assert np.all(np.diff(history) <= 1e-9 * history[0])
    assert history[-1] < history[0]


def test_gsr_finds_the_informative_features():
    X = np.random.default_rng(0).normal(size=(300, 12))
    W, _ = gsr(X, X[:, 3] + X[:, 7] > 0, weight=10)
    assert set(np.argsort(-np.linalg.norm(W, axis=1))[:2]) == {3, 7}


@pytest.mark.parametrize("how", ["full", "axes"])
def test_search(how):
    grid = {"a": [1, 2, 3], "b": [4, 5, 6]}
    assert search(lambda params: params["b"] - params["a"], grid, how) == {"a": 3, "b": 4}


def test_paired_test():
    low, high = [0.1, 0.2, 0.3, 0.4], [0.2, 0.31, 0.39, 0.5]
    assert [paired_test(high, low), paired_test(low, high)] == [" •", " ◦"]
    assert paired_test(low, low) == paired_test(low, low[::-1]) == ""


def test_ldl_selection_and_scaling_see_no_test_row():
    X = np.arange(50.0)[:, None]
    D = np.tile([0.75, 0.25], (50, 1))
    sizes = []

    def predict(X, D, X_test, label):
        assert X.mean() == pytest.approx(0)
        sizes.append(len(X) + len(X_test))
        return np.full(len(X_test), label), np.full((len(X_test), 2), 0.5)

    record = ldl4c.run_fold(ldl4c.Method(predict, {"label": [1, 0]}), "full", X, D, 0)
    assert sizes == [45, 45, 50]
    assert (record["zero_one"], record["error_probability"]) == (0, 0.25)
    assert record["kl"] == pytest.approx(0.75 * np.log(1.5) + 0.25 * np.log(0.5))


def test_the_precomputed_svm_is_the_ordinary_one():
    X, y = make_classification(200, 10, random_state=0)
    X -= X[:100].mean(axis=0)
    expected = [SVC(C=C).fit(X[:100], y[:100]).score(X[100:], y[100:]) for C in svm.C_GRID]
    assert svm.accuracy_by_c(X, y, np.split(np.arange(200), 2), linear=False) == expected


def test_a_fold_of_the_rgdr_protocol():
    X, y = make_classification(100, 10, class_sep=3, random_state=0)
    shares = rgdr.run_fold(rgdr.METHODS["PCA"], 1, X, y, 0)["shares"]
    assert [share["d"] for share in shares] == [2, 4, 6, 8]
    assert shares[-1]["auc"] > 0.9


@pytest.mark.parametrize("kind", outliers.KINDS)
def test_outliers_replace_the_stated_share_of_rows(kind):
    clean, _, _ = outliers.make_data(kind, 0, seed=0)
    X, _, bad = outliers.make_data(kind, 30, seed=0)
    assert bad.mean() == 0.3
    np.testing.assert_array_equal((clean != X).any(axis=1), bad)


def test_a_study_measures_each_seed_once_and_fails_aloud(tmp_path, capsys, monkeypatch):
    seeds = []

    def measure(divisor, problem, run):
        seeds.append(run.seed)
        return {"figure": run.seed / divisor}

    def run(n_seeds, methods):
        arguments = ["bench", "--results", str(tmp_path), "--seeds", str(n_seeds)]
        monkeypatch.setattr(sys, "argv", arguments)
        main("name", "", [Study("study", ["set"], methods, measure, {"figure": "Title"}, False)])

    run(2, {"half": 2})
    run(4, {"half": 2})
    assert seeds == [0, 1, 2, 3]
    assert "| set | 0.750 |" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        run(1, {"broken": 0})
