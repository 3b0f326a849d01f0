"""Late imports of the packages in steadfit's extras."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def require(package: str, purpose: str, extra: str = "data") -> Any:
    """Import `package`, or say what needs it and how to install it."""
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {package}. Install it, or steadfit's extra, steadfit[{extra}]."
        ) from error
