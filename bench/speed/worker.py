"""A process with a fixed number of threads, which times contenders on request."""

import contextlib
import ctypes
import gc
import json
import os
import re
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from . import cells_cases, crowd_cases, ldl_cases, problems, rgdr_cases
from .case import Inputs, Work

CASES = {
    case.name: case
    for area in (ldl_cases, crowd_cases, rgdr_cases, cells_cases)
    for case in area.CASES
}


def resident_bytes(field: str) -> float:
    """Linux's VmRSS, or its peak VmHWM; NaN elsewhere."""
    with contextlib.suppress(OSError):
        return 1024 * int(
            re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]
        )
    return float("nan")


def reset_peak() -> float:
    """Return the memory in use, after giving back what is free."""
    gc.collect()
    with contextlib.suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return resident_bytes("VmRSS")


def first_run(work: Work) -> dict[str, Any]:
    before, start = reset_peak(), time.perf_counter()
    result = work.run()
    seconds = time.perf_counter() - start
    memory = resident_bytes("VmHWM") - before
    units, quality = work.units(result), work.quality(result)
    return {"first": seconds, "memory": memory, "units": units, "quality": quality}


def timed_runs(work: Work, at_least: float) -> float:
    count, start = 0, time.perf_counter()
    while True:
        work.run()
        count += 1
        if (elapsed := time.perf_counter() - start) >= at_least:
            return elapsed / count


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # peers print
    warnings.simplefilter("ignore")
    prepared: dict[str, Work] = {}
    for line in sys.stdin:
        match json.loads(line):
            case ["prepare", case, name, tiny, data]:
                inputs = Inputs(tiny, data and Path(data))
                prepared[name] = CASES[case].contenders[name].prepare(inputs)
                reply: Any = first_run(prepared[name])
            case ["time", name, at_least]:
                reply = timed_runs(prepared[name], at_least)
            case _:
                prepared.clear()
                problems.forget()
                reply = None
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
