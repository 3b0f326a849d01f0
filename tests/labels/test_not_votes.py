"""What real files hold besides votes: each gives the clean result, or an error with the cause."""

import io
import re
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from steadfit import LDL4C, CrowdLDL4C, Votes, load, save
from steadfit._labels import ballots_of
from steadfit.datasets import make_votes, votes_to_distribution

pytestmark = pytest.mark.filterwarnings("error")
_, CLEAN, _, _ = make_votes(120, n_voters=8, accuracy=[0.8] * 8, random_state=0)
BALLOTS = ballots_of(CLEAN)
NAMES = np.array(["blue", "green", "red"])
LONG = pd.DataFrame({"item": BALLOTS.rows + 1, "voter": BALLOTS.voters, "label": BALLOTS.labels})
LONG["voter"] = "v" + LONG["voter"].astype(str)
WORDS = LONG.assign(label=NAMES[LONG["label"]])
COUNTS = pd.DataFrame(CLEAN.counts, columns=NAMES)


def read(table, **options):
    return Votes.from_table(*(table[name] for name in table.columns), **options)


def wide(table):
    return table.pivot(index="item", columns="voter", values="label")


def assert_clean(votes):
    assert_array_equal(votes.counts, CLEAN.counts)


@pytest.mark.parametrize(
    "ids", [np.arange(120), 7 * np.random.default_rng(0).permutation(120), CLEAN.n_votes]
)
def test_ids_or_totals_among_counts(ids):
    for table in (COUNTS.assign(other=ids), np.column_stack([ids, COUNTS])):
        with pytest.raises(ValueError, match=r"seems to hold (ids|totals).*classes"):
            Votes.from_counts(table)
    with pytest.raises(ValueError, match="'other', which are not among classes"):
        Votes.from_counts(COUNTS.assign(other=ids), classes=NAMES)
    assert Votes.from_counts(COUNTS.assign(other=ids), classes=[*NAMES, "other"]).shape == (120, 4)


