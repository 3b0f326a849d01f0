"""The facts of a consensus."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from steadfit._labels import Votes
from steadfit._report import writing
from steadfit._report.facts import (
    MOST_ROWS,
    Bar,
    Bars,
    Cell,
    Facts,
    Field,
    Grid,
    Listing,
    Section,
    columns_of,
    floats_of,
)
from steadfit._report.writing import counted, listed, percent, quoted
from steadfit._typing import Array
from steadfit.metrics import krippendorff_alpha

_GRID_LABELS = 20
_BINS = 20
_POOR = ("weak", "guessing", "one label", "contrary")


def vote_facts(model: Any, X: Any) -> Facts:
    if not hasattr(model, "vote_counts_"):
        raise ValueError("This model holds no votes to report on. Fit it again, on Votes.")
    counts, consensus, classes = model.vote_counts_, model.consensus_, model.classes_.tolist()
    if isinstance(X, Votes) and not np.array_equal(X.counts.sum(axis=0), counts.sum(axis=0)):
        raise ValueError("A report describes the votes of the fit. Fit on these, or leave X out.")
    n_items, n_votes = len(counts), int(counts.sum())
    items, sureness = model.item_report(), consensus.max(axis=1)
    voters = columns_of(model.voter_report()) if len(getattr(model, "voters_", ())) else None
    alpha, agreement = _agreement(counts)
    n_wrong = float((1 - sureness).sum())
    # The votes for each label on the items of each label, by the consensus.
    joint = np.zeros((len(classes), len(classes)))
    np.add.at(joint, consensus.argmax(axis=1), counts)

    basis = (
        "Judged by the sample of known labels"
        if model.calibrated_
        else "By the model's own estimate"
    )
    who = "Anonymous voters" if voters is None else counted(len(voters["voter"]), "voter")
    summary = [
        f"{who} gave {counted(n_votes, 'vote')} on {counted(n_items, 'item')}, choosing among "
        f"{counted(len(classes), 'label')}.",
        "No item has two votes, so agreement cannot be measured."
        if np.isnan(agreement)
        else f"Two votes on the same item agree {percent(agreement)} of the time"
        + (
            "."
            if np.isnan(alpha)
            else f" (Krippendorff's alpha is {alpha:.2f}, where 0 is chance and 1 is perfect)."
        ),
        f"{basis}, the chosen label is wrong for about {float(f'{n_wrong:.3g}'):,.0f} of the "
        f"items ({percent(n_wrong / n_items)}).",
        *_who_to_check(voters),
    ]
    figures = [
        (f"{n_items:,}", "items"),
        (f"{n_votes / n_items:.3g}", "votes per item"),
        ("n/a" if np.isnan(alpha) else f"{alpha:.2f}", "agreement (alpha)"),
        (percent(1 - n_wrong / n_items), "estimated accuracy"),
    ]
    sections = [
        _review_section(items, counts, classes),
        *([] if voters is None else [_voter_section(voters)]),
        _label_section(joint, consensus, counts, classes),
        *_confusion_sections(joint, classes),
        _sureness_section(sureness, model.calibrated_),
    ]
    return Facts("Report on the votes", summary, figures, sections)


def _agreement(counts: Array) -> tuple[float, float]:
    """Krippendorff's alpha, and the chance that another vote on its item agrees with a vote."""
    several = counts[counts.sum(axis=1) > 1]
    if not len(several):
        return np.nan, np.nan
    agreement = float(_agreeing(several).sum() / several.sum())
    if np.count_nonzero(several.sum(axis=0)) < 2:
        return np.nan, agreement
    return krippendorff_alpha(Votes.from_counts(several, range(counts.shape[1]))), agreement


def _agreeing(counts: Array) -> Array:
    """For each label, the sum over its votes of the share of the item's other votes that agree."""
    return (counts * (counts - 1.0) / (counts.sum(axis=1, keepdims=True) - 1)).sum(axis=0)


def _who_to_check(voters: dict[str, Array] | None) -> list[str]:
    if voters is None:
        return []
    is_poor = np.isin(voters["verdict"], _POOR)
    if not is_poor.any():
        return ["The votes do not show any voter to be clearly worse than the rest."]
    verdicts = Counter(voters["verdict"][is_poor]).most_common()
    kinds = [quoted(name) + f" ({count:,})" * (len(verdicts) > 1) for name, count in verdicts]
    share = voters["n_votes"][is_poor].sum() / voters["n_votes"].sum()
    return [
        f"Look at the {counted(is_poor.sum(), 'voter')} rated {listed(kinds, len(_POOR))}, who "
        f"gave {percent(share)} of the votes."
    ]


def _review_section(items: Any, counts: Array, classes: list[Any]) -> Section:
    first = np.argsort(-floats_of(items, "review_priority"), kind="stable")[:MOST_ROWS]
    shown = columns_of(items, first)
    most = counts[first].max(axis=1, keepdims=True)
    is_tied = ((counts[first] == most) & (most > 0)).sum(axis=1) > 1
    majorities = [
        f"{writing.text(label)} (tied)" if tied else label
        for label, tied in zip(shown["majority"], is_tied, strict=True)
    ]
    votes = [
        ", ".join(
            f"{writing.text(classes[label])} \u00d7{row[label]:g}"
            for label in np.argsort(-row, kind="stable")[: np.count_nonzero(row)]
        )
        for row in counts[first]
    ]
    fields = [
        Field("Item", "text", shown["item"]),
        Field("Label", "text", shown["label"]),
        Field("Chance it is right", "chance", shown["probability"]),
        Field("Majority", "text", majorities),
        Field("Chance it is wrong", "chance", shown["review_priority"]),
        Field("Votes", "prose", votes),
    ]
    return Section(
        "Items to review first",
        "The items on which a simple majority, or the first of tied labels, is most likely to be "
        "wrong. The label can differ from it, because a vote counts by how reliable its voter is.",
        Listing("items", fields, len(counts)),
    )


