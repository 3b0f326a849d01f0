"""The reports: their facts against the estimators' own answers, and the page in a real browser."""

import base64
import copy
import csv
import html
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from steadfit import Consensus, CrowdLDL4C, RGDRDetector, RobustPCA, TableCleaner, Votes, report
from steadfit._report import writing
from steadfit._report.alarms import _cause, _in_words
from steadfit._report.facts import MOST_ROWS, Field, Listing
from steadfit.metrics import krippendorff_alpha

MARKUP = """</td></script><img src=x onerror="document.title='run'">{{ 7 * 7 }}"""
FORMULA = "=1+1"
RNG = np.random.default_rng(0)


def make_table(n=400):
    weight = RNG.normal(70, 8, n).round(1)
    table = pd.DataFrame(
        {
            "name": [f"person {at:05}x" for at in range(n)],
            "weight": weight,
            MARKUP: (2.5 * weight + RNG.normal(0, 2, n)).round(1),
            "age": RNG.integers(20, 70, n),
            "team": np.where(weight > 70, FORMULA, "Zoë"),
        },
        index=[f"key {at:05}x" for at in range(n)],
    )
    table.iloc[5, 1] *= 1000
    table.iloc[9, 2] *= 10
    table.iloc[[5, 20, 21], 3] = np.nan
    return table


def make_votes(n=150):
    truth, skills = RNG.integers(3, size=n), np.array([0.9, 0.85, 0.8, 0.8, 0])
    picks = np.where(RNG.random((n, 5)) < skills, truth[:, None], RNG.integers(3, size=(n, 5)))
    labels = np.array([MARKUP, FORMULA, "Zoë"])[picks.ravel()]
    voters = np.tile(["ann", "bo", MARKUP, "007", "@guess"], n)
    return Votes.from_table(np.arange(n).repeat(5), voters, labels), truth


TABLE = make_table()
VOTES, TRUTH = make_votes()


@pytest.fixture(scope="module")
def cleaner():
    return TableCleaner().fit(TABLE)


@pytest.fixture(scope="module")
def detector():
    return RGDRDetector().fit(TABLE)


@pytest.fixture(scope="module")
def consensus():
    return Consensus().fit(VOTES)


def read_csv(address):
    content = base64.b64decode(html.unescape(address).partition(",")[2]).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(content, newline="")))


def downloads(page):
    found = re.findall(r'download="(\w+)\.csv" href="([^"]+)"', page.html)
    return {name: read_csv(address) for name, address in found}


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def test_a_cleaning_report_says_what_the_cleaner_did(cleaner):
    page, suspects, cleaned = (
        report(cleaner, TABLE),
        cleaner.suspects(TABLE),
        cleaner.transform(TABLE),
    )
    moved = 1 - cleaned["weight"].sum() / TABLE["weight"].sum()
    assert page.summary[0] == "The table has 400 rows and 5 columns, with 3 holes."
    assert f"filled 3 holes and repaired {suspects['repaired'].sum()} cells" in page.summary[1]
    assert f"“weight”, down {moved:.0%}" in page.summary[1]
    assert page.summary[3] == "“name” was not checked."
    files = downloads(page)
    assert column(files["columns"], "Kind") == ["text", "number", "number", "number", "category"]
    assert column(files["suspects"], "Row") == suspects["row"].tolist()
    assert column(files["suspects"], "Reason") == suspects["reason"].tolist()
    assert f"<s>{TABLE.iloc[5, 1]:,.0f}</s> {cleaned.iloc[5, 1]:g}" in page.html
    assert page.html.count('<td class="hole"') == 1  # row 5's age
    assert "A mark stands for about 3 rows" in page.html