@pytest.mark.parametrize("other", [np.arange(120) // 3 + 100, 1990 + np.arange(120) % 7, 2024])
def test_repeated_ids_and_years_among_counts(other):
    uneven = COUNTS * (1 + np.arange(120)[:, None] % 2)
    with pytest.raises(ValueError, match=r"'other' of counts.*dwarf"):
        Votes.from_counts(uneven.assign(other=other))
    rare = np.random.default_rng(0).binomial([200, 100], [0.9, 0.01], (120, 2))
    rare[7] = 60, 90  # a label that is rare still wins somewhere
    assert_array_equal(Votes.from_counts(rare).counts, rare)


@pytest.mark.parametrize("names", [["n_yes", "n_no"], ["Yes votes", "No votes"], ["yes%", "other"]])
def test_columns_of_counts_do_not_take_each_others_labels(names):
    table = pd.DataFrame([[3, 1]], columns=names)
    with pytest.raises(ValueError, match="would count for 'no', and not for 'yes'"):
        Votes.from_counts(table, classes=["no", "yes"])
    assert Votes.from_counts(table, classes=["yes", "no"]).counts.tolist() == [[1, 3]]


def test_a_few_rows_of_ids_are_known_by_their_name_and_large_counts_are_no_ids():
    with pytest.raises(ValueError, match="'item_id' of counts"):
        Votes.from_counts(COUNTS[:3].assign(item_id=[4, 5, 9]))
    with pytest.raises(ValueError, match="most values in 'item'"):
        Votes.from_wide(wide(LONG)[:3].reset_index())
    large = np.random.default_rng(0).integers(10_000, size=(30, 3))
    assert_array_equal(Votes.from_counts(large).counts, large)


def test_the_header_of_counts_is_matched_by_name():
    backwards = COUNTS[NAMES[::-1]]
    assert_clean(Votes.from_counts(backwards, classes=NAMES))
    assert_clean(
        Votes.from_counts(backwards.rename(columns=" {} ".format), classes=np.char.upper(NAMES))
    )
    assert_clean(Votes.from_counts(backwards.add_prefix("n_"), classes=NAMES[::-1]))
    assert_clean(Votes.from_counts(backwards.to_numpy(), classes=[2, 1, 0]))
    split = COUNTS.assign(red=COUNTS["red"] // 2, **{"red ": 0, "RED": (COUNTS["red"] + 1) // 2})
    assert_clean(Votes.from_counts(split))
    assert Votes.from_counts(COUNTS, classes=[*NAMES, "white"]).counts[:, 3].sum() == 0


@pytest.mark.parametrize(
    "mark", ["-", "?", "—", "NA", "n/a", "#N/A", "x", "none", 0, -1, -99, 9, 999]
)
@pytest.mark.parametrize("table", [LONG.assign(label=LONG["label"] + 1), WORDS])
def test_a_mark_for_no_vote(table, mark):
    filled = wide(table).astype(object).fillna(mark)
    melted = filled.melt(ignore_index=False).reset_index()
    for call in (lambda **o: Votes.from_wide(filled, **o), lambda **o: read(melted, **o)):
        with pytest.raises(ValueError, match=r"may stand for no vote.*abstain=.*classes"):
            call()
        assert_clean(call(abstain=mark))
        assert call(classes=[*table["label"].unique(), mark]).n_votes.min() == 8


@pytest.mark.parametrize(
    "labels",
    [
        ["+", "-", "0"],
        ["*", "**", "***"],
        ["none", "racism", "sexism"],
        ["C", "C#", "C++"],
        ["A>B", "B>A", "tie"],
        ["cat beats dog", "dog beats cat", "tie"],
        ["light", "blue", "light blue"],
        ["r&b", "rock/pop", "jazz"],
        ["👍", "👎", "unsure"],
        ["1", "2", "3+"],
        [1, 2, 10],
        [-1, 0, 1],
        [7, 8, 9],
    ],
)
def test_odd_but_real_labels_are_read(labels):
    votes = read(LONG.assign(label=np.array(labels)[LONG["label"]]))
    assert votes.classes.tolist() == sorted(labels)


@pytest.mark.parametrize(("table", "mark"), [(WORDS, "none"), (LONG, 3)])
def test_a_filler_in_a_table_that_also_has_gaps(table, mark):
    filled = wide(table).astype(object).fillna(mark)
    for gaps in (
        filled.assign(empty=None),
        filled.mask((filled == mark) & np.eye(120, 8, 0, bool)),
    ):
        with pytest.raises(ValueError, match=f"abstain={mark!r}"):
            Votes.from_wide(gaps)


def test_the_error_names_the_value_that_fills_the_table():
    signs = wide(LONG.assign(label=np.where(LONG["label"], 1, -1)))
    with pytest.raises(ValueError, match="abstain=0"):
        Votes.from_wide(signs.fillna(0))


@pytest.mark.parametrize("codes", [[-9, -8], [98, 99], [97, 98, 99]])
def test_a_surveys_codes_for_no_answer(codes):
    labels = np.r_[codes, LONG["label"][len(codes) :]]
    with pytest.raises(ValueError, match=re.escape(f"abstain={codes}")):
        read(LONG.assign(label=labels))


def test_one_named_mark_does_not_excuse_another():
    with pytest.raises(ValueError, match="abstain='-'"):
        Votes.from_wide([["a", "b", "skip", "-"]], abstain="skip")


def test_minus_one_is_no_scale_if_the_voters_do_not_agree_on_it():
    skips = np.random.default_rng(0).random(len(LONG)) < 0.2
    with pytest.raises(ValueError, match="abstain=-1"):
        read(LONG.assign(label=np.where(skips, -1, LONG["label"] % 2)))


def test_a_label_that_is_very_common_is_no_filler():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, (300, 1), p=[0.9, 0.05, 0.05])
    table = np.where(rng.random((300, 5)) < 0.7, truth, 0)
    assert Votes.from_wide(table).shape == (300, 3)


@pytest.mark.parametrize(
    "others",
    [
        {"id": np.arange(120)},
        {"id": np.arange(120), "copy": np.arange(120)},
        {"text": [f"song {row}" for row in range(120)]},
        {"state": ["checked"] * 120},
        {"notes": [f"note {row}" if row % 20 == 0 else None for row in range(120)]},
    ],
)
@pytest.mark.parametrize("table", [LONG, WORDS])
def test_a_column_that_is_no_voter(table, others):
    with pytest.raises(ValueError, match=f"most values in '{next(iter(others))}'.*index_col"):
        Votes.from_wide(wide(table).assign(**others))


@pytest.mark.parametrize("table", [LONG, WORDS, WORDS.assign(item="s" + WORDS["item"].astype(str))])
def test_files_that_were_joined_with_their_headers(table):
    text = "".join(part.to_csv(index=False) for part in (table[:99], table[99:200], table[200:]))
    joined = pd.read_csv(io.StringIO(text))
    for columns in (
        [joined[name] for name in joined],
        [joined[name].tolist() for name in joined],
        [joined["item"], None, joined["label"]],
        pl.read_csv(io.StringIO(text), infer_schema=False).get_columns(),
    ):
        with pytest.raises(ValueError, match="Row 99 looks like a header"):
            Votes.from_table(*columns)


def test_small_files_that_were_joined():
    with pytest.raises(ValueError, match="Row 2 looks like a header"):
        Votes.from_table(["a", "a", "task", "b"], ["x", "y", "who", "x"], [0, 1, "answer", 1])
    with pytest.raises(ValueError, match="Row 1 of table looks like a header"):
        Votes.from_wide(pd.read_csv(io.StringIO("ann,bo\nno,yes\nann,bo\nyes,no\n")))


def test_columns_whose_index_pairs_them_in_another_order():
    for reader in (Votes.from_table, Votes.per_label):
        with pytest.raises(ValueError, match="same index in different orders"):
            reader(WORDS["item"], WORDS["voter"], WORDS["label"].sort_values())


def test_a_footer_and_a_rare_vote():
    with pytest.raises(ValueError, match="footer"):
        read(pd.read_csv(io.StringIO(LONG.to_csv(index=False) + "Total,,360\n")))
    assert read(pd.read_csv(io.StringIO(WORDS.to_csv(index=False) + "121,v1,teal\n"))).shape == (
        121,
        4,
    )


@pytest.mark.parametrize("table", [LONG, WORDS])
def test_a_header_among_the_rows_of_a_wide_table(table):
    text = wide(table).to_csv()
    for messy in ("My survey" + "," * 8 + "\n" + text, text + text):
        with pytest.raises(ValueError, match="looks like a header"):
            Votes.from_wide(pd.read_csv(io.StringIO(messy), index_col=0))


@pytest.mark.parametrize(
    "spell", ["{}.0".format, "{},0".format, "{:04}".format, " {}".format, float]
)
@pytest.mark.parametrize("order", [None, range(1, 121), [str(row) for row in range(1, 121)]])
def test_a_second_batch_that_writes_its_ids_another_way(spell, order):
    ids = [spell(item) if row % 2 else item for row, item in enumerate(LONG["item"])]
    assert_clean(Votes.from_table(ids, LONG["voter"], LONG["label"], order))
    assert len(Votes.from_table(LONG["voter"], ids, LONG["label"]).voters) == 120


@pytest.mark.parametrize("spell", ["S-{}".format, "s_{:03}".format, "audio/s-{}.mp3".format])
def test_votes_do_not_vanish_under_a_similar_id(spell):
    order = [f"s-{row}" for row in range(1, 121)]
    ids = [spell(item) if row % 2 else f"s-{item}" for row, item in enumerate(LONG["item"])]
    with pytest.raises(ValueError, match=r"would be left out.*merge_ids=False"):
        read(LONG.assign(item=ids), order=order)
    assert read(LONG.assign(item=ids), order=order, merge_ids=False).n_votes.sum() == 180


@pytest.mark.parametrize("spell", ["s_{}".format, "s-{:03}".format, "s-{}.mp3".format])
def test_a_second_batch_does_not_split_the_items(spell):
    ids = [spell(item) if row % 2 else f"s-{item}" for row, item in enumerate(LONG["item"])]
    with pytest.raises(ValueError, match=r"many ids in two ways.*merge_ids=False"):
        read(LONG.assign(item=ids))
    assert len(read(LONG.assign(item=ids), merge_ids=False)) == len(set(ids))
    grid = [f"{a}-{b}" for a in range(1, 30) for b in range(1, 30)]  # with 1-12 and 11-2
    assert len(Votes.from_table(grid, None, np.arange(len(grid)) % 2)) == len(grid)


def test_ids_that_may_be_one_or_two():
    table = pd.DataFrame({"item": ["a", "A", "b"], "voter": list("xyx"), "label": [0, 1, 1]})
    for twins in (table, table[["voter", "item", "label"]]):
        with pytest.raises(ValueError, match=r"letter case: 'A', 'a'.*merge_ids"):
            read(twins)
    assert read(table, merge_ids=True).n_votes.tolist() == [2, 1]
    assert len(read(table, merge_ids=False)) == len(read(table, order=["a", "A", "b"])) == 3
    files = table.assign(item=["train/7.jpg", "test/7.jpg", "train/8.jpg"])
    assert len(read(files, order=["train/7.jpg", "train/8.jpg"])) == 2
    padded = table.assign(item=["7", "007", "8"])
    assert read(padded, order=["007", "7"]).counts.tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="spreadsheet has rounded"):
        read(table.assign(item=["1.23457E+11", "5", "6"]))
    with pytest.raises(ValueError, match="would be left out"):
        read(table.assign(item=["1", "image 2", "3"]), order=[1, 2, 3])
    with pytest.raises(ValueError, match="'img2', which is not in order"):
        read(table.assign(item=["1", "img2", "3"]), order=[1, 2, 3])
    assert (
        len(read(table.assign(item=["train 1", "test 1", "test 2"]), order=["train 1", "train 2"]))
        == 2
    )


def test_rows_that_a_join_has_repeated():
    tripled = pd.concat([LONG] * 3)
    assert_clean(read(tripled))
    assert_array_equal(read(tripled, repeats="count").counts, 3 * CLEAN.counts)
    assert_array_equal(read(tripled.assign(voter=None)).counts, 3 * CLEAN.counts)


@pytest.mark.parametrize(
    "labels",
    [
        ["red#blue", "blue#red"],
        ["red, blue", "red", "Blue"],
        ["red|blue", "blue|red|", "green"],
        ['["red", "blue"]', '["red"]', '["blue"]'],
        ["[RED] [BLUE]", "[BLUE] [RED]"],
        ["red blue", "blue red", "red"],
    ],
)
def test_cells_that_list_several_labels(labels):
    with pytest.raises(ValueError, match=r"Votes\.per_label"):
        Votes.from_table([1] * len(labels), None, labels)
    assert Votes.from_wide([labels], classes=labels).classes.tolist() == labels


def test_lists_of_votes_have_no_voters():
    lists = WORDS.groupby("item")["label"].agg(sorted)
    for table in (lists, lists.tolist(), pl.Series(lists.tolist()), np.array(lists.tolist())):
        votes = Votes.from_wide(table)
        assert_clean(votes)
        assert len(votes.voters) == 0
    padded = [row[: 2 + at % 2] + [None] * (1 - at % 2) for at, row in enumerate(lists)]
    assert len(Votes.from_wide(pd.DataFrame(padded)).voters) == 0
    with pytest.raises(ValueError, match="most values in 0"):
        Votes.from_wide([[item, *row] for item, row in lists.items()])
    assert_array_equal(Votes.from_wide(lists).items, lists.index)
    assert len(Votes.from_wide(wide(WORDS).to_numpy().tolist()).voters) == 8
    first_is_absent = pd.DataFrame([[None, 0, 1], [None, 1, 1]] * 20)
    assert Votes.from_wide(first_is_absent).voters.tolist() == [1, 2]
    one_always_says_yes = np.arange(60)[:, None] % 2 | [0, 0, 1]
    assert len(Votes.from_wide(one_always_says_yes).voters) == 3


@pytest.mark.parametrize("labels", [np.arange(9000) // 3, np.arange(100), np.arange(400_000)])
def test_ids_and_free_text_are_no_labels(labels):
    for column in (labels, "note " + pd.Series(labels[:9000]).astype(str)):
        with pytest.raises(ValueError, match=r"different labels.*free text.*classes"):
            Votes.from_table(np.arange(len(column)) // 2, None, column)


def test_every_public_set_is_read_as_it_is(data_dir):
    files = [*data_dir.glob("votes/*/votes.csv*"), *data_dir.glob("crowd/*/votes.csv")]
    assert len(files) == 28
    for file in files:
        table = pd.read_csv(file, keep_default_na=False)
        expected = table.drop_duplicates().value_counts(["item", "label"]).unstack(fill_value=0)
        assert_array_equal(read(table).counts, expected.sort_index().sort_index(axis=1))
    counts = pd.read_csv(data_dir / "crowd" / "movie_reviews" / "counts.csv")
    with pytest.raises(ValueError, match="'item' of counts"):
        Votes.from_counts(counts)
    assert Votes.from_counts(counts.set_index("item")).shape == (1500, 3)


def test_blank_rows_and_columns_as_spreadsheets_save_them():
    for table, reader in [
        (wide(WORDS), Votes.from_wide),
        (COUNTS.set_axis(range(1, 121)), Votes.from_counts),
    ]:
        lines = [line + "," for line in table.to_csv(index_label="item").splitlines()]
        lines.insert(5, "," * (table.shape[1] + 1))
        votes = reader(pd.read_csv(io.StringIO("\n".join(lines)), index_col="item"))
        assert_clean(votes)
        assert (votes.items.dtype.kind, votes.items.tolist()) == ("i", list(range(1, 121)))


def test_a_row_of_totals():
    for table, reader in [(wide(LONG), Votes.from_wide), (COUNTS, Votes.from_counts)]:
        with pytest.raises(ValueError, match=r"Row 120 .*totals"):
            reader(pd.concat([table, table.sum().to_frame("Total").T]))


@pytest.mark.parametrize("shape", [(12, 2), (50, 2), (40, 3), (200, 5)])
def test_ratings_on_a_slider_are_votes(shape):
    rng = np.random.default_rng(0)
    table = rng.integers(10, 90, (shape[0], 1)) + rng.integers(-10, 10, shape)
    assert Votes.from_wide(table).n_votes.sum() == table.size


@pytest.mark.parametrize(
    "convert",
    [
        lambda codes: pd.cut(codes, 3),
        lambda codes: pd.Series(pd.cut(codes, 3)),
        lambda codes: NAMES[codes].astype("T" if np.__version__ >= "2" else str),
        lambda codes: codes.astype("M8[D]").astype("M8[ns]"),
        lambda codes: pd.Series(codes.astype("M8[D]")),
        lambda codes: [uuid.UUID(int=int(code)) for code in codes],
        lambda codes: pd.Series([("model", int(code)) for code in codes]),
        lambda codes: pl.Series(NAMES[codes], dtype=pl.Categorical),
    ],
)
def test_labels_and_voters_of_any_type_fit_and_are_saved(convert, tmp_path):
    X, labels = np.eye(3)[BALLOTS.labels], convert(BALLOTS.labels.astype(int))
    votes = Votes.from_table(np.arange(360), convert(np.arange(360) % 3), labels)
    for model in (CrowdLDL4C().fit(X, votes), LDL4C().fit(X, labels)):
        save(model, tmp_path / "model.npz")
        loaded = load(tmp_path / "model.npz")
        assert loaded.classes_.tolist() == model.classes_.tolist()
        assert loaded.score(X, labels) == loaded.score(X, votes) == 1


def test_comments_among_the_votes():
    labels = [*(f"comment {at}" for at in range(60)), *WORDS["label"][60:]]
    with pytest.raises(ValueError, match=r"63 different labels.* and 58 more"):
        read(WORDS.assign(label=labels))


def test_a_few_zeros_among_words():
    with pytest.raises(ValueError, match="abstain='0'"):
        read(WORDS.assign(label=[0, *WORDS["label"][1:]]))


def test_a_word_among_numbers():
    with pytest.raises(ValueError, match="abstain='unsure'"):
        read(LONG.assign(label=["unsure", *LONG["label"][1:]]))


def test_a_filler_is_suspected_only_in_a_full_table_of_many_items():
    def table(n_items):
        """Each item has two votes that agree, and three for 0, on which voters seem not to."""
        signs = np.resize([1, -1], (n_items, 1))
        return np.hstack([signs, np.zeros((n_items, 3), int), signs])

    with pytest.raises(ValueError, match="abstain=0"):
        Votes.from_wide(table(20))
    words = np.array(["none", "cat", "dog"])
    assert Votes.from_wide(words[table(19)]).shape == (19, 3)
    assert Votes.from_wide(words[table(20)[:, [0, 1, 2, 4]]]).shape == (20, 3)  # only half of it
    votes = Votes.from_table(np.arange(100) // 5, np.arange(100), table(20).ravel())
    assert votes.classes.tolist() == [-1, 0, 1]


def test_an_item_with_as_many_votes_as_a_label_is_no_header():
    votes = Votes.from_table([1, 1, 2, 2, "extra", "extra"], None, list("abaaab"))
    assert votes.counts.tolist() == [[1, 1], [2, 0], [1, 1]]


def test_ids_among_the_columns_of_anonymous_votes():
    table = wide(WORDS).reset_index()
    with pytest.raises(ValueError, match="most values in 'item'"):
        votes_to_distribution(table["item"], table)
