"""Finds the extension modules and picks an instruction set."""

from __future__ import annotations

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from steadfit._backend._core import Core

KNOWN_ISAS = ("portable", "avx2", "avx512")  # the slowest first


def load(isa: str) -> Core:
    """Import one build. The CPU must support it: the wrong one is an illegal instruction."""
    return cast("Core", importlib.import_module(f"{__package__}._core_{isa}"))


def _is_built(isa: str) -> bool:
    return importlib.util.find_spec(f"{__package__}._core_{isa}") is not None


def _find_usable() -> tuple[tuple[str, ...], str]:
    built = list(filter(_is_built, KNOWN_ISAS))
    if not built:
        return (), "it was installed without its C++ extension. Reinstall it with a C++ compiler."
    try:
        usable = tuple(filter(importlib.import_module(f"{__package__}._cpu").supports, built))
        if usable:
            load(usable[-1])
    except ImportError as error:
        return (), f"its C++ extension does not load ({error})."
    return usable, "" if usable else "it was built for another CPU. Reinstall it on this one."


def choose(requested: str, usable: tuple[str, ...]) -> str | None:
    """Return the requested instruction set, else the best usable one, else None."""
    if not requested:
        return usable[-1] if usable else None
    if requested in usable:
        return requested
    if requested not in KNOWN_ISAS:
        cause = f"is not one of {', '.join(KNOWN_ISAS)}"
    elif usable and _is_built(requested):
        cause = "needs instructions that this CPU lacks"
    else:
        cause = "is not part of this installation"
    raise RuntimeError(
        f"STEADFIT_ISA={requested} {cause}. Unset it, or use one of: {', '.join(usable) or 'none'}."
    )


USABLE_ISAS, WHY_MISSING = _find_usable()
ISA = choose(os.environ.get("STEADFIT_ISA", "").strip().lower(), USABLE_ISAS)
