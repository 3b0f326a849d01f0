"""Whatever fits can be saved and loaded: labels and ids that are no plain text or number."""

import datetime as dt
import enum
import sys
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io

from models import training_data
from steadfit import LDL4C, CrowdLDL4C, Votes, load, save, trusted_types

X, D = training_data()


class Grade(enum.Enum):
    LOW, MIDDLE, HIGH = range(3)

    def __lt__(self, other):
        return self.value < other.value


KINDS = {
    "intervals": list(pd.cut([0.5, 1.5, 2.5], 3).categories),
    "intervals of days": list(pd.interval_range(pd.Timestamp("2026-01-01"), periods=3)),
    "timestamps": list(pd.date_range("2026-03-28 00:00:00.000000001", periods=3, tz="CET")),
    "durations": list(pd.to_timedelta(["1ns", "2h", "3 days"])),
    "periods": list(pd.period_range("2026Q1", periods=3, freq="Q-MAR")),
    "dates": [dt.date(2026, 1, day) for day in (1, 2, 3)],
    "times": [dt.time(hour) for hour in (1, 2, 3)],
    "uuids": [uuid.UUID(int=number) for number in range(3)],
    "decimals": [Decimal("0.1"), Decimal("0.25"), Decimal("1.5")],
    "fractions": [Fraction(1, 7), Fraction(1, 3), Fraction(1, 2)],
    "tuples": [("a", 1), ("a", 2), ("b", dt.date(2026, 1, 1))],
    "paths": [Path("a/1"), Path("a/2"), Path("b/1")],
    "long integers": [2**70, 2**70 + 1, 2**70 + 2],
    "enum": list(Grade),
}


def copies_of(model, folder, kind):
    save(model, folder / "model.npz")
    yield load(folder / "model.npz")
    if kind != "enum":  # skops cannot make a member again
        yield skops.io.loads(skops.io.dumps(model), trusted=trusted_types())


@pytest.mark.filterwarnings("ignore:The labels of y are not in sorted order")
@pytest.mark.parametrize("kind", KINDS)
def test_labels(kind, tmp_path):
    labels = pd.Index(KINDS[kind], dtype=object, tupleize_cols=False)
    model = LDL4C(class_weight={labels[0]: 2.0}).fit(X, pd.DataFrame(D, columns=labels))
    for copy in copies_of(model, tmp_path, kind):
        assert list(copy.predict(X)) == list(model.predict(X))
        assert list(map(type, copy.classes_)) == list(map(type, model.classes_))
        assert copy.class_weight == model.class_weight


@pytest.mark.parametrize("kind", KINDS)
def test_voters(kind, tmp_path):
    items, voters = np.arange(len(X)).repeat(3), pd.Series(KINDS[kind] * len(X), dtype=object)
    model = CrowdLDL4C().fit(X, Votes.from_table(items, voters, D.argmax(axis=1).repeat(3)))
    for copy in copies_of(model, tmp_path, kind):
        assert list(copy.voters_) == list(model.voters_)


def test_numpys_own_strings(tmp_path):
    dtype = getattr(np.dtypes, "StringDType", lambda: str)()
    y = np.array(["no", "maybe", "yes"], dtype)[D.argmax(axis=1)]
    model = LDL4C().fit(X, y)
    for copy in copies_of(model, tmp_path, "strings"):
        assert list(copy.predict(X)) == list(model.predict(X))


def test_an_enum_is_never_imported_for_a_file(tmp_path, monkeypatch):
    model = LDL4C().fit(X, pd.Series(KINDS["enum"] * 20))
    save(model, tmp_path / "model.npz")
    monkeypatch.delitem(sys.modules, Grade.__module__)
    with pytest.raises(ValueError, match="Grade; import that first"):
        load(tmp_path / "model.npz")