def _voter_section(voters: dict[str, Array]) -> Section:
    """Those who need a look come first, so that a long list is never cut before them."""
    order = np.lexsort((-voters["n_votes"].astype(float), ~np.isin(voters["verdict"], _POOR)))
    shown = {name: values[order[:MOST_ROWS]] for name, values in voters.items()}
    accuracy = zip(shown["accuracy"], shown["accuracy_low"], shown["accuracy_high"], strict=True)
    mistakes = [
        f"{quoted(voted)} for {percent(rate)} of {quoted(true)}"
        for true, voted, rate in zip(
            shown["mistakes"], shown["mistakes_for"], shown["mistake_rate"], strict=True
        )
    ]
    fields = [
        Field("Voter", "text", shown["voter"]),
        Field("Verdict", "tag", shown["verdict"]),
        Field("Votes", "count", shown["n_votes"]),
        Field("Accuracy", "interval", list(accuracy)),
        Field("Agreement", "percent", shown["agreement"]),
        Field("Commonest mistake", "prose", mistakes),
    ]
    return Section(
        "Voters",
        "Each voter's estimated accuracy, with a 90% interval, and their agreement with the chosen "
        "labels. Those who should be looked at come first, and then the busiest. Read some of a "
        "person's votes before you act on a verdict.",
        Listing("voters", fields, len(order)),
    )


def _label_section(joint: Array, consensus: Array, counts: Array, classes: list[Any]) -> Section:
    n_items = np.bincount(consensus.argmax(axis=1), minlength=len(classes))
    several = counts[counts.sum(axis=1) > 1]
    agreeing, compared = _agreeing(several), several.sum(axis=0)
    order = np.argsort(-n_items, kind="stable")
    fields = [
        Field("Label", "text", [classes[at] for at in order]),
        Field("Items", "count", n_items[order]),
        Field("Votes", "count", joint.sum(axis=0)[order].astype(np.intp)),
        Field(
            "Agreement",
            "meter",
            [agreeing[at] / compared[at] if compared[at] else None for at in order],
        ),
    ]
    return Section(
        "Agreement",
        "For each label: when one vote gives it, how often another vote on that item does too.",
        Listing("labels", fields, len(classes)),
    )


def _confusion_sections(joint: Array, classes: list[Any]) -> list[Section]:
    shares = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1)
    others = joint - np.diag(joint.diagonal())
    worst = np.argsort(-others, axis=None, kind="stable")[: np.count_nonzero(others)]
    if not len(worst):
        return []
    chosen, voted = np.unravel_index(worst[:MOST_ROWS], joint.shape)
    fields = [
        Field("Label of the item", "text", [classes[at] for at in chosen]),
        Field("Voted as", "text", [classes[at] for at in voted]),
        Field("Votes", "count", joint[chosen, voted].astype(np.intp)),
        Field("Share of its votes", "meter", shares[chosen, voted]),
    ]
    shown = np.sort(np.argsort(-joint.sum(axis=1), kind="stable")[:_GRID_LABELS]).tolist()
    deepest = max((shares * (others > 0))[np.ix_(shown, shown)].max(), 0.1)

    def cell(row: int, column: int) -> Cell:
        share, title = shares[row, column], counted(joint[row, column], "vote")
        if share < 0.005:
            return Cell("", title=title)
        tone, depth = ("agreed", share) if row == column else ("confused", share / deepest)
        return Cell(f"{share:.0%}", tone, depth, title)

    grid = Grid(
        "Label \u2193  Vote \u2192",
        [classes[at] for at in shown],
        [(classes[row], [cell(row, column) for column in shown]) for row in shown],
    )
    said = "Each row shows how the votes fell on the items that were given its label."
    if len(shown) < len(classes):
        said += f" These are the {len(shown)} commonest labels."
    return [
        Section("Labels that are confused", said, grid),
        Section(
            "The commonest confusions",
            "A pair near the top may need a clearer instruction, or may be one label.",
            Listing("confusions", fields, len(worst)),
        ),
    ]


def _sureness_section(sureness: Array, is_calibrated: bool) -> Section:
    counts = np.histogram(sureness.clip(0, 1), _BINS, (0, 1))[0]
    bars = [
        Bar(
            count / counts.max(),
            False,
            f"{at / _BINS:.0%} to {(at + 1) / _BINS:.0%}: {counted(count, 'item')}",
        )
        for at, count in enumerate(counts.tolist())
    ]
    ticks = [(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)]
    return Section(
        "How sure the labels are",
        "These chances were corrected on a sample of items with known labels."
        if is_calibrated
        else "These chances rest on the votes, where a mistake that most voters share leaves no "
        "trace. Only a random sample of items with known labels can measure that.",
        Bars(bars, ticks, "Chance that the label is right", counted(counts.max(), "item")),
    )
