import datetime
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score

from steadfit import Votes, metrics

pytestmark = pytest.mark.filterwarnings("error")


def panel(n_items, seed, missing=0.0, shares=(0.5, 0.3, 0.2)):
    """Four simulated voters, who know the label 80%, 70%, 50% and 0% of the time, or guess."""
    rng = np.random.default_rng(seed)
    truth, *guesses = rng.choice(3, (5, n_items), p=shares)
    table = np.where(
        rng.random((n_items, 4)) < [0.8, 0.7, 0.5, 0], truth[:, None], np.transpose(guesses)
    )
    return pd.DataFrame(table, columns=list("wxyz")).mask(rng.random(table.shape) < missing)


# Krippendorff, "Computing Krippendorff's Alpha-Reliability", 2011: 4 observers and 12 units.
OBSERVERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


@pytest.mark.parametrize(
    ("level", "published"),
    [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849), ("ratio", 0.797)],
)
def test_krippendorffs_worked_example(level, published):
    table = [[None if cell == "." else int(cell) for cell in row] for row in OBSERVERS]
    votes = Votes.from_wide(np.transpose(table))
    assert metrics.krippendorff_alpha(votes, level=level) == pytest.approx(published, abs=5e-4)


def test_words_are_ranked_as_the_user_says():
    words = np.array(["never", "seldom", "often", "always"])
    table = np.random.default_rng(0).integers(2, size=(30, 3)) + np.arange(30)[:, None] % 3
    expected = metrics.krippendorff_alpha(Votes.from_wide(table), level="ordinal")
    votes = Votes.from_wide(words[table])
    found = metrics.krippendorff_alpha(votes, level="ordinal", order=words)
    assert found == pytest.approx(expected)
    for order in (None, words[1:]):
        with pytest.raises(ValueError, match="lowest to the highest"):
            metrics.krippendorff_alpha(votes, level="ordinal", order=order)


def test_agreement_that_cannot_be_measured():
    for table, message in [([["a", None], [None, "b"]], "two votes"), ([["a", "a"]], "one label")]:
        for measure in (metrics.krippendorff_alpha, metrics.fleiss_kappa, metrics.agreement):
            with pytest.raises(ValueError, match=message):
                measure(Votes.from_wide(table))
    with pytest.raises(ValueError, match="anonymous"):
        metrics.agreement(Votes.from_counts([[1, 1]]))
    with pytest.raises(ValueError, match="by must"):
        metrics.agreement(Votes.from_counts([[1, 1]]), by="item")
    with pytest.raises(ValueError, match="numbers"):
        metrics.krippendorff_alpha(Votes.from_wide([["a", "b"]]), level="interval")
    with pytest.raises(TypeError, match="from_wide"):
        metrics.krippendorff_alpha(np.eye(2))


def test_alpha_on_a_fine_scale_is_that_of_the_sums_of_squares():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 3))
    votes = Votes.from_wide(table, classes=np.unique(table))
    expected = 1 - table.var(axis=1, ddof=1).mean() / table.var(ddof=1)
    assert metrics.krippendorff_alpha(votes, level="interval") == pytest.approx(expected)


def test_fleiss_kappa_follows_its_definition():
    table = panel(50, 0).to_numpy()
    observed = np.mean([a == b for row in table for a, b in itertools.combinations(row, 2)])
    by_chance = np.sum((np.bincount(table.ravel()) / table.size) ** 2)
    expected = (observed - by_chance) / (1 - by_chance)
    assert metrics.fleiss_kappa(Votes.from_wide(table)) == pytest.approx(expected)


def test_pairs_have_cohens_kappa_and_wilsons_interval():
    table = panel(80, 0, missing=0.3)
    found = metrics.agreement(Votes.from_wide(table))
    assert list(zip(found["voter_a"], found["voter_b"], strict=True)) == list(
        itertools.combinations("wxyz", 2)
    )
    for row in found.itertuples():
        a, b = table[[row.voter_a, row.voter_b]].dropna().to_numpy().T
        assert (row.n_items, row.agreement) == (len(a), pytest.approx(np.mean(a == b)))
        assert row.kappa == pytest.approx(cohen_kappa_score(a, b))
        interval = binomtest(int(np.sum(a == b)), len(a)).proportion_ci(method="wilson")
        expected = 1 - (1 - np.array(interval)) * (1 - row.kappa) / (1 - row.agreement)
        assert_allclose([row.kappa_low, row.kappa_high], expected, atol=1e-6)


def test_a_voter_is_compared_with_the_other_votes_on_their_items():
    long = panel(60, 1, missing=0.3).melt(ignore_index=False).dropna().reset_index()
    long.columns = ["item", "voter", "label"]
    # Some second votes, and some anonymous ones.
    long = pd.concat([long, long[:9].assign(label=2.0), long[9:20].assign(voter=None)])
    found = metrics.agreement(Votes.from_table(*map(long.get, long), repeats="count"), by="voter")
    for row in found.itertuples():
        is_own = long["voter"] == row.voter
        both = long[is_own].merge(long[~is_own], on="item")
        weights = 1 / both.groupby("item")["item"].transform("size")
        assert row.n_items == both["item"].nunique()
        expected = cohen_kappa_score(both["label_x"], both["label_y"], sample_weight=weights)
        assert row.kappa == pytest.approx(expected)


def test_a_label_has_fleiss_kappa_against_the_rest():
    votes = Votes.from_wide(panel(60, 2, missing=0.3))
    for row in metrics.agreement(votes, by="label").itertuples():
        count = votes.counts[:, row.label]
        against = Votes.from_counts(np.column_stack([count, votes.n_votes - count]))
        assert row.kappa == pytest.approx(metrics.fleiss_kappa(against))
        assert row.n_items == np.sum((count > 0) & (votes.n_votes > 1))


@pytest.mark.parametrize("by", ["pair", "voter", "label"])
def test_the_intervals_cover_and_are_not_much_too_wide(by):
    truth = metrics.agreement(Votes.from_wide(panel(40_000, 0)), by)["kappa"]
    draws = [metrics.agreement(Votes.from_wide(panel(60, seed)), by) for seed in range(1, 101)]
    low, kappa, high = (
        np.array([draw[name] for draw in draws]) for name in ("kappa_low", "kappa", "kappa_high")
    )
    assert np.mean((low <= truth.to_numpy()) & (truth.to_numpy() <= high)) > 0.92
    assert np.mean((high - low) / (2 * 1.96 * kappa.std(axis=0))) < 1.5


def test_what_cannot_be_compared_is_nan_and_the_table_is_of_the_users_kind():
    table = {"ann": ["a", "a", "b", None], "bo": ["a", "a", None, None]}
    table |= {"cy": [None, None, "b", None], "di": [None, None, None, "c"]}
    votes = Votes.from_wide(pl.DataFrame(table))
    assert np.isnan(metrics.agreement(votes)["kappa"].to_numpy()).all()
    assert metrics.agreement(votes, "voter")["n_items"].to_list() == [3, 2, 1, 0]
    by_label = metrics.agreement(votes, "label")
    assert isinstance(by_label, pl.DataFrame)
    assert_allclose(by_label["kappa"], [1, 1, np.nan])
    assert by_label["kappa_low"][0] < 0.2


def test_voters_that_are_objects_get_a_type_in_polars():
    days = [datetime.date(2020, 1, day) for day in (1, 2)]
    votes = Votes.from_table([0, 0], days, pl.Series(["a", "b"]))
    assert metrics.agreement(votes, "voter")["voter"].dtype == pl.Date
