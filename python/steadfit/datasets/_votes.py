"""From a table of votes to one label distribution an item."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections import Counter
from typing import Any

import numpy as np

from steadfit._targets.votes import VoteDistributions
from steadfit._typing import Array

# Drop what pasted text carries unseen, and narrow the full-width letters of East Asian keyboards.
_PLAIN = dict.fromkeys([0, 0x200B, 0x2060, 0xFEFF]) | {c + 0xFEE0: c for c in range(0x21, 0x7F)}
# A final stop, or a separator between letters. Signs and decimal points carry meaning.
_PUNCTUATION = re.compile(r"[.,;]+$|(?<=[^\W\d])[-_ ](?=[^\W\d])")


def _clean(value: Any, name: str, tidy: bool) -> Any:
    """Return a plain Python value, or None if the cell is empty."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        text = " ".join(unicodedata.normalize("NFC", value).translate(_PLAIN).split())
        return (text if tidy else value) if text else None
    if type(value).__name__ == "NAType" or value != value:
        return None
    # One empty cell makes pandas read a column of integers as floats.
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= 2**53:
            raise ValueError(
                f"{name} has {value}, too long for a float to keep its digits. Read that column "
                "as text (dtype=str)."
            )
        return int(value)
    return value


def _read(values: Any, name: str, *, tidy: bool = True, wide: bool = False) -> Array:
    """Return an object array of cleaned cells, with one column unless `wide`."""
    cells = np.asarray(values.tolist() if np.ma.isMA(values) else values, dtype=object)
    if cells.ndim not in (1, 2) or (cells.shape[1:] not in ((), (1,)) and not wide):
        raise ValueError(
            f"{name} must be a column of values, such as table['{name}'], not a "
            f"{type(values).__name__} of shape {cells.shape}."
        )
    flat = cells.ravel().tolist()
    try:
        clean = {value: _clean(value, name, tidy) for value in set(flat)}
    except TypeError as error:
        raise ValueError(f"{name} must hold one string or number in each cell: {error}") from error
    # A spreadsheet can hold 7 in one cell and "7" in the next.
    if any(isinstance(value, str) for value in clean.values()):
        clean = {raw: None if value is None else str(value) for raw, value in clean.items()}
    result = np.fromiter((clean[value] for value in flat), dtype=object, count=len(flat))
    return result.reshape(cells.shape) if wide and cells.ndim == 2 else result


def _read_complete(values: Any, name: str, *, tidy: bool = True) -> list[Any]:
    cells: list[Any] = _read(values, name, tidy=tidy).tolist()
    if not cells:
        raise ValueError(f"{name} is empty; pass None for the default.")
    if None in cells:
        raise ValueError(f"{name} is empty at position {cells.index(None)}; fill or drop it.")
    return cells


def _fold(value: Any) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _some(values: list[Any]) -> str:
    more = f" and {len(values) - 5} more" if len(values) > 5 else ""
    return ", ".join(map(repr, values[:5])) + more


def _as_array(values: list[Any]) -> Array:
    if all(isinstance(value, str) for value in values):
        return np.array(values)
    array = np.fromiter(values, dtype=object, count=len(values))
    if all(isinstance(value, int | float) for value in values):
        numbers = np.array(values)
        return numbers if numbers.tolist() == values else array  # long ids must not be rounded
    return array


def _columns(votes: list[Any], classes: Any, merge: bool) -> tuple[list[Any], dict[Any, int]]:
    """Return the names of the columns, and the column of each spelling in `votes`."""
    key = _fold if merge else lambda label: label
    counts = Counter(votes)
    if classes is None:
        names: dict[Any, Any] = {}
        for label in sorted(counts, key=lambda label: (key(label), -counts[label], label)):
            names.setdefault(key(label), label)
        bare = {label: _PUNCTUATION.sub("", str(folded)) for folded, label in names.items()}
        spellings = Counter(bare.values())
        if merge and (clashes := [label for label in bare if spellings[bare[label]] > 1]):
            warnings.warn(
                f"Labels that differ only by punctuation count as different: {_some(clashes)}. "
                "Correct them, or list them all in classes.",
                stacklevel=3,
            )
    else:
        wanted = _read_complete(classes, "classes", tidy=merge)
        names = {key(label): label for label in wanted}
        if len(names) < len(wanted):
            raise ValueError(
                f"classes names a label twice: {wanted}. If letter case matters, pass "
                "merge_labels=False."
            )
        if unknown := [label for label in counts if key(label) not in names]:
            raise ValueError(
                f"labels has {_some(unknown)}, not among classes ({_some(wanted)}). Correct "
                "those votes, or add them to classes."
            )
    column = {folded: j for j, folded in enumerate(names)}
    return list(names.values()), {label: column[key(label)] for label in counts}


