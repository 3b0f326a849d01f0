"""All that the files and pickles of earlier releases need. Nothing else knows of them.

Format 1 is rewritten as format 2, and format 2 as today's, while both are still plain data. Each
family of estimators whose records have changed has a module here, with two tables:

- `UPGRADES`: for a kind of record, a function from its fields in format 2 to today's. The records
  that it holds are already upgraded. It may return a record of another kind.
- `DROPPED_PARAMETERS`: for a class, the parameters that it no longer takes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from steadfit._estimator import KIND_KEY, Fitted, map_items
from steadfit._storage.old import crowd, format1, tables
from steadfit._storage.old.paths import OLD_NAMES, answer_to_old_paths

_FAMILIES = (crowd, tables)
_UPGRADES = {kind: step for family in _FAMILIES for kind, step in family.UPGRADES.items()}
_DROPPED = {cls: names for family in _FAMILIES for cls, names in family.DROPPED_PARAMETERS.items()}

__all__ = ["OLD_NAMES", "answer_to_old_paths", "upgrade_description", "upgrade_pickle"]


def upgrade_description(
    cls: type, description: dict[str, Any], restore: Callable[[dict[str, Any]], Any]
) -> dict[str, Any]:
    """Of an estimator in a file of format 1 or 2. `restore` opens a member of an ensemble."""
    if "fitted" in description:
        fitted = description["fitted"]
        members = list(map(restore, fitted.get("estimators_", ())))
        model = format1.as_format_2(cls, fitted | {"estimators_": members})
    else:
        model = description["model"]
    parameters = _without_dropped(cls, description["parameters"])
    return description | {"parameters": parameters, "model": _upgrade(model)}


def upgrade_pickle(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """The state of an estimator in a pickle or skops file that states no format."""
    state = _without_dropped(cls, state)
    if "n_features_in_" in state:  # format 1 kept the fitted attributes themselves
        names = [name for name in state if isinstance(getattr(cls, name, None), Fitted)]
        attributes = {name: state.pop(name) for name in names}
        state["_model"] = format1.as_format_2(cls, attributes)
    if "_model" in state:
        state["_model"] = _upgrade(state["_model"])
    return state


def _without_dropped(cls: type, values: dict[str, Any]) -> dict[str, Any]:
    dropped = {name for base in cls.__mro__ for name in _DROPPED.get(base.__name__, ())}
    return {name: value for name, value in values.items() if name not in dropped}


def _upgrade(value: Any) -> Any:
    value = map_items(_upgrade, value)
    if type(value) is dict and value.get(KIND_KEY) in _UPGRADES:
        return _UPGRADES[value[KIND_KEY]](value)
    return value
