"""The ids of items and voters: which spellings name the same one, and which row has which."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._input import check_option
from steadfit._labels.cells import (
    EMPTY,
    Cells,
    as_cells,
    as_list,
    listed,
    positions,
    positions_by_key,
    read_cells,
    some,
    tidy_text,
)
from steadfit._typing import Array

_WHOLE_NUMBER = re.compile(r"([+-]?(?:\d{1,40}|\d{1,3}(?:,\d{3})+))(?:\.0*|,00?)?")
# What a spreadsheet makes of a long number, and of a formula that fails.
_LOST_ID = re.compile(r"^(\d[.,]\d+[Ee]\+\d+|#N/A|#[A-Z/0]+[!?])$", re.MULTILINE)
_LINE_OF_DIGITS = re.compile(r"^[\d,.+-]+$", re.MULTILINE)
_FOLDER_OR_EXTENSION = re.compile(r"^.*[/\\]|\.[a-z]\w{1,4}$")
_PADDING_OR_EXTENSION = re.compile(r"0(?<!\d0)0*(?=\d)|\.[a-z]\w{1,4}$", re.MULTILINE)
# A few ids can look alike by chance, as 1-12 and 11-2 do. This share of them is another batch.
_SHARE_OF_TWINS = 0.05
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, eq=False)
class RowIds:
    """The id of each row of a table, and how far it can be trusted to be one.

    named: False for integers that may be mere row numbers, as a pandas index without a name is.
    order: Where the rows got their order: from their "table"; "given" by the user as that of X;
        or "sorted" by id, for want of either.
    is_range: False for an index that lists its values, and so was put there.
    """

    values: Array
    named: bool
    order: str = "table"
    is_range: bool = True

    @classmethod
    def of_index(cls, index: Any) -> RowIds | None:
        if index is None:
            return None
        values = np.asarray(index)
        named = index.name is not None or values.dtype.kind not in "iu"
        return cls(values, named, is_range=hasattr(index, "step"))

    @classmethod
    def of_items(cls, items: Array | None, n_rows: int, is_unordered: bool = False) -> RowIds:
        """For the ids that a fitted model has kept, if it had any."""
        if items is None:
            return cls(np.arange(n_rows), False)
        return cls(items, True, "sorted" if is_unordered else "given")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: Any) -> Any:
        return as_list(self.values[row : row + 1])[0]

    def equals(self, other: RowIds) -> bool:
        if self.values.dtype.kind == other.values.dtype.kind in "iuUM":
            return np.array_equal(self.values, other.values)
        return list(map(str, self.values.tolist())) == list(map(str, other.values.tolist()))

    @property
    def are_ids(self) -> bool:
        return self.named or self.order == "sorted"

    @property
    def is_given(self) -> bool:
        return self.order == "given"

    @property
    def is_unordered(self) -> bool:
        """Whether nothing but their ids says which row of X these rows belong to."""
        return self.named and self.order == "sorted"

    @property
    def is_default(self) -> bool:
        """Whether these are 0, 1, 2 and so on, which a table with no ids has too."""
        is_bare = self.is_range and not self.named
        return is_bare and np.array_equal(self.values, np.arange(len(self)))

    @property
    def is_a_numbering(self) -> bool:
        """Whether these are the row numbers, in any order."""
        numbers = np.arange(len(self))
        if self.values.dtype.kind in "iu":  # looking each one up takes eight times a whole `score`
            return np.array_equal(np.sort(self.values), numbers)
        return isinstance(id_key(self[0]), int) and EMPTY not in find_ids(numbers, self.values)

    @property
    def is_unique(self) -> bool:
        return len(set(self.values.tolist())) == len(self)


def id_key(value: Any, merge: bool | None = None) -> Any:
    """What the spellings of one id have in common. `merge` is the readers' `merge_ids`.

    7 and "7" always agree. Unless `merge` is False, so do "7.0" and "0007"; if it is True, letter
    case is ignored too.
    """
    if merge is False:
        return str(value)
    if isinstance(value, int | tuple):
        return value
    text = str(value)
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return int(whole[1].replace(",", ""))
    return text.casefold() if merge else text


def _keys(ids: Cells, merge: bool | None) -> list[Any]:
    """Each one's `id_key`. Where those are the ids themselves, the very same list."""
    if ids.integers is not None and merge is not False:
        return ids.values
    are_words = set(map(type, ids.values)) == {str}
    if are_words and not merge and not _LINE_OF_DIGITS.search("\n".join(ids.values)):
        return ids.values
    return [id_key(value, merge) for value in ids.values]


def _are_distinct(ids: list[Any], keys: list[Any]) -> bool:
    """Whether distinct ids have distinct keys."""
    return keys is ids or len(set(keys)) == len(keys)


def find_ids(ids: Any, among: Any) -> Array:
    """Each id's position in `among`, or EMPTY.

    Another spelling counts if each side has only one: beside "7", "007" is another item.
    """

    def key(value: Any) -> Any:
        return id_key(tidy_text(value) if isinstance(value, str) else value)

    ids, among = as_cells(ids).tolist(), as_cells(among).tolist()
    return positions_by_key(ids, among, key, one_to_one=True)


