"""Things in a table of votes that may not be votes.

Each check refuses what is ambiguous, and names the argument that settles it. None of them runs
once the user has listed the labels in `classes`, which refuses every other value.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from itertools import count, islice
from typing import Any

import numpy as np

from steadfit._labels.ballots import agreeing_pairs
from steadfit._labels.cells import EMPTY, Cells, positions, some
from steadfit._labels.ids import id_key
from steadfit._labels.spellings import as_number, label_key
from steadfit._typing import Array

# ImageNet has this many. More are nearly always free text, and a voter's confusions grow with the
# square of their number.
MAX_LABELS = 1000
# From this many labels on, they are not labels if most were chosen only once.
_LABELS_TO_SUSPECT_TEXT = 50
# With fewer rows than this, a voter can be alone in their labels by chance.
_ROWS_TO_SUSPECT_A_COLUMN = 5
# Agreement, and the order of the votes in a row, are evidence only from this many items on.
_ITEMS_FOR_EVIDENCE = 20
# A label's usual count is not this many times the most that all the others get on any one item.
_FACTOR_OF_NO_COUNT = 5

# What R, SQL, pandas, spreadsheets and labelling tools write where there is no answer.
_NO_ANSWER = re.compile(r"n/?a|n\.a|nan|null|<na>|\\n|#n/a|#[a-z/0]+[!?]|skip(ped)?|abstain(ed)?")
_BETWEEN_LABELS = re.compile(r"""[#|,;/+&\[\](){}"']""")
_NAME_OF_IDS = re.compile(r"(.*[_ ])?(id|index)|item|task|row(names)?|unnamed: \d+|", re.IGNORECASE)
_IF_THEY_ARE_VOTES = "If they are votes, list all the labels in classes."


def refuse_free_text(labels: Cells, remedy: str = _IF_THEY_ARE_VOTES) -> None:
    """Ids, times or comments in the place of the labels. `labels` has a code a vote."""
    n_labels = len(labels.values)
    if n_labels < _LABELS_TO_SUSPECT_TEXT:
        return
    n_single = np.count_nonzero(np.bincount(labels.codes) == 1)
    # A fine scale of numbers has many values that occur once, but they are few of the votes.
    if n_labels > MAX_LABELS or 2 * n_single > (n_labels if labels.has_text else len(labels.codes)):
        raise ValueError(
            f"labels has {n_labels:,} different labels, of which {n_single:,} were chosen only "
            f"once: {some(labels.values)}. Check that it holds votes, and not ids, times or free "
            f"text. {remedy}"
        )


def refuse_label_sets(labels: list[Any], remedy: str | None = None) -> None:
    """Labels that list other labels, or that list the same ones in two orders."""
    parts = {label: _parts(label) for label in labels if isinstance(label, str)}
    alone = {key for keys in parts.values() if len(keys) == 1 for key in keys}
    n_orders = Counter(parts.values())
    lists = [
        label
        for label, keys in parts.items()
        if len(keys) > 1 and (n_orders[keys] > 1 or keys <= alone)
    ]
    # Spaces, which line ends have become, also stand inside a label, so they need both signs.
    words = {label: frozenset(map(label_key, label.split())) for label in parts}
    n_orders = Counter(words.values())
    lists += [
        label for label, keys in words.items() if n_orders[keys] > 1 < len(keys) and keys & alone
    ]
    if lists:
        remedy = remedy or (
            "If a voter can tick several, read them with Votes.per_label(..., separator=...). If "
            "each is one label, list all the labels in classes."
        )
        raise ValueError(f"These labels seem to list several labels: {some(lists)}. {remedy}")


def _parts(label: str) -> frozenset[str]:
    # "C", "C#" and "C++" are three labels, and each has one part.
    return frozenset(filter(None, map(label_key, _BETWEEN_LABELS.split(label))))


def refuse_marks_for_no_vote(labels: Cells, items: Array, filled: float) -> None:
    """A value that may stand for no vote. `filled` is the share of a wide table that has values."""
    values = [as_number(label) for label in labels.values]
    marks = _odd_words(values) | _odd_numbers(values)
    # Only the votes can tell a scale of -1, 0 and 1, or a filler that looks like any label.
    may_be_scale = marks == {-1} and set(values) == {-1, 0, 1}
    if may_be_scale or (filled > 0.5 and len(values) > 2):
        n_labels, size = len(values), (items.max() + 1) * len(values)
        counts = np.bincount(items * n_labels + labels.codes, minlength=size).reshape(-1, n_labels)
        filler = _filler(counts) if filled > 0.5 else None
        if filler is not None and (marks or not _is_inside_a_scale(values, filler)):
            marks = {values[filler]} if may_be_scale else marks | {values[filler]}
        elif may_be_scale and filled < 1:
            kappas = _kappas(counts)
            marks = set() if kappas[values.index(-1)] >= kappas.mean() / 2 else marks
    if marks:
        found = [label for label, one in zip(labels.values, values, strict=True) if one in marks]
        raise ValueError(
            f"labels has {some(found)}, which may stand for no vote. If so, pass "
            f"abstain={found[0] if len(found) == 1 else found!r}. If not, list all the labels in "
            "classes."
        )


def _is_inside_a_scale(values: list[Any], at: int) -> bool:
    """Voters who fall back on the middle of a scale look like a filler, but they have voted."""
    return 0 < at < len(values) - 1 and isinstance(values[at], int | float) and values[at] >= 0


def _odd_words(values: list[Any]) -> set[Any]:
    """The usual words for no answer, bare punctuation, and a word or two among numbers."""
    texts = [value for value in values if isinstance(value, str)]
    odd = {text for text in texts if _NO_ANSWER.fullmatch(label_key(text))}
    signs = {text for text in texts if all(unicodedata.category(c)[0] == "P" for c in text)}
    if len(signs) < len(values) and "+" not in texts:
        odd |= signs
    if len(texts) <= 2 <= len(values) - len(texts):
        odd |= {text for text in texts if not any(map(str.isdigit, text))}
    return odd


def _odd_numbers(values: list[Any]) -> set[Any]:
    """A 0 among words, a lone negative number, and codes such as 99 or -8 far off the scale."""
    numbers = {value for value in values if type(value) in (int, float)}
    n_words = sum(isinstance(value, str) and value[0].isalpha() for value in values)
    if len(numbers) == 1 and n_words == len(values) - 1 > 1 and min(numbers) <= 0:
        return numbers
    odd = {number for number in numbers if number < 0}
    if len(odd) != 1 or numbers == {min(odd), -min(odd)} or isinstance(min(odd), float):
        odd = set()
    top = next(number for number in count() if number + 1 not in numbers)
    scale = numbers & set(range(top + 1))
    far = numbers - scale - odd
    is_coded = any(number < 0 or set(str(number)) == {"9"} for number in far)
    if len(scale) > 1 and is_coded and all(number < -top or number > 2 * top for number in far):
        odd |= far
    return odd


def _filler(counts: Array) -> int | None:
    """A label that fills most of the table, and on which voters do not agree as on the rest."""
    totals = counts.sum(axis=0)
    top = int(totals.argmax())
    if 2 * totals[top] <= totals.sum():
        return None
    others = np.delete(counts, top, axis=1)
    if np.count_nonzero(others.sum(axis=1) > 1) < _ITEMS_FOR_EVIDENCE:
        return None
    on_the_rest = np.average(np.nan_to_num(_kappas(others)), weights=others.sum(axis=0))
    return top if on_the_rest > 0.1 and _kappas(counts)[top] < on_the_rest / 10 else None


def _kappas(counts: Array) -> Array:
    """Fleiss's kappa for each label against the rest; NaN where there is nothing to go by."""
    both, one = agreeing_pairs(counts)
    with np.errstate(invalid="ignore", divide="ignore"):
        share = one.sum(axis=0) / len(one)
        return (both.sum(axis=0) / one.sum(axis=0) - share) / (1 - share)


def refuse_header_in_long_table(
    labels: Cells, items: Cells, voters: Cells, table_rows: Array, column_name: Any
) -> None:
    """A header or footer among the rows: its label and its item occur only with each other.

    So can a slip on an item with one vote, and therefore one more sign is needed.
    """
    if not (items.has_text or voters.has_text or labels.has_text):
        return
    n_of_label, n_of_item = np.bincount(labels.codes), np.bincount(items.codes)
    vote = np.empty(len(n_of_label), np.intp)
    vote[labels.codes] = np.arange(len(labels.codes))  # one vote for each label
    for label in np.flatnonzero(n_of_item[items.codes[vote]] == n_of_label):
        is_its, item = labels.codes == label, items.codes[vote[label]]
        if not np.array_equal(is_its, items.codes == item):
            continue
        voter = voters.codes[vote[label]]
        repeats_the_name = column_name and label_key(column_name) == label_key(labels.values[label])
        names_a_column = repeats_the_name or _is_name_of_ids(items.values[item])
        words = (one for one in items.values if not isinstance(id_key(one), int))
        is_the_only_word = list(islice(words, 2)) == [items.values[item]] and len(items.values) > 2
        has_own_voter = voter != EMPTY and np.array_equal(is_its, voters.codes == voter)
        lone_votes_are_rare = len(n_of_item) >= _ITEMS_FOR_EVIDENCE and np.mean(n_of_item > 1) > 0.9
        if names_a_column or is_the_only_word or (has_own_voter and lone_votes_are_rare):
            raise ValueError(
                f"Row {table_rows[np.argmax(is_its)]} looks like a header or a footer, as when "
                f"files are joined: it has the item {items.values[item]!r} and the label "
                f"{labels.values[label]!r}, and no other has either. Read each file by itself and "
                "use concat, or drop that row. If it is a vote, list all the labels in classes."
            )


def refuse_other_rows_and_columns(grid: Cells, names: list[Any]) -> None:
    """Headers, totals, ids and notes in a wide table: their values occur in one column only."""
    n_rows, n_columns = grid.codes.shape
    if n_columns < 2 or n_rows < 2:
        return
    is_filled = grid.codes != EMPTY
    columns_with = np.zeros((len(grid.values), n_columns), bool)  # for each value
    columns_with[grid.codes[is_filled], np.nonzero(is_filled)[1]] = True
    is_own_value = columns_with.sum(axis=1) == 1
    is_own = is_filled & is_own_value[grid.codes]

    n_own, n_values = is_own.sum(axis=0), columns_with.sum(axis=0)
    if grid.has_text:
        has_few_notes = (n_own == is_filled.sum(axis=0)) & (n_values >= _ROWS_TO_SUSPECT_A_COLUMN)
        is_other = (2 * n_own > n_rows) | has_few_notes
    else:  # on a fine scale, such as a slider's, every voter has numbers of their own
        is_other = (2 * n_own > n_rows) & (n_own > 2 * n_own.min())
    # Ids that stand in two columns are not one column's own, but they never repeat.
    is_other |= (n_values == n_rows) & (n_values > 2 * np.quantile(n_values[n_values > 0], 0.25))
    is_other &= n_rows >= _ROWS_TO_SUSPECT_A_COLUMN
    is_other |= (n_values == n_rows) & list(map(_is_name_of_ids, names))
    if is_other.any():
        others = some([names[j] for j in np.flatnonzero(is_other)])
        raise ValueError(
            f"Every column counts as a voter, but most values in {others} occur in no other. Drop "
            "notes, and make ids the index, as read_csv(index_col=...) does. For a row a vote, use "
            f"Votes.from_table. {_IF_THEY_ARE_VOTES}"
        )

    own_in_row = is_own.sum(axis=1)
    is_header = 2 * own_in_row > np.count_nonzero(n_values)
    holds_most = 2 * own_in_row[is_header].sum() > own_in_row.sum()
    is_header &= holds_most and _ROWS_TO_SUSPECT_A_COLUMN * is_header.sum() <= n_rows
    if grid.has_text and EMPTY not in (header := positions(names, grid.values)):
        is_header |= (grid.codes == header).all(axis=1) & is_own.all(axis=1)
    if is_header.any():
        row = np.argmax(is_header)
        cells = [grid.values[code] for code in grid.codes[row] if code != EMPTY]
        raise ValueError(
            f"Row {row} of table looks like a header or a footer: it has {some(cells)}. Skip any "
            "title or totals, as read_csv(skiprows=...) does, and read joined files one by one. "
            + _IF_THEY_ARE_VOTES
        )


def is_sorted_in_rows(grid: Array) -> bool:
    """Whether each row's votes were sorted, so that a column is a rank and not a voter."""
    is_filled = grid != EMPTY
    if (is_filled[:, 1:] > is_filled[:, :-1]).any():  # a vote after a gap
        return False
    steps = np.sign(np.diff(grid, axis=1)) * is_filled[:, 1:]
    # One voter who always gives the last label would sort the rows too, but at one place only.
    is_used_twice = np.count_nonzero(steps.any(axis=0)) > 1
    return bool(
        is_used_twice and abs(steps.sum()) == np.count_nonzero(steps) >= _ITEMS_FOR_EVIDENCE
    )


def _is_name_of_ids(name: Any) -> bool:
    return isinstance(name, str) and bool(_NAME_OF_IDS.fullmatch(name))


def refuse_other_counts(tallies: Array, names: list[Any]) -> None:
    """A column of ids or measurements, and a column or a row of totals."""
    n_rows, n_columns = tallies.shape
    totals = tallies.sum(axis=1)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(tallies, axis=0), axis=0), axis=0)
    has_rows = n_rows >= 2 * _ROWS_TO_SUSPECT_A_COLUMN
    is_sum = (2 * tallies == tallies.sum(axis=0)).all(axis=1)
    if has_rows and totals.any() and is_sum.any():
        raise ValueError(
            f"Row {np.argmax(is_sum)} of counts seems to hold totals: it is the sum of the others. "
            "Drop it. If it counts votes, list all the labels in classes."
        )
    totals_vary = has_rows and n_columns > 1 and np.ptp(totals) > 0
    for name, column, n_distinct in zip(names, tallies.T, n_values, strict=True):
        stands_out = n_distinct > 2 * n_values.min() or (np.diff(column) == 1).all()
        if n_distinct == n_rows > 1 and (_is_name_of_ids(name) or (totals_vary and stands_out)):
            found = "ids: no two rows have the same number"
        elif totals_vary and _dwarfs(column, totals - column):
            found = "ids or measurements: its numbers dwarf those of all the others"
        elif has_rows and n_columns > 2 and np.array_equal(2 * column, totals):
            found = "totals: it is the sum of the others"
        else:
            continue
        raise ValueError(
            f"The column {name!r} of counts seems to hold {found}. Drop it, or make it the index, "
            "as read_csv(index_col=...) does. If it counts votes, list all the labels in classes."
        )


def _dwarfs(column: Array, others: Array) -> bool:
    beside = column[others > 0]
    return len(beside) > 0 and float(np.median(beside)) > _FACTOR_OF_NO_COUNT * others.max()


def refuse_crossed_names(names: list[Any], labels: list[Any]) -> None:
    """Columns that take the labels in order, though one is named after another: "n_yes" as "no"."""
    keys = list(map(label_key, labels))
    for at, name in enumerate(names):
        words = re.findall(r"[^\W_]+", name.casefold()) if isinstance(name, str) else []
        starts = tuple(word for word in words if len(word) > 2)  # "pos" may be "positive"
        alike = [j for j, key in enumerate(keys) if key in words or key.startswith(starts)]
        if alike and at not in alike:
            raise ValueError(
                f"The column {name!r} of counts would count for {labels[at]!r}, and not for "
                f"{labels[alike[0]]!r}. List classes in the order of the columns, or rename them."
            )
