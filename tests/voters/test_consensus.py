"""Consensus on simulated crowds, whose truth is known."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from bench.crowd.vote_sets import accuracy
from steadfit import Consensus, Votes, load, save, trusted_types

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def simulate(accuracies, n_labels=3, n_items=600, n_votes=3, seed=0, prevalence=None):
    """A table with a row a vote, and the truth. Mistakes are independent."""
    rng, accuracies = np.random.default_rng(seed), np.array(accuracies)
    truth = rng.choice(n_labels, n_items, p=prevalence)
    items = np.repeat(np.arange(n_items), n_votes)
    voters = rng.random((n_items, len(accuracies))).argsort(axis=1)[:, :n_votes].ravel()
    errors = (rng.random(len(items)) > accuracies[voters]) * rng.integers(1, n_labels, len(items))
    labels = (truth[items] + errors) % n_labels
    return pd.DataFrame({"item": items, "voter": voters, "label": labels}), truth


def read(table, **options):
    return Votes.from_table(table["item"], table["voter"], table["label"], **options)


def rules(seed=0, n_items=3000):
    """Nine for a common label and three for a rare one. Items where none fires are left out."""
    rng, named = np.random.default_rng(seed), np.repeat([0, 1], [9, 3])
    truth = (rng.random(n_items) < 0.2).astype(int)
    rates = np.where(truth[:, None] == named, *rng.uniform([0.25, 0.02], [0.45, 0.05], (12, 2)).T)
    fires = rng.random(rates.shape) < rates
    items, voters = np.nonzero(fires[fires.any(axis=1)])
    table = pd.DataFrame({"item": items, "voter": voters, "label": named[voters]})
    return table, truth[fires.any(axis=1)]


ACCURACIES = np.linspace(0.35, 0.95, 20)
TABLE, TRUTH = simulate(ACCURACIES, n_items=1500)
VOTES = read(TABLE)
NAMED = TABLE.assign(
    item="item " + TABLE["item"].astype(str),
    voter="voter " + TABLE["voter"].astype(str),
    label=np.array(["cat", "dog", "eel"])[TABLE["label"]],
)


def test_it_recovers_the_voters_and_beats_the_majority(backend):
    model = Consensus(backend=backend).fit(VOTES)
    assert np.abs(model.voter_accuracy_ - ACCURACIES).mean() < 0.04
    assert accuracy(model.consensus_, TRUTH) > accuracy(VOTES.counts, TRUTH) + 0.05
    assert_allclose(model.consensus_, Consensus(backend="numpy").fit(VOTES).consensus_, atol=1e-9)
    assert_allclose(model.consensus_.sum(axis=1), 1)
    assert_allclose(model.voter_confusion_.sum(axis=2), 1)
    first = np.argsort(-model.review_priority_)[:100]
    assert np.mean(VOTES.counts[first].argmax(axis=1) == TRUTH[first]) < 0.2
    report = model.voter_report()
    assert (
        np.mean((report["accuracy_low"] < ACCURACIES) & (report["accuracy_high"] > ACCURACIES))
        > 0.8
    )


@pytest.mark.parametrize("n_labels", [2, 3])
def test_the_intervals_hold_the_worst_voters_too(n_labels):
    accuracies, holds = np.linspace(1 / n_labels, 0.95, 20), []
    for seed in range(10):
        votes = read(simulate(accuracies, n_labels, 1000, seed=seed)[0])
        report = Consensus().fit(votes).voter_report()
        holds.append((report["accuracy_low"] < accuracies) & (report["accuracy_high"] > accuracies))
    assert np.mean(holds) >= 0.9
    assert np.mean(np.array(holds)[:, :3]) >= 0.85


def test_mistakes_that_scatter_over_many_labels_cast_little_doubt():
    """And the same number of mistakes, all for one rival label, cast much."""
    table, truth = simulate(np.linspace(0.3, 0.9, 100), 50, 2000, n_votes=5)
    P = Consensus().fit(read(table)).consensus_
    assert P.max(axis=1).mean() == pytest.approx(accuracy(P, truth), abs=0.05)
    of_vote = truth[table["item"]]
    rivals = (of_vote + 1 + table["item"] % 49) % 50
    alike = table.assign(label=table["label"].where(table["label"] == of_vote, rivals))
    is_unanimous = read(table).counts[np.arange(2000), truth] == 5
    assert P[is_unanimous].max(axis=1).min() > 0.98
    assert Consensus().fit(read(alike)).consensus_[is_unanimous].max() < 0.98


def test_names_and_order_do_not_matter():
    expected, rng = Consensus().fit(VOTES).consensus_, np.random.default_rng(0)
    items, voters, labels = rng.permutation(1500), rng.permutation(20), np.array([2, 0, 1])
    renamed = Votes.from_table(items[TABLE["item"]], voters[TABLE["voter"]], labels[TABLE["label"]])
    assert_allclose(Consensus().fit(renamed).consensus_[items][:, labels], expected, atol=1e-9)


def test_the_model_does_not_change_at_a_size():
    table, _ = simulate(ACCURACIES, n_items=33_400)
    below, above = (Consensus().fit(read(table[:n])).consensus_ for n in (99_990, 100_020))
    assert_allclose(below, above[: len(below)], atol=5e-3)


@pytest.mark.parametrize(
    "crowd",
    [
        {"accuracies": [0.45] * 20},
        {"accuracies": [0.35] * 20, "n_labels": 5},
        {"accuracies": [0.8] * 20, "n_labels": 2, "prevalence": [0.95, 0.05]},
        {"accuracies": [0.8] * 5, "n_labels": 2, "prevalence": [0.95, 0.05], "n_votes": 5},
        {"accuracies": ACCURACIES, "n_labels": 200, "n_votes": 4},
        {"accuracies": [0.7] * 3000},
        {"accuracies": ACCURACIES, "n_items": 30},
    ],
)
def test_hard_crowds_stay_level_with_the_majority(crowd):
    table, truth = simulate(**{"n_items": 1000} | crowd)
    votes = read(table)
    assert accuracy(Consensus().fit(votes).consensus_, truth) > accuracy(votes.counts, truth) - 0.03


def test_one_vote_an_item_stands_even_in_batches_by_label():
    table, truth = simulate([0.8] * 5, n_votes=1, prevalence=[0.8, 0.15, 0.05])
    votes = read(table.assign(voter=table["voter"] + 5 * truth))
    assert_array_equal(Consensus().fit(votes).consensus_.argmax(axis=1), table["label"])


def test_votes_against_a_rare_label_do_not_raise_its_probability():
    table, _ = simulate([0.9] * 5, 2, 3000, 5, prevalence=[0.98, 0.02])
    votes = read(table, classes=[0, 1, 2])
    model = Consensus().fit(votes)
    assert model.consensus_[votes.counts[:, 0] == 5, 1].max() < 0.02
    assert model.consensus_[:, 2].sum() < 3


@pytest.mark.parametrize("n_labels", [2, 4])
def test_most_voters_may_always_give_the_same_label(n_labels):
    table, truth = simulate([0.8] * 20, n_labels, 700)
    is_lazy = table["voter"] < 14
    votes = read(table.assign(label=table["label"].mask(is_lazy, 0)))
    model, honest = Consensus().fit(votes), read(table[~is_lazy], order=np.arange(700))
    assert accuracy(model.consensus_, truth) > accuracy(honest.counts, truth) - 0.04
    assert set(model.voter_report()["verdict"][:14]) == {"one label"}


@pytest.mark.parametrize("seed", range(3))
def test_rules_keep_up_with_the_majority(seed):
    table, truth = rules(seed)
    votes = read(table)
    model = Consensus().fit(votes)
    assert accuracy(model.consensus_, truth) > accuracy(votes.counts, truth) - 0.01
    assert set(model.voter_report()["verdict"]) == {"rule"}
    # Rules are plain votes too, so those that are outvoted still cast their doubt.
    assert (model.consensus_ >= 0.25 * votes.counts / (votes.n_votes[:, None] + 1)).all()


def test_among_rules_a_narrow_one_is_a_rule_too_and_nothing_vouches_for_any():
    table, truth = rules()
    narrow = pd.DataFrame({"item": np.flatnonzero(truth == 0)[:12], "voter": 12, "label": 0})
    report = Consensus().fit(read(pd.concat([table, narrow]))).voter_report()
    assert report.loc[12, "verdict"] == "rule"
    assert (report["accuracy_high"] - report["accuracy_low"] > 0.3).all()


def test_gold_teaches_the_voters_where_each_item_has_one_vote():
    table, truth = simulate([0.95, 0.6], 2, n_votes=1)
    model = Consensus().fit(read(table), gold=dict(enumerate(truth[:500])))
    assert_allclose(model.voter_accuracy_, [0.95, 0.6], atol=0.06)


@pytest.mark.parametrize(("n_people", "their_accuracy"), [(1, 0.9), (3, 0.8)])
def test_rules_beside_people_keep_up_with_the_majority(n_people, their_accuracy):
    table, truth = rules()
    is_wrong = np.random.default_rng(1).random((len(truth), n_people)) > their_accuracy
    people = pd.DataFrame(truth[:, None] ^ is_wrong).add_prefix("person ").rename_axis("item")
    people = people.melt(ignore_index=False, var_name="voter", value_name="label").reset_index()
    votes = read(pd.concat([table.astype({"voter": str}), people]))
    assert accuracy(Consensus().fit(votes).consensus_, truth) > accuracy(votes.counts, truth) - 0.01


def test_the_report_says_how_each_voter_is_bad():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)

    def careful(accuracy):
        return np.where(rng.random(600) < accuracy, truth, (truth + rng.integers(1, 3, 600)) % 3)

    table = pd.DataFrame({f"good {k}": careful(0.9) for k in range(4)})
    table["weak"], table["guessing"] = careful(0.6), careful(1 / 3)
    table["one label"], table["contrary"] = 2, (truth + 1) % 3
    table["rule"] = np.where((truth == 1) & (rng.random(600) < 0.5), 1, np.nan)
    table["unclear"] = np.where(np.arange(600) < 12, np.where(np.arange(600) % 2, truth, 0), np.nan)
    table["too few votes"] = np.where(np.arange(600) == 0, 1, np.nan)
    table["confuses"] = np.where(truth == 0, 2, truth)
    model = Consensus().fit(Votes.from_wide(table))
    report = model.voter_report()
    assert report["verdict"].tolist() == ["good"] * 4 + list(table.columns[4:-1]) + ["weak"]
    assert report.loc["confuses", ["mistakes", "mistakes_for"]].tolist() == [0, 2]
    assert report.loc["confuses", "mistake_rate"] == model.voter_confusion("confuses")[0, 2] > 0.9
    assert report["n_votes"].tolist() == table.count().tolist()
    right = table.eq(truth, axis=0).sum() / table.count()
    assert_allclose(report["accuracy"][:8], right[:8], atol=0.04)
    assert right[:7].between(report["accuracy_low"][:7], report["accuracy_high"][:7]).all()
    given = model.consensus_[np.arange(600), table["weak"]]
    assert report.loc["weak", "agreement"] == pytest.approx(given.mean())
    with pytest.raises(ValueError, match="one of voters_"):
        model.voter_confusion("nobody")


@pytest.mark.parametrize("library", [pd, pl])
def test_the_item_report_is_of_the_kind_of_the_votes(library):
    table = library.DataFrame(NAMED.to_dict("list"))
    votes = read(table, order=["item 3", "nobody voted", *[f"item {i}" for i in range(4, 900)]])
    model = Consensus().fit(votes)
    report = model.item_report()
    assert isinstance(report, library.DataFrame)
    assert list(report["item"]) == votes.items.tolist()
    assert list(report["label"]) == model.predict(votes).tolist()
    assert_allclose(report["probability"], model.consensus_.max(axis=1))
    assert list(report["n_votes"])[:2] == [3, 0]
    assert pd.isna(list(report["majority"])[1])
    assert list(report["majority"])[2:] == votes.classes[votes.counts.argmax(axis=1)][2:].tolist()
    assert_array_equal(report["review_priority"], model.review_priority_)
    assert_array_equal(model.vote_counts_, votes.counts)


def test_a_later_batch_is_judged_by_the_voters_names():
    model = Consensus().fit(read(NAMED[:3000]))
    assert_allclose(model.predict_proba(read(NAMED[:3000])), model.consensus_)
    later = read(NAMED[3000:], order=NAMED["item"][3000::3])
    truth = TRUTH[1000:]
    assert accuracy(model.predict_proba(later), truth) > accuracy(later.counts, truth) + 0.03
    voters = ["voter 19", "voter 0", "voter 19", "a stranger", None]
    few = Votes.from_table([0, 0, 1, 2, 3], voters, ["EEL", "dog", "EEL", "EEL", "EEL"])
    assert model.predict(few).tolist() == ["eel"] * 4
    sureness = model.predict_proba(few)[:, 2]
    assert sureness[1] > sureness[2] == sureness[3]
    with pytest.raises(ValueError, match=r"not in classes_.*'fox'"):
        model.predict(Votes.from_table([0], ["voter 0"], ["fox"]))


def test_a_rule_that_later_names_another_label_is_not_read_as_its_old_one():
    model = Consensus().fit(read(rules()[0]))
    assert model.predict(Votes.from_table([0, 1], [0, 0], [0, 1])).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_gold_items_overrule_a_lying_majority(seed):
    table, truth = simulate([0.85] * 7 + [0.12] * 13, 2, seed=seed)
    assert accuracy(Consensus().fit(read(table)).consensus_, truth) < 0.2
    model = Consensus().fit(read(table), gold=dict(enumerate(truth[:10])))
    assert accuracy(model.consensus_, truth) > 0.85
    assert_array_equal(model.consensus_[:10], np.eye(2)[truth[:10]])


@pytest.mark.parametrize("crowd", [simulate([0.8] * 20, 2), (TABLE, TRUTH), rules()])
def test_gold_that_only_lists_the_mistakes_does_no_harm(crowd):
    votes, truth = read(crowd[0]), crowd[1].copy()
    before = Consensus().fit(votes).consensus_
    wrong = np.flatnonzero(before.argmax(axis=1) != truth)[:40]
    after = Consensus().fit(votes, gold=dict(zip(wrong, truth[wrong], strict=True))).consensus_
    truth[wrong] = -1
    assert accuracy(after, truth) > accuracy(before, truth) - 0.02


def test_calibrate_moves_a_line_that_the_whole_crowd_draws_wrongly():
    rng = np.random.default_rng(0)
    degree = rng.normal(size=1000)
    truth = (degree > 0.6).astype(int)
    votes = Votes.from_wide((degree[:, None] + 0.7 * rng.normal(size=(1000, 7)) > 0).astype(int))
    model = Consensus().fit(votes)
    before = model.consensus_
    assert model.calibrate(dict(enumerate(truth[:60]))) is model
    assert model.calibrated_
    assert accuracy(model.consensus_[60:], truth[60:]) > accuracy(before[60:], truth[60:]) + 0.05
    assert_array_equal(model.consensus_[:60], np.eye(2)[truth[:60]])
    assert_allclose(model.predict_proba(votes)[60:], model.consensus_[60:])
    majority = votes.counts.argmax(axis=1)
    assert_allclose(model.review_priority_, 1 - model.consensus_[np.arange(1000), majority])

    def loss(x):
        logs = log_softmax(x[0] * np.log(before[:60]) + x[1:], axis=1)
        return 2 * (x[0] - 1) ** 2 + x[1:] @ x[1:] / 2 - logs[np.arange(60), truth[:60]].sum()

    x = minimize(loss, [1, 0, 0]).x
    expected = softmax(x[0] * np.log(before) + x[1:], axis=1)
    assert_allclose(model.consensus_[60:], expected[60:], atol=1e-3)


def test_calibrate_matches_by_id_and_replaces_an_earlier_call():
    votes = read(NAMED)
    gold = pd.Series(np.array(["cat", "dog", "eel"])[TRUTH], NAMED["item"][::3])
    once = Consensus().fit(votes).calibrate(gold[:50])
    twice = Consensus().fit(votes).calibrate(gold[500:520]).calibrate(gold[49::-1].str.upper())
    assert_array_equal(once.consensus_, twice.consensus_)
    # Items that were gold in the fit still show how wrong the votes were.
    both = Consensus().fit(votes, gold=gold[:50]).calibrate(gold[:50])
    assert np.abs(both.consensus_ - once.consensus_).mean() < 0.02


def test_calibrate_does_not_match_by_position_what_was_sorted_by_id():
    model = Consensus().fit(read(NAMED))
    with pytest.raises(ValueError, match="order"):
        model.calibrate(pd.Series(np.array(["cat", "dog", "eel"])[TRUTH]))


def test_it_saves_loads_and_pickles(tmp_path):
    table, truth = rules()
    votes = read(pd.concat([table, TABLE.assign(voter=TABLE["voter"] + 12)]))
    model = Consensus().fit(votes, gold={0: truth[0]}).calibrate(dict(enumerate(truth[:30])))
    save(model, tmp_path / "consensus.npz")
    by_skops = skops.io.loads(skops.io.dumps(model), trusted=trusted_types())
    for other in (load(tmp_path / "consensus.npz"), pickle.loads(pickle.dumps(model)), by_skops):
        assert_array_equal(other.predict_proba(votes), model.predict_proba(votes))
        pd.testing.assert_frame_equal(other.item_report(), model.item_report())
        pd.testing.assert_frame_equal(other.voter_report(), model.voter_report())


@pytest.mark.parametrize(
    "votes",
    [
        Votes.from_table([0], ["a"], [1], classes=[0, 1]),
        Votes.from_table([0, 0], ["a", "b"], [0, 1]),
        Votes.from_wide(np.ones((50, 3), int), classes=[0, 1]),
        Votes.from_wide(np.arange(40)[:, None] % 2),
        Votes.from_counts([[3000, 2999], [0, 0], [1, 50]]),
    ],
)
def test_the_smallest_jobs_follow_their_votes(votes, backend):
    model = Consensus(backend=backend).fit(votes)
    assert_allclose(model.consensus_.sum(axis=1), 1)
    is_clear = np.ptp(votes.counts, axis=1) > votes.n_votes / 2
    found = model.consensus_.argmax(axis=1)
    assert_array_equal(found[is_clear], votes.counts.argmax(axis=1)[is_clear])
    assert len(model.voter_report()) == len(votes.voters)
    assert model.item_report()["item"].tolist() == list(range(len(votes)))


def test_bad_input_names_its_cause_and_leaves_the_model():
    model = Consensus().fit(VOTES)
    before = model.consensus_
    for call, error, message in [
        (lambda: model.fit(TABLE), TypeError, "Votes.from_table"),
        (lambda: model.fit(VOTES, TRUTH), TypeError, "positional"),
        (lambda: model.predict(TABLE), TypeError, "Votes.from_table"),
        (lambda: model.fit(Votes.from_wide(np.ones((5, 2)))), ValueError, "at least 2 labels"),
        (lambda: model.fit(Votes.from_counts(np.zeros((5, 2)))), ValueError, "no votes"),
        (lambda: model.fit(VOTES, gold={3: "fox"}), ValueError, "'fox'"),
        (lambda: model.calibrate(np.full(1500, np.nan)), ValueError, "no label"),
        (lambda: model.calibrate(TRUTH[:50]), ValueError, "gold has 50"),
        (lambda: clone(model).calibrate({0: 0}), NotFittedError, "fit"),
        (lambda: Consensus(tol=-1).fit(VOTES), ValueError, "tol"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert model.consensus_ is before
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert Consensus(max_iter=2).fit(VOTES).n_iter_ == 2