def test_codes_for_a_hole_count_as_holes_and_a_kept_column_is_not_filled():
    table = TABLE[30:].assign(age=lambda rows: rows["age"].where(np.arange(370) > 3, -9))
    table.iloc[:2, 4], table.iloc[9, 1] = "?", np.nan
    page = report(TableCleaner(missing_values=[-9, "?"], keep="weight").fit(table), table)
    assert page.summary[0].endswith("with 7 holes.")
    assert page.summary[1] == "Cleaning filled 6 holes and changed none of its values."


def test_an_alarm_report_lists_the_detectors_alarms(detector):
    page, alarms = report(detector, TABLE), detector.alarms(TABLE)
    share = writing.percent(len(alarms) / 400)
    assert page.summary[0] == f"Of 400 rows, {len(alarms)} raise an alarm ({share})."
    assert f"row key 00005x, where “weight” is {TABLE.iloc[5, 1]:,.0f}" in page.summary[2]
    rows = downloads(page)["alarms"]
    assert column(rows, "Row") == alarms["row"].tolist()
    np.testing.assert_allclose(column(rows, "Score", float), alarms["score"])
    assert float(rows[0]["Expected"]) == pytest.approx(TABLE.iloc[5, 1] / 1000, rel=0.2)


def test_a_report_on_votes_has_the_voters_and_the_items_to_review(consensus):
    page, files = report(consensus), downloads(report(consensus, VOTES))
    assert page.summary[0] == "5 voters gave 750 votes on 150 items, choosing among 3 labels."
    assert f"alpha is {krippendorff_alpha(VOTES):.2f}" in page.summary[1]
    labels = VOTES.counts
    assert f"agree {(labels * (labels - 1)).sum() / (150 * 5 * 4):.0%} of" in page.summary[1]
    worst = files["voters"][0]
    assert (worst["Voter"], worst["Verdict"]) == ("'@guess", "guessing")
    assert float(worst["Accuracy low"]) < 1 / 3 < float(worst["Accuracy high"])
    priorities = consensus.review_priority_[column(files["items"], "Item", int)]
    assert (np.diff(priorities) <= 0).all()
    agreeing = labels[np.arange(150), consensus.consensus_.argmax(axis=1)].sum()
    assert sum(column(files["confusions"], "Votes", int)) == 750 - agreeing
    assert page.summary[3] == "Look at the 1 voter rated “guessing”, who gave 20% of the votes."
    assert f'class="interval" data-key="{worst["Accuracy"]}"' in page.html
    assert (page.html.count('<td class="agreed"'), page.html.count('<td class="confused"')) == (
        3,
        6,
    )
    calibrated = report(copy.copy(consensus).calibrate({0: consensus.predict(VOTES)[0]}))
    assert calibrated.summary[2].startswith("Judged by the sample of known labels")
    assert "were corrected on a sample" in calibrated.html


def test_votes_without_a_second_opinion_or_without_dissent():
    alone = report(Consensus().fit(Votes.from_wide(np.arange(42)[:, None] % 21)))
    assert alone.summary[1] == "No item has two votes, so agreement cannot be measured."
    assert column(downloads(alone)["labels"], "Agreement") == [""] * 21
    alike = report(Consensus().fit(Votes.from_wide(np.ones((9, 2), int), classes=[0, 1])))
    assert alike.summary[1] == "Two votes on the same item agree 100% of the time."
    assert "n/a" in alike.html and "confused</h2>" not in alike.html


def test_a_tie_is_marked_and_many_labels_are_cut_to_the_commonest():
    table = np.append(np.arange(42).repeat(2) % 21, [0, 1]).reshape(-1, 2)
    page = report(Consensus().fit(Votes.from_wide(table)))
    assert [row["Item"] for row in downloads(page)["items"] if "tied" in row["Majority"]] == ["42"]
    assert "These are the 20 commonest labels." in page.html
    assert page.html.count('<td class="confused"') == 1


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("name", ["cleaner", "detector"])
def test_every_library_gives_the_same_page(name, convert, request):
    model, table = request.getfixturevalue(name), TABLE.reset_index(drop=True)
    assert report(model, convert(table)).html == report(model, table).html


