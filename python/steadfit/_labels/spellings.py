"""Which cells of a table of votes name the same label, and which name none."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from steadfit._labels.cells import EMPTY, Cells, listed, read_cells, some
from steadfit._labels.targets import positions

# A final stop, or a separator between letters. Signs and decimal points carry meaning.
_PUNCTUATION = re.compile(r"[.,;]+$|(?<=[^\W\d])[-_ ](?=[^\W\d])")
_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d*)?|[+-]?\.\d+")
_WHOLE_FLOAT = re.compile(r"([+-]?\d+)\.0*")
# From this many labels on, it is suspicious if most of them were chosen only once.
_LABELS_TO_SUSPECT_IDS = 50
_CALLER = 5  # the stack level of the user's call


def label_key(label: Any, merge: bool = True) -> str:
    """What the spellings of one label have in common: 2, "2" and, if `merge`, "2.0" agree."""
    text = str(label)
    if not merge:
        return text
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text.casefold()


def drop_abstentions(votes: Cells, abstain: Any, merge: bool) -> Cells:
    """Empty the cells that abstain, and give the others one type: all text, or none."""
    has_numbers = any(isinstance(value, int | float) for value in votes.values)
    if has_numbers:  # pandas reads "2.50" as a number in one column and as text in the next
        numbers = {value: value for value in votes.values if isinstance(value, int | float)}
        spelled = [numbers.get(_as_number(value), value) for value in votes.values]
    else:
        spelled = votes.values
    was_text = votes.has_text
    if abstain is not None:
        is_one = isinstance(abstain, str | bytes) or not isinstance(abstain, Iterable)
        marks = read_cells([abstain] if is_one else list(abstain), "abstain", tidy=merge).values
        skipped = {label_key(mark, merge) for mark in marks}
        kept = [None if label_key(value, merge) in skipped else value for value in spelled]
        # It may be only the abstentions that made text of some columns.
        if has_numbers and kept != spelled:
            parsed = [_as_number(value) for value in kept]
            if not any(isinstance(value, str) for value in parsed):
                return votes.renamed(parsed)
        spelled = kept
    votes = votes.renamed(spelled)
    return votes.as_text() if was_text else votes


def _as_number(value: Any) -> Any:
    if not (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return value
    return int(float(value)) if float(value).is_integer() else float(value)


def settle_labels(votes: Cells, classes: Any, merge: bool, check_abstentions: bool) -> Cells:
    """Merge the spellings. The values become `classes`, or else the labels in numpy's order."""
    keys = [label_key(value, merge) for value in votes.values]
    if classes is None:
        counts = np.bincount(votes.codes[votes.codes != EMPTY], minlength=len(keys))
        names = _commonest_spellings(votes.values, keys, counts.tolist())
        labels = sorted(names.values())
        if merge and votes.has_text:
            _warn_of_punctuation(labels)
        if check_abstentions:
            _warn_of_a_code_for_no_vote(labels)
        if len(labels) >= _LABELS_TO_SUSPECT_IDS and np.median(counts) == 1:
            warnings.warn(
                f"labels has {len(labels):,} different values, and most were chosen only once: "
                f"{some(labels)}. Check that it holds votes, and not ids, times or comments.",
                stacklevel=_CALLER - 1,
            )
    else:
        wanted = read_cells(classes, "classes", tidy=merge)
        labels = listed(wanted.as_text() if wanted.has_text else wanted, "classes")
        names = {label_key(label, merge): label for label in labels}
        if len(names) < len(labels):
            raise ValueError(
                f"classes names a label twice: {labels}. If letter case matters, pass "
                "merge_labels=False."
            )
        same = {label: key for key, label in names.items()}  # True is 1, but is not spelled so
        keys = [same.get(value, key) for value, key in zip(votes.values, keys, strict=True)]
        _require_known(votes, [j for j, key in enumerate(keys) if key not in names], labels)
    columns = positions([names[key] for key in keys], labels)
    return Cells(labels, np.append(columns, EMPTY)[votes.codes])


def _commonest_spellings(values: list[Any], keys: list[str], counts: list[int]) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for j in sorted(range(len(values)), key=lambda j: (-counts[j], values[j])):
        names.setdefault(keys[j], values[j])
    return names


def _require_known(votes: Cells, unknown: list[int], labels: list[Any]) -> None:
    if unknown:
        row = np.nonzero(np.isin(votes.codes, unknown))[0][0]
        raise ValueError(
            f"labels has {some([votes.values[j] for j in unknown])}, not among classes "
            f"({some(labels)}), first in row {row}. Correct those votes, add them to classes, or "
            "name them in abstain."
        )


def _warn_of_punctuation(labels: list[str]) -> None:
    bare = {label: _PUNCTUATION.sub("", label.casefold()) for label in labels}
    spellings = Counter(bare.values())
    if clashes := [label for label in labels if spellings[bare[label]] > 1]:
        warnings.warn(
            f"Labels that differ only by punctuation count as different: {some(clashes)}. "
            "Correct them, or list them all in classes.",
            stacklevel=_CALLER,
        )


def _warn_of_a_code_for_no_vote(labels: list[Any]) -> None:
    """A lone negative number often marks an abstention, except in a pair such as -1 and 1."""
    values = [_as_number(label) for label in labels]
    negative = [value for value in values if isinstance(value, int) and value < 0]
    if len(negative) == 1 and set(values) != {negative[0], -negative[0]}:
        warnings.warn(
            f"The label {negative[0]} counts as a vote. If it stands for no vote, pass "
            f"abstain={negative[0]}; if it is a label, list the labels in classes.",
            stacklevel=_CALLER,
        )
