"""The facts of a detector's alarms."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from steadfit._columns import Table, parse_number
from steadfit._input import take_rows
from steadfit._report import writing
from steadfit._report.facts import (
    MOST_ROWS,
    Bar,
    Bars,
    Facts,
    Field,
    Listing,
    Section,
    band_shares,
    band_starts,
    columns_of,
    row_ticks,
)
from steadfit._report.writing import column_name, counted, estimate, listed, percent, quoted
from steadfit._typing import Array

_BINS = 48
_REACH = 1000  # the histogram's ends are at most this factor from the cutoff


def alarm_facts(detector: Any, X: Any) -> Facts:
    table = Table.of(X)
    if not table.n_rows:
        raise ValueError("X has no rows, so there are no scores to report on.")
    scores, cutoff = -np.asarray(detector.score_samples(X), np.float64), -float(detector.offset_)
    is_alarm = scores > cutoff
    n_rows, n_alarms = len(scores), int(is_alarm.sum())
    worst = np.flatnonzero(is_alarm)[np.argsort(-scores[is_alarm], kind="stable")[:MOST_ROWS]]
    summary = [
        f"Of {counted(n_rows, 'row')}, {f'{n_alarms:,}' if n_alarms else 'none'} "
        f"{'raise' if n_alarms > 1 else 'raises'} an alarm"
        + (f" ({percent(n_alarms / n_rows)})." if n_alarms else "."),
        f"A row does so when its score is above {estimate(cutoff)}, and the median row scores "
        f"{estimate(np.median(scores))}.",
    ]
    sections = [_score_section(scores, cutoff, getattr(detector, "ignored_columns_", ()))]
    if n_alarms:
        alarms = _explained(detector, table, worst)
        causes = Counter(name for name in alarms["column_1"] if name is not None)
        summary += [_the_worst(alarms), *_the_usual_causes(causes, len(worst), n_alarms)]
        sections += [_position_section(is_alarm), _alarm_section(alarms, n_alarms)]
        if len(causes) > 1:
            sections.append(_cause_section(causes, len(worst)))
    else:
        summary.append(f"The most unusual row scores {estimate(scores.max())}.")
    figures = [
        (f"{n_rows:,}", "rows"),
        (f"{n_alarms:,}", "alarms"),
        (estimate(cutoff), "cutoff"),
        (estimate(scores.max()), "highest score"),
    ]
    return Facts("Alarm report", summary, figures, sections)


class _Cause(NamedTuple):
    column: Any
    seen: Any
    expected: Any


def _explained(detector: Any, table: Table, worst: Array) -> dict[str, Any]:
    """`alarms` of the rows that are shown alone: a row's answer does not depend on its batch."""
    alarms: dict[str, Any] = columns_of(detector.alarms(take_rows(table.native, worst)))
    if table.library != "pandas":
        alarms["row"] = worst[alarms["row"].astype(np.intp)]
    holds = {name: table.series(at).holds for at, name in enumerate(table.names)}
    ranks = [
        [alarms[f"{part}_{rank}"] for part in ("column", "observed", "expected")] for rank in "123"
    ]
    alarms["causes"] = [
        [
            _cause(names[k], seen[k], expected[k], holds.get(names[k], "float"))
            for names, seen, expected in ranks
            if names[k] is not None
        ]
        for k in range(len(alarms["row"]))
    ]
    return alarms


def _cause(column: Any, seen: Any, expected: Any, holds: str) -> _Cause:
    """Polars and Arrow hold numbers as text where they share a column with levels."""
    if holds == "boolean":
        return _Cause(column, str(seen) == "True", float(expected) > 0.5)
    # A batch may hold only the levels that look like numbers, and yet another one is expected.
    if holds not in ("integer", "float", "decimal") or parse_number(expected) is None:
        return _Cause(column, seen, expected)
    seen, expected = float(seen), float(expected)
    # Three digits of the difference too, which a large offset would hide.
    ratio = abs(expected) / max(abs(seen - expected), math.ulp(expected))
    return _Cause(column, seen, float(f"{expected:.{3 + int(np.log10(max(ratio, 1)))}g}"))


def _in_words(cause: _Cause) -> str:
    seen, expected = (
        writing.number(value) if writing.is_number(value) else quoted(value) for value in cause[1:]
    )
    compared = "as expected" if seen == expected else f"against an expected {expected}"
    return f"{column_name(cause.column)} is {seen}, {compared}"


def _the_worst(alarms: dict[str, Any]) -> str:
    causes = alarms["causes"][0]
    why = f"where {_in_words(causes[0])}" if causes else "which has no values"
    return f"The worst is row {writing.text(alarms['row'][0])}, {why}."