@pytest.fixture(scope="module")
def mixed():
    """A table with levels, and some of its rows with a mistake each."""
    weight = TABLE["weight"][30:].to_numpy()
    table = pd.DataFrame({"weight": weight, "height": TABLE[MARKUP][30:].to_numpy()})
    table = table.assign(big=weight > 70, team=np.where(weight > 65, "3+", "2"))
    batch = table.iloc[np.argsort(-weight)[10:14]].reset_index(drop=True)
    batch.loc[0, "big"], batch.loc[1, "team"] = False, "2"
    batch.loc[2, "weight"] /= 10
    return table, batch


def test_alarms_on_levels_and_on_an_empty_row(mixed):
    table, batch = mixed
    detector = RGDRDetector().fit(table)
    for rows, why in [
        (batch[:1], "where “big” is “False”, against an expected “True”"),
        (batch[1:2], "where “team” is “2”, against an expected “3+”"),
        (batch[1:2].astype({"team": int}), "where “team” is 2, against an expected “3+”"),
        (batch[:1].map(lambda _: None), "which has no values"),
    ]:
        assert report(detector, rows).summary[2:] == [f"The worst is row {rows.index[0]}, {why}."]
    rows = downloads(report(detector, pl.from_pandas(batch)))["alarms"]
    expected = {row["Main column"]: row["Expected"] for row in rows}
    assert (expected["big"], expected["team"]) == ("True", "3+")
    assert "Also" not in rows[0]


def test_a_value_that_was_expected_is_not_set_against_itself():
    assert _in_words(_cause("rooms", 1234, 1234.0, "integer")) == "“rooms” is 1234, as expected"


def test_the_scores_get_ticks_whatever_the_cutoff(detector):
    def ticks(page):
        return re.findall(
            r">([\d.,]+)</span>", page.html.split('class="ticks"')[1].split("</div")[0]
        )

    assert {"1", "2", "5"} <= set(ticks(report(detector, TABLE[30:])))
    assert {tick.strip("0.,") for tick in ticks(report(detector, TABLE))} == {"1"}
    page = report(RGDRDetector().fit(np.ones((20, 2))), [[1, 1], [1, 2]])  # whose cutoff is 0
    assert page.summary[2] == "The worst is row 1, where column 1 is 2, against an expected 1."
    assert "1" in ticks(page)


def test_doubtful_cells_and_repairs_that_move_no_sum(mixed):
    table, batch = mixed
    cleaner = TableCleaner(repair=0.999).fit(table)
    page = report(cleaner, pl.from_pandas(batch))
    moved = cleaner.transform(batch)["weight"].sum() / batch["weight"].sum() - 1
    assert page.summary[1].endswith(f"“weight”, up {moved:.0%}.")
    assert page.summary[2] == "It leaves 1 doubtful cell for a person to check, in “team”."
    assert f">+{moved:.0%}<" in page.html and page.html.count('<td class="left"') == 1
    assert f'data-key="{cleaner.transform(batch)["weight"][2]}"' in page.html
    assert report(cleaner, batch.to_numpy()).summary[2].endswith("in column 3.")
    page = report(TableCleaner(repair=0.5).fit(table), batch[1:2])
    assert page.summary[1] == "Cleaning repaired 1 cell, and no column's sum moved."
    page = report(cleaner, batch[3:].assign(team=None))
    assert page.summary[1] == "Cleaning filled 1 hole and changed none of its values."


def test_a_wide_table_shows_its_worst_columns_first():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 42))).add_prefix("x")
    table.iloc[0], table.iloc[:5, 41] = np.nan, np.nan
    table = table.assign(**{name: TABLE["name"][:60].to_numpy() for name in "abcd"})
    page = report(TableCleaner().fit(table), table)
    assert page.summary[3] == "“a”, “b”, “c” and 1 more were not checked."
    counts = [(int(row["Suspects"]), int(row["Holes"])) for row in downloads(page)["columns"]]
    assert counts == sorted(counts, reverse=True) and (0, 5) in counts
    assert "These are the 40 columns with the most." in page.html
    narrow = table.iloc[:, :2]
    assert "The other columns" not in report(TableCleaner().fit(narrow), narrow).html


