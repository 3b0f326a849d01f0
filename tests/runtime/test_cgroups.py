"""Limits as Slurm, systemd and containers lay them out."""

import pytest

from steadfit._runtime.cgroups import memory_limits

LAYOUTS = {
    "systemd": (
        "0::/user.slice/run.scope",
        {"user.slice/memory.max": "max", "user.slice/run.scope/memory.max": 500},
    ),
    "slurm, on the job above the task": (
        "0::/slurm/job_7/step_0/task_0",
        {"slurm/job_7/memory.max": 500, "slurm/job_8/memory.max": 1, "slurm/memory.max": 900},
    ),
    "version 1": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7",
        {"memory/slurm/job_7/memory.limit_in_bytes": 500, "memory/other/memory.limit_in_bytes": 1},
    ),
    "a container": ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 500}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_limit_over_this_process_counts(layout, tmp_path):
    memberships, files = LAYOUTS[layout]
    for name, text in (files | {"cgroup": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min(memory_limits(tmp_path / "cgroup", tmp_path)) == 500


def test_a_system_without_cgroups_has_no_limit(tmp_path):
    assert not list(memory_limits(tmp_path / "cgroup", tmp_path))