def _the_usual_causes(causes: Counter[Any], n_shown: int, n_alarms: int) -> list[str]:
    usual = [(column_name(name), count) for name, count in causes.most_common(3) if count > 1]
    if not usual:
        return []
    which = "the alarms" if n_shown == n_alarms else f"the worst {n_shown:,} alarms"
    first = f"{usual[0][0]} in {usual[0][1]:,} of {which}"
    return [f"The main cause is {listed([first, *(f'{name} in {n:,}' for name, n in usual[1:])])}."]


def _score_section(scores: Array, cutoff: float, ignored: Any) -> Section:
    unit = cutoff if 0 < cutoff < np.inf else 1.0
    logs = np.log10(np.clip(scores / unit, 1 / _REACH, _REACH))
    low, high = min(np.quantile(logs, 0.001), -0.1), max(logs.max(), 0.1)
    width = (high - low) / _BINS
    # The cutoff is an edge, so that no bar holds both alarms and other rows.
    first, last = int(np.floor(low / width)), int(np.ceil(high / width))
    bins = np.ceil(logs / width).astype(np.intp) - 1
    bins = np.where(scores > cutoff, np.maximum(bins, 0), np.minimum(bins, -1))
    counts = np.bincount(bins.clip(first, last - 1) - first, minlength=last - first)
    edges = unit * 10 ** (width * np.arange(first, last + 1))
    bars = [
        Bar(
            np.sqrt(count / counts.max()),
            at >= -first,
            f"{estimate(edges[at])} to {estimate(edges[at + 1])}: {counted(count, 'row')}",
        )
        for at, count in enumerate(counts.tolist())
    ]
    steps = (1, 2, 5) if high - low < 2.5 else (1,)
    powers = range(int(np.log10(edges[0])) - 1, int(np.log10(edges[-1])) + 2)
    ticks = [
        (float(np.log(tick / edges[0]) / np.log(edges[-1] / edges[0])), estimate(tick))
        for tick in (step * 10.0**power for power in powers for step in steps)
        if edges[0] <= tick <= edges[-1]
    ]
    marker = (-first / len(counts), f"cutoff {estimate(cutoff)}")
    return Section(
        "Scores",
        "The higher a row's score, the less it is like the rows that the detector learned from. "
        "A bar's height is the square root of its number of rows, so that single rows show."
        + (
            f" The score leaves out {listed(list(map(column_name, ignored)), 8)}."
            if len(ignored)
            else ""
        ),
        Bars(bars, ticks, "Score, on a logarithmic scale", counted(counts.max(), "row"), marker),
    )


def _position_section(is_alarm: Array) -> Section:
    shares, edges = (
        band_shares(is_alarm, _BINS),
        [*band_starts(len(is_alarm), _BINS).tolist(), len(is_alarm)],
    )
    bars = [
        Bar(
            share / shares.max(),
            True,
            f"Rows {edges[at]:,} to {edges[at + 1] - 1:,}: {percent(share)}",
        )
        for at, share in enumerate(shares.tolist())
    ]
    return Section(
        "Where the alarms are",
        "The share of alarms along the table. If the rows are in order of time, a run of alarms "
        "points to one event or to drift.",
        Bars(
            bars, row_ticks(len(is_alarm)), "Position of the row", f"{percent(shares.max())} alarms"
        ),
    )


def _alarm_section(alarms: dict[str, Any], total: int) -> Section:
    main = [causes[0] if causes else _Cause(None, None, None) for causes in alarms["causes"]]
    others = [
        "; ".join(map(_in_words, causes[1:])) if causes else "The row has no values."
        for causes in alarms["causes"]
    ]
    fields = [
        Field("Row", "text", alarms["row"]),
        Field("Main column", "text", [cause.column for cause in main]),
        Field("Seen", "value", [cause.seen for cause in main]),
        Field("Expected", "value", [cause.expected for cause in main]),
        Field("Score", "estimate", alarms["score"]),
        Field("p-value", "percent", alarms["p_value"]),
        *([Field("Also", "prose", others)] if any(others) else []),
    ]
    return Section(
        "Alarms",
        "Worst first, with the columns that add most to the score. The p-value is the share of "
        "ordinary rows that score as high. An unusual row need not be a wrong one.",
        Listing("alarms", fields, total),
    )


def _cause_section(causes: Counter[Any], n_shown: int) -> Section:
    names, counts = zip(*causes.most_common(), strict=True)
    fields = [
        Field("Column", "text", names),
        Field("Alarms", "count", counts),
        Field("Share", "meter", np.array(counts) / n_shown),
    ]
    return Section(
        "Causes",
        "How often each column is the main one, among the alarms that are listed.",
        Listing("causes", fields, len(names)),
    )
