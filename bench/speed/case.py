"""What a benchmark case is. Peers' environments import this too, so it needs no steadfit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

US = "steadfit"


class Inputs(NamedTuple):
    tiny: bool
    data: Path | None

    def rows(self, full: int) -> int:
        return min(full, 300) if self.tiny else full


class Work(NamedTuple):
    """Only `run` is timed."""

    run: Callable[[], Any]
    quality: Callable[[Any], str] = lambda result: ""
    units: Callable[[Any], int] = lambda result: 1  # what the time is divided by


class Contender(NamedTuple):
    prepare: Callable[[Inputs], Work]
    environment: str = "main"  # or "ldl", "rgdr" or "peers", the peers' environments


@dataclass
class Case:
    group: str
    name: str
    contenders: dict[str, Contender]
    needs_data: bool = False
    headline: bool = False  # one of the dozen calls that users make most
