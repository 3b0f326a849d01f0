"""Parts that a parameter names, such as losses. A new one is a new file, and nothing else."""

from __future__ import annotations

import importlib
import pkgutil


def import_every_module(package: str) -> None:
    """Import each file of `package`, whose classes register themselves."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
