"""What `verbose` shows."""

from __future__ import annotations

import sys
import time
from typing import Any

from steadfit._runtime.threads import raise_if_abandoned

_SECONDS_BETWEEN_LINES = 1.0


class Progress:
    """Counts the steps of a job, as a context manager.

    `verbose=0` shows nothing. 1 shows a tqdm bar, or without tqdm a line about once a second.
    2 prints a line for every step.
    """

    def __init__(self, name: str, verbose: int, unit: str, total: int | None = None) -> None:
        self._name, self._verbose, self._unit, self._total = name, verbose, unit, total
        self._steps = 0
        self._began = self._next_line = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Progress:
        if self._verbose == 1:
            self._bar = _open_bar(self._name, self._unit, self._total)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1, **figures: float) -> None:
        """Count finished steps, and show the latest figures, as in ``advance(T=3.2)``."""
        raise_if_abandoned()
        if not self._verbose:
            return
        self._steps += steps
        note = ", ".join(f"{name} = {value:.8g}" for name, value in figures.items())
        now = time.monotonic()
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(steps)
        elif self._verbose > 1 or now >= self._next_line:
            self._next_line = now + _SECONDS_BETWEEN_LINES
            count = f"{self._steps}/{self._total}" if self._total else self._steps
            elapsed = now - self._began
            print(f"[{self._name}] {self._unit} {count}: {note} ({elapsed:.1f} s)", flush=True)


def _open_bar(name: str, unit: str, total: int | None) -> Any:
    try:
        from tqdm.auto import tqdm
    except ImportError:
        return None
    return tqdm(desc=name, total=total, unit=f" {unit}", file=sys.stdout)


SILENT = Progress("", 0, "")
