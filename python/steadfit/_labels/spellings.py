"""Which cells of a table of votes name the same label, and which name none."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from steadfit._labels.cells import (
    EMPTY,
    Cells,
    as_list,
    listed,
    positions_by_key,
    read_cells,
    some,
    tidy_text,
)
from steadfit._typing import Array

# A final stop, or a separator between letters. Signs and decimal points carry meaning.
_PUNCTUATION = re.compile(r"(?<=\w)[.,;]+$|(?<=[^\W\d_])[-_ ](?=[^\W\d_])")
_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d*)?|[+-]?\.\d+")
_WHOLE_FLOAT = re.compile(r"([+-]?\d+)\.0*")


def label_key(label: Any, merge: bool = True) -> str:
    """What the spellings of one label have in common.

    2 and "2" always agree. If `merge`, so do "2.0" and "2", and "Hip-Hop." and "hip hop".
    """
    if not merge:
        return str(label)
    text = tidy_text(str(label))
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else _PUNCTUATION.sub("", text.casefold())


def find_labels(labels: Any, among: Any, merge: bool = True) -> Array:
    """Each label's position in `among`, or EMPTY. Another spelling counts if it fits only one."""
    return positions_by_key(as_list(labels), as_list(among), lambda one: label_key(one, merge))


def drop_abstentions(votes: Cells, abstain: Any, merge: bool) -> Cells:
    """Empty the cells that abstain, and give the others one type: all text, or none."""
    # pandas reads "2.50" as a number in one column and as text in the next.
    numbers = {value: value for value in votes.values if isinstance(value, int | float)}
    spelled = [numbers.get(as_number(value), value) for value in votes.values]
    was_text = votes.has_text
    if abstain is not None:
        is_one = isinstance(abstain, str | bytes) or not isinstance(abstain, Iterable)
        marks = read_cells([abstain] if is_one else list(abstain), "abstain", tidy=merge).values
        skipped = {label_key(mark, merge) for mark in marks}
        kept = [None if label_key(value, merge) in skipped else value for value in spelled]
        # It may be only the abstentions that made text of some columns.
        if numbers and kept != spelled:
            parsed = [as_number(value) for value in kept]
            if not any(isinstance(value, str) for value in parsed):
                return votes.renamed(parsed)
        spelled = kept
    votes = votes.renamed(spelled)
    return votes.renamed(list(map(str, votes.values))) if was_text else votes


def as_number(value: Any) -> Any:
    if not (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return value
    return int(float(value)) if float(value).is_integer() else float(value)


def merge_spellings(votes: Cells, merge: bool) -> Cells:
    """The values become the labels, sorted, each under its most common spelling."""
    return votes.merged([label_key(value, merge) for value in votes.values]).sorted()


def read_classes(classes: Any, merge: bool = True) -> list[Any]:
    """The labels that the user listed."""
    labels = listed(read_cells(classes, "classes", tidy=merge).as_text(), "classes").tolist()
    if len({str(label).casefold() if merge else label for label in labels}) < len(labels):
        raise ValueError(
            f"classes names a label twice: {labels}. If letter case matters, pass "
            "merge_labels=False."
        )
    return labels


def assign_to_classes(votes: Cells, classes: Any, merge: bool) -> Cells:
    """The values become `classes`. A vote for any other label is an error."""
    labels = read_classes(classes, merge)
    columns = find_labels(votes.values, labels, merge)
    if EMPTY in columns:
        unknown = np.flatnonzero(columns == EMPTY)
        row = np.nonzero(np.isin(votes.codes, unknown))[0][0]
        raise ValueError(
            f"labels has {some([votes.values[j] for j in unknown])}, not among classes "
            f"({some(labels)}), first in row {row}. Correct those votes, add them to classes, or "
            "name them in abstain."
        )
    return Cells(labels, np.append(columns, EMPTY)[votes.codes])