def test_repeated_row_labels_and_reordered_columns_mislead_nothing(cleaner):
    turned = TABLE.iloc[:, ::-1].set_axis(["same"] * 400)
    expected = [row | {"Row": "same"} for row in downloads(report(cleaner, TABLE))["suspects"]]
    assert downloads(report(cleaner, turned))["suspects"] == expected


def test_a_column_without_a_name_keeps_its_own_suspects():
    table = TABLE.iloc[:, 1:3].set_axis([np.nan, "height"], axis=1)
    rows = downloads(report(TableCleaner().fit(table), table.iloc[:, ::-1]))["suspects"]
    found = {row["Column"]: float(row["Value"]) for row in rows}
    assert found == {"": table.iloc[5, 0], "height": table.iloc[9, 1]}


def test_arrays_pipelines_and_nothing_to_tell(cleaner):
    X = TABLE.iloc[30:, 1:4].to_numpy()
    page = report(TableCleaner().fit(X), X)
    assert page.summary[1:] == ["Cleaning changed none of its values.", "No cell looks doubtful."]
    assert "no hole and no suspect" in page.html and list(downloads(page)) == ["columns"]
    pipeline = make_pipeline(StandardScaler(), RGDRDetector()).fit(X)
    usual = X[pipeline.predict(X) == 1]
    assert report(pipeline, usual).summary[0].endswith("none raises an alarm.")
    assert report(cleaner, TABLE[:1]).summary[0].startswith("The table has 1 row and")
    crowd = CrowdLDL4C().fit(np.eye(3)[TRUTH], VOTES)
    assert report(crowd, np.eye(3)[TRUTH], title="Batch 7").html.count("Batch 7") == 2
    anonymous = Consensus().fit(Votes.from_counts(VOTES.counts))
    assert report(anonymous).summary[0].startswith("Anonymous voters gave 750 votes")


@pytest.mark.filterwarnings("ignore:Far more cells were overwritten")
def test_it_holds_only_the_rows_that_it_shows(cleaner, detector):
    table = pd.concat([TABLE[30:]] * 12, ignore_index=True)
    table.index = [f"key {at:05}x" for at in range(len(table))]
    table.iloc[::2, 1] *= 1000
    for model, name in ((cleaner, "suspects"), (detector, "alarms")):
        page = report(model, table)
        shown = column(downloads(page)[name], "Row")
        assert len(shown) == MOST_ROWS
        assert set(re.findall(r"key \d+x", page.html)) == set(shown)
        assert "person 0" not in page.html
        assert name == "suspects" or "of the worst 500 alarms" in page.summary[3]
        assert len(page.html.encode()) < 1_000_000


@pytest.mark.parametrize(
    "typed",
    [
        "=1+1",
        " +1",
        "-x",
        "@a",
        "\t=1",
        "007",
        "1e5",
        "1-2",
        "3/4",
        "MARCH1",
        "5%",
        "TRUE",
        "1" * 18,
    ],
)
def test_text_that_a_spreadsheet_would_change_is_marked_as_text(typed):
    kept = ["Zoë", 'a;"b",\n=c', "42", "rock 2", -3.5, 2**40]
    listing = Listing("a", [Field("a", "text", [typed, *kept, 2**60])], 0)
    cells = column(read_csv(writing.csv_address(listing)), "a")
    assert cells == ["'" + typed, *map(str, kept), f"'{2**60}"]


