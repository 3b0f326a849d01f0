"""What `verbose` shows."""

from __future__ import annotations

import sys
import time
from typing import Any

from steadfit._runtime.threads import raise_if_abandoned


class Progress:
    """Counts the steps of a job, as a context manager.

    `verbose=0` shows nothing, 1 shows a bar, and 2 prints a line for every step.
    """

    def __init__(self, name: str, verbose: int, unit: str, total: int | None = None) -> None:
        self._name, self._verbose, self._unit, self._total = name, verbose, unit, total
        self._steps = 0
        self._began = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Progress:
        if self._verbose == 1:
            from tqdm.auto import tqdm  # slow to import, and seldom wanted

            unit = f" {self._unit}"
            self._bar = tqdm(desc=self._name, total=self._total, unit=unit, file=sys.stdout)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1, **figures: float) -> None:
        """Count finished steps, and show the latest figures, as in ``advance(objective=3.2)``."""
        raise_if_abandoned()
        if not self._verbose:
            return
        self._steps += steps
        note = ", ".join(f"{name} = {value:.8g}" for name, value in figures.items())
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(steps)
        else:
            count = f"{self._steps}/{self._total}" if self._total else self._steps
            elapsed = time.monotonic() - self._began
            print(f"[{self._name}] {self._unit} {count}: {note} ({elapsed:.1f} s)", flush=True)


SILENT = Progress("", 0, "")