def _rows(ids: Array, voted: set[Any], order: Any) -> list[Any]:
    """Return the id of each row of the result."""
    if order is None:
        rows = sorted(voted)
        if unvoted := sorted(set(ids) - voted - {None}):
            warnings.warn(f"Left out items with no votes: {_some(unvoted)}.", stacklevel=3)
    else:
        rows = _read_complete(order, "order")
        if unvoted := [item for item in dict.fromkeys(rows) if item not in voted]:
            raise ValueError(
                f"order has ids with no votes: {_some(unvoted)}. Drop those rows from X and order, "
                f"or write them as in items, which has {_some(sorted(voted))}."
            )
    # Ids can be case-sensitive, so unlike labels they are not merged.
    spellings, used = Counter(map(_fold, voted)), set(map(_fold, rows))
    if clashes := [item for item in voted if spellings[_fold(item)] > 1 and _fold(item) in used]:
        clashes.sort(key=lambda item: (_fold(item), item))
        warnings.warn(
            f"Ids that differ only by letter case count as different items: {_some(clashes)}. "
            "If they are the same, lower-case the ids first.",
            stacklevel=3,
        )
    return rows


def votes_to_distribution(
    items: Any,
    labels: Any,
    *,
    order: Any = None,
    classes: Any = None,
    merge_labels: bool = True,
) -> VoteDistributions:
    """Turn votes into the share that each label won of each item's votes.

    Missing votes (None, NaN, NA or blank text) are skipped, ties are kept, and stray spaces in
    ids are ignored. The order of the votes does not matter.

    Parameters
    ----------
    items : array-like of shape (n_rows,)
        The id of the item that each row of the table is about: a string or a number.
    labels : array-like of shape (n_rows,) or (n_rows, n_voters)
        The label that was chosen in each row, or one column of labels for each voter.
    order : array-like, default=None
        The id of each row of X. The result has exactly these rows, and an id with no votes is an
        error. None gives the items that have votes, sorted, and warns of any that have none.
    classes : array-like, default=None
        The columns of the result, in order; a vote for any other label is an error. None gives
        every label in `labels`, sorted.
    merge_labels : bool, default=True
        Whether labels that differ only by stray spaces or letter case are the same. Their column
        takes its name from `classes`, or else from the most common spelling. Labels that differ
        only by punctuation stay apart, with a warning.

    Returns
    -------
    VoteDistributions
        The named tuple ``(distributions, items, labels)``.

    Examples
    --------
    >>> votes_to_distribution(["a", "a", "b"], ["cat", "dog", "dog"], order=["b", "a"]).to_frame()
       cat  dog
    b  0.0  1.0
    a  0.5  0.5
    """
    ids = _read(items, "items")
    cells = _read(labels, "labels", tidy=merge_labels, wide=True)
    if len(ids) != len(cells):
        raise ValueError(f"items has {len(ids)} rows but labels has {len(cells)}.")
    is_vote = np.not_equal(cells, np.array(None))
    table_rows = np.nonzero(is_vote)[0]
    voted, votes = ids[table_rows].tolist(), cells[is_vote].tolist()
    if not votes:
        raise ValueError("labels has no votes: it is empty, or every one is missing.")
    if None in voted:
        raise ValueError(
            f"items has no id for the vote in row {table_rows[voted.index(None)]}. Drop the row, "
            "or if the id is written once for several rows, fill it down with ffill()."
        )
    names, column = _columns(votes, classes, merge_labels)
    rows = _rows(ids, set(voted), order)
    row = {item: i for i, item in enumerate(dict.fromkeys(voted))}
    counts = np.zeros((len(row), len(names)))
    np.add.at(counts, ([row[item] for item in voted], [column[vote] for vote in votes]), 1)
    counts = counts[[row[item] for item in rows]]
    shares = counts / counts.sum(axis=1, keepdims=True)
    return VoteDistributions(shares, _as_array(rows), _as_array(names))
