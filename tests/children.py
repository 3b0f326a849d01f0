"""Scripts run in a process of their own, for tests of what a fit does to its host."""

import os
import subprocess
import sys
import textwrap

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


def command(script, *arguments):
    return [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]


def output_of(script, *arguments, **environment):
    """What the script prints. It must end well and silently. A variable set to None is removed."""
    variables = {k: v for k, v in (os.environ | environment).items() if v is not None}
    ended = subprocess.run(
        command(script, *arguments), capture_output=True, text=True, env=variables, timeout=300
    )
    assert ended.returncode == 0 and not ended.stderr, ended.stderr
    return ended.stdout.strip()