def test_numbers_are_written_as_a_person_would():
    scores = [0.66512, 1000.0, 1234.567, 44702.3]
    assert list(map(writing.estimate, scores)) == ["0.665", "1000", "1235", "44,702"]
    shares = [0, 1e-5, 0.0123, 0.5, 0.999, 1]
    assert list(map(writing.percent, shares)) == ["0%", "<0.01%", "1.2%", "50%", ">99%", "100%"]
    assert list(map(writing.change, [0, 0.5, -0.5])) == ["0%", "+50%", "\u221250%"]
    assert [writing.counted(n, "row") for n in (0, 1, 1200)] == ["no rows", "1 row", "1,200 rows"]


def test_names_are_written_as_a_person_would():
    days = pd.DatetimeIndex(["2026-03-01 00:00", "2026-03-01 09:30"]).to_numpy()
    assert list(map(writing.text, days)) == ["2026-03-01", "2026-03-01 09:30:00"]
    assert writing.text(None) == ""
    assert writing.text(("north", 7)) == "north / 7"
    assert writing.text("x" * 999) == "x" * 199 + "…"


def test_votes_that_look_odd_as_counts_get_their_report():
    table = np.array([["no"] * 3 + ["yes", "yes", "maybe"]] * 12)  # "no" has half of each row
    model = Consensus().fit(Votes.from_wide(table, np.unique(table)))
    assert "12 items" in report(model).summary[0]


def test_mistakes_are_named(cleaner, detector, consensus):
    with pytest.raises(ValueError, match="X has no rows"):
        report(detector, TABLE[:0])
    with pytest.raises(TypeError, match="got RobustPCA"):
        report(RobustPCA(), TABLE)
    with pytest.raises(NotFittedError):
        report(Consensus())
    with pytest.raises(ValueError, match="needs the rows"):
        report(cleaner)
    with pytest.raises(ValueError, match="votes of the fit"):
        report(consensus, VOTES[:20])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_tables_sort_text_stays_text_and_a_phone_needs_no_panning(
    cleaner, detector, consensus, tmp_path
):
    probe = Path(__file__).with_name("probe.js").read_text()
    frames = []
    for at, page in enumerate([report(cleaner, TABLE), report(detector, TABLE), report(consensus)]):
        page.save(tmp_path / "saved.html")
        assert (tmp_path / "saved.html").read_text("utf-8") == page.html
        # As a notebook shows it, with a script that uses the page and tells what happened.
        page.html += f"<script>const place = {at};{probe}</script>"
        frames.append(f'<div style="width: 360px">{page._repr_html_()}</div>')
    listener = "<script>onmessage = e => out.append(JSON.stringify(e.data) + '\\n')</script>"
    host = f'<meta charset="utf-8"><pre id="out"></pre>{listener}{"".join(frames)}'
    (tmp_path / "notebook.html").write_text(host, "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    options += ["--disable-features=IsolateSandboxedIframes", "--virtual-time-budget=5000"]
    command = ["chromium", *options, "--dump-dom", (tmp_path / "notebook.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    lines = html.unescape(re.search(r'<pre id="out">(.*?)</pre>', dom, re.DOTALL)[1]).splitlines()
    seen = sorted(map(json.loads, lines), key=lambda one: one["place"])

    assert [one["title"] for one in seen] == [
        "Cleaning report",
        "Alarm report",
        "Report on the votes",
    ]
    for one in seen:
        assert MARKUP in one["text"]
        assert (one["images"], one["requests"], one["overflow"]) == (0, 0, 0)
    assert seen[0]["sorted"]["columns Holes"] == [["0"] * 4 + ["3"], ["3"] + ["0"] * 4]
    rising, falling = seen[2]["sorted"]["items Item"]
    assert rising == falling[::-1] == [str(item) for item in range(150)]
    scores = [float(text.replace(",", "")) for text in seen[1]["sorted"]["alarms Score"][0]]
    assert scores == sorted(scores)
    assert seen[2]["visible"] == [12, 150]