def read_ids(column: Any, name: str, merge: bool | None) -> Cells:
    """The sorted ids, each under one spelling."""
    ids = read_cells(column, name)
    if not ids.has_text:
        return ids.sorted()
    if merge is not False and (lost := _LOST_ID.search("\n".join(map(str, ids.values)))):
        raise ValueError(
            f"{name} has {lost[0]!r}, an id that a spreadsheet has rounded or lost. Export that "
            "column as text. If the id is right, pass merge_ids=False."
        )
    keys = _keys(ids, merge)
    if _are_distinct(ids.values, keys) and set(map(type, ids.values)) == {str}:
        return ids.sorted()
    if all(isinstance(key, int) for key in keys):  # numbers, some of which were saved as text
        return ids.renamed(keys).sorted()
    texts = ids.as_text()
    return texts.merged(_keys(texts, merge)).sorted()


def refuse_case_twins(ids: Cells, name: str, merge: bool | None) -> None:
    """Typed names ignore letter case and generated keys do not, so only the user can tell."""
    if merge is not None or not ids.has_text:
        return
    letters = "".join(ids.values)
    if letters in (letters.lower(), letters.upper()):
        return
    folded = list(map(str.casefold, ids.values))
    if len(set(folded)) < len(folded):
        n_spellings = Counter(folded)
        twins = sorted(
            (one for one in ids.values if n_spellings[one.casefold()] > 1), key=str.lower
        )
        raise ValueError(
            f"{name} has ids that differ only by letter case: {some(twins)}. Pass merge_ids=True "
            "if they are the same, or merge_ids=False if they are not."
        )


def _refuse_respelled_batch(items: Cells, merge: bool | None) -> None:
    """Many ids that differ only by padding, separators or an extension: img_7 and img-007.jpg."""
    if merge is False or not items.has_text:
        return
    # All at once, because this is only a sieve for the slower `find_twins`.
    lines = _PADDING_OR_EXTENSION.sub("", "\n".join(items.values).casefold())
    keys = lines.translate(dict.fromkeys(b"-_ ")).split("\n")
    if len(set(keys)) > (1 - _SHARE_OF_TWINS) * len(keys):
        return
    twins = find_twins(items.values, items.values)
    if len(twins) >= _SHARE_OF_TWINS * len(keys):
        raise ValueError(
            f"items seems to write many ids in two ways, such as {twins[0][0]!r} and "
            f"{twins[0][1]!r}. If these are one item, write them alike. If not, pass "
            "merge_ids=False."
        )


def read_items(column: Any, order: Any, merge: bool | None) -> tuple[Cells, Array, Array]:
    """The item of each cell, the id of each row of the result, and that row's item or EMPTY."""
    if merge is not None:
        check_option("merge_ids", merge, True, False)
    if order is None:
        items = read_ids(column, "items", merge)
        refuse_case_twins(items, "items", merge)
        _refuse_respelled_batch(items, merge)
        return items, items.array, np.arange(len(items.values))
    wanted = read_cells(order, "order").as_text()
    row_ids = listed(wanted, "order")
    keys = _keys(wanted, merge)
    if not _are_distinct(wanted.values, keys):
        merge, keys = False, _keys(wanted, False)  # X has a row for each of two spellings
    items = read_ids(column, "items", merge)
    found = positions(keys, _keys(items, merge))
    if (found == EMPTY).all():
        raise ValueError(
            f"order has ids with no votes: {some(wanted.values)}. None of its ids is in items, "
            f"which has {some(items.values)}; write them as in items."
        )
    is_left_out = np.bincount(found[found != EMPTY], minlength=len(items.values)) == 0
    if is_left_out.any() and merge is not False and (items.has_text or wanted.has_text):
        left_out = list(itertools.compress(items.values, is_left_out))
        _refuse_lost_votes(left_out, wanted.values, some_row_is_empty=EMPTY in found)
    return items, row_ids, found[wanted.codes]


def _refuse_lost_votes(left_out: list[Any], row_ids: list[Any], some_row_is_empty: bool) -> None:
    """Votes on items that X lacks are left out. Refuse those that may be its own, respelled."""
    twins = find_twins(left_out, row_ids)
    # Rows that got no votes, beside votes whose ids have a form that no row's has.
    if some_row_is_empty and len(forms := set(map(_form, row_ids))) == 1:
        twins += [(item, row_ids[0]) for item in left_out if _form(item) not in forms]
    if twins:
        raise ValueError(
            f"items has {twins[0][0]!r}, which is not in order, so its votes would be left out; "
            f"order has {twins[0][1]!r}. If these are the same items, write their ids alike "
            "(merge_ids=True ignores letter case). If not, pass merge_ids=False."
        )


def find_twins(ids: list[Any], among: list[Any]) -> list[tuple[Any, Any]]:
    """Each id that may be another spelling of one in `among`, with that one."""
    by_stem = {_stem(one): one for one in among}
    pairs = [(one, by_stem.get(_stem(one), one)) for one in ids]
    # train/7.jpg and test/7.jpg are two items, but 7 may be either.
    return [(a, b) for a, b in pairs if a != b and len({_stem(a), _words(a), _words(b)}) < 3]


def _words(value: Any) -> tuple[Any, ...]:
    """An id without its letter case, separators and leading zeros."""
    return tuple(word.lstrip("0") for word in re.findall(r"[^\W\d_]+|\d+", str(value).casefold()))


def _stem(value: Any) -> tuple[Any, ...]:
    return _words(_FOLDER_OR_EXTENSION.sub("", str(value).casefold()))


def _form(value: Any) -> str:
    """Whether an id is a number, and else its punctuation."""
    return "0" if isinstance(id_key(value), int) else _WORD.sub("a", str(value))
