"""CrowdLDL4C on simulated crowds, whose truth is known, and on real ones."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from bench.crowd.data import load_real, simulate
from steadfit import CrowdLDL4C, Votes, load, save
from steadfit._labels.votes import ballots_of
from steadfit.datasets import make_votes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, VOTES, TRUTH, ACCURACY = make_votes(240, 4, n_voters=8, random_state=0)


def rebuilt(votes, rename_voters=None, rename_labels=None, **options):
    ballots = ballots_of(votes)
    voters = ballots.voters if rename_voters is None else rename_voters[ballots.voters]
    labels = ballots.labels if rename_labels is None else rename_labels[ballots.labels]
    return Votes.from_table(ballots.rows, voters, labels, **options)


def right(probabilities, truth):
    return np.mean(probabilities.argmax(axis=1) == truth)


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([CrowdLDL4C()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_it_recovers_the_voters_and_beats_the_majority(backend):
    X, votes, truth, accuracy = make_votes(2000, random_state=1)
    model = CrowdLDL4C(backend=backend).fit(X[:1200], votes[:1200])
    assert np.abs(model.voter_accuracy_ - accuracy).mean() < 0.04
    assert right(model.consensus_, truth[:1200]) > right(votes.counts, truth) + 0.15
    on_gold = LogisticRegression().fit(X[:1200], truth[:1200])
    assert model.score(X[1200:], truth[1200:]) > on_gold.score(X[1200:], truth[1200:]) - 0.02
    first = np.argsort(-model.review_priority_)[:100]
    assert right(votes.counts[first], truth[first]) < 0.05
    assert_allclose(model.voter_confusion_.sum(axis=2), 1)
    assert_allclose(model.voter_confusion(7), model.voter_confusion_[7])


@pytest.mark.parametrize("seed", range(3))
def test_a_few_gold_rows_overrule_a_lying_majority(seed):
    X, votes, truth, _ = make_votes(500, 5, 2, accuracy=[0.85] * 7 + [0.12] * 13, random_state=seed)
    assert CrowdLDL4C().fit(X, votes).score(X, truth) < 0.3
    model = CrowdLDL4C().fit(X, votes, gold=np.where(np.arange(500) < 10, truth, np.nan))
    assert model.score(X, truth) > 0.8
    assert_array_equal(model.consensus_[:10], np.eye(2)[truth[:10]])


def test_voters_who_always_give_one_label_do_not_take_it_over():
    crowd = simulate("always give one label", 0.5, 0)
    model = CrowdLDL4C(kernel="linear").fit(crowd.X, crowd.votes())
    assert right(model.consensus_, crowd.gold) > 0.9


@pytest.mark.parametrize("seed", [0, 5])
def test_features_part_the_labels_that_contrary_voters_have_merged(seed):
    crowd = simulate("swap labels", 0.75, seed)
    model = CrowdLDL4C(kernel="linear").fit(crowd.X, crowd.votes())
    assert model.score(crowd.X_test, crowd.gold_test) > 0.9


@pytest.mark.parametrize("n_labels", [2, 4])
@pytest.mark.parametrize("n_lazy", [10, 14])
def test_most_voters_may_always_give_the_same_label(n_labels, n_lazy):
    X, votes, truth, _ = make_votes(700, 10, n_labels, accuracy=[0.8] * 20, random_state=0)
    ballots = ballots_of(votes)
    labels = np.where(ballots.voters < n_lazy, 0, ballots.labels)
    model = CrowdLDL4C(kernel="linear").fit(
        X, Votes.from_table(ballots.rows, ballots.voters, labels)
    )
    assert right(model.consensus_, truth) > 0.75
    assert set(model.voter_report()["verdict"][:n_lazy]) == {"one label"}


@pytest.mark.parametrize("n_labels", [2, 4])
def test_voters_who_were_given_mostly_one_label_do_not_seem_to_lean(n_labels):
    X, votes, truth, _ = make_votes(
        700, 10, n_labels, n_voters=5, accuracy=[0.8] * 5, random_state=0
    )
    batch = np.where(np.arange(700) % 10 < 8, truth, np.arange(700) // 10 % n_labels)
    ballots = ballots_of(votes)
    votes = Votes.from_table(ballots.rows, ballots.voters + 5 * batch[ballots.rows], ballots.labels)
    model = CrowdLDL4C(kernel="linear").fit(X, votes)
    assert right(model.consensus_, truth) > right(votes.counts, truth) + 0.02
    assert set(model.voter_report()["verdict"]) <= {"good", "weak", "unclear"}


@pytest.mark.parametrize(("n_labels", "accuracy"), [(3, 0.45), (5, 0.35)])
def test_a_crowd_barely_above_chance_does_not_rename_the_labels(n_labels, accuracy):
    X, votes, truth, _ = make_votes(1000, 10, n_labels, accuracy=[accuracy] * 20, random_state=1)
    assert right(CrowdLDL4C().fit(X, votes).consensus_, truth) > right(votes.counts, truth) + 0.1


def test_voters_who_voted_once_are_as_good_as_anonymous_ones():
    X, votes, truth, _ = make_votes(600, 10, 4, random_state=0)
    rows, labels = ballots_of(votes).rows, ballots_of(votes).labels
    once, anonymous = (
        CrowdLDL4C(kernel="linear").fit(X, Votes.from_table(rows, voters, labels))
        for voters in (np.arange(len(rows)), None)
    )
    assert right(once.consensus_, truth) > right(anonymous.consensus_, truth) - 0.02


def test_useless_features_leave_the_consensus_to_the_votes():
    X, votes, truth, _ = make_votes(600, sharpness=0, random_state=0)
    model = CrowdLDL4C().fit(X, votes)
    assert right(model.consensus_, truth) > right(votes.counts, truth)
    assert model.predict_proba(X).max() < 0.55


@pytest.mark.parametrize("n_labels", [2, 3])
def test_rare_labels_stay_rare(n_labels):
    X, votes, truth, _ = make_votes(3000, 10, n_labels, sharpness=1.5, random_state=1)
    rows = np.flatnonzero((truth == 0) | (np.arange(3000) % 4 == 0))
    X, votes, truth = X[rows], votes[rows], truth[rows]
    model, on_gold = CrowdLDL4C(kernel="linear").fit(X, votes), LogisticRegression().fit(X, truth)
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(np.mean(truth == 0), abs=0.05)
    assert model.score(X, truth) > on_gold.score(X, truth) - 0.015


def test_a_stray_label_does_not_come_to_mean_disagreement():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    table = (rng.random((400, 15)) < 1 / (1 + np.exp(-2 * X[:, :1]))).astype(int)
    table[np.argsort(abs(X[:, 0]))[:6], np.arange(6)] = 2
    model = CrowdLDL4C().fit(X, Votes.from_wide(table, classes=[0, 1, 2, 3]))
    assert model.consensus_[:, 2:].sum() < 2
    assert set(model.predict(X)) == {0, 1}


def test_items_with_no_votes_and_anonymous_votes():
    counts = VOTES.counts * (np.arange(240) < 200)[:, None]
    model = CrowdLDL4C().fit(X, Votes.from_counts(counts))
    without = CrowdLDL4C().fit(X[:200], Votes.from_counts(counts[:200]))
    assert_allclose(model.predict_proba(X), without.predict_proba(X), atol=1e-6)
    assert right(model.consensus_[200:], TRUTH[200:]) > 0.7
    assert_allclose(model.review_priority_[200:], 1 - model.consensus_[200:].max(axis=1))
    assert (model.voter_confusion_.shape, len(model.voter_report())) == ((0, 3, 3), 0)


def test_labels_are_taken_as_the_truth():
    model = CrowdLDL4C(alpha=2.0, standardize=False, tol=1e-12).fit(X, TRUTH)
    peer = LogisticRegression(C=0.5, tol=1e-10).fit(X, TRUTH)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-5)
    assert_array_equal(model.consensus_, np.eye(3)[TRUTH])
    assert model.item_report()["n_votes"].isna().all()
    wrong = np.where(np.arange(240) < 50, 0, TRUTH)
    corrected = clone(model).fit(X, wrong, gold=dict(enumerate(TRUTH[:50])))
    assert_allclose(corrected.coef_, model.coef_)


def test_gold_on_every_row_leaves_the_votes_no_say():
    gold = (TRUTH + 1) % 3 * (np.arange(240) % 4 > 0)
    model, plain = CrowdLDL4C(2.0).fit(X, VOTES, gold=gold), CrowdLDL4C(2.0).fit(X, gold)
    assert_allclose(model.coef_, plain.coef_, atol=1e-6)


def test_too_many_voters_and_labels_are_refused_before_the_fit():
    ids = np.arange(100_000)
    votes = Votes.from_table(ids % 2, ids, ids % 2, classes=ids)
    with pytest.raises(MemoryError, match="A consensus of 100,000 voters"):
        CrowdLDL4C().fit(X[:2], votes)


def test_many_rows_keep_a_linear_model_and_give_one_result_on_any_threads():
    X, truth = make_circles(17_000, noise=0.1, random_state=0)
    one, two = (CrowdLDL4C(n_threads=n).fit(X, truth) for n in (1, 2))
    assert one.kernel_ == "linear"
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_a_fine_tol_is_reached_on_a_table_that_would_be_float32():
    X, _, truth, _ = make_votes(3000, 100, random_state=0)
    model = CrowdLDL4C(alpha=2.0, standardize=False, tol=1e-14).fit(X, truth)
    peer = LogisticRegression(C=0.5, tol=1e-12, solver="newton-cholesky").fit(X, truth)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=2e-6)


@pytest.mark.parametrize("kernel", ["auto", "rbf", "laplacian"])
def test_a_kernel_learns_circles(kernel):
    X, truth = make_circles(400, noise=0.1, factor=0.4, random_state=0)
    is_right = np.random.default_rng(0).random((400, 4)) < [0.9, 0.7, 0.6, 0.5]
    votes = Votes.from_wide(np.where(is_right.T, truth, 1 - truth).T)
    model = CrowdLDL4C(kernel=kernel, n_landmarks=80).fit(X[:300], votes[:300])
    assert model.score(X[300:], truth[300:]) > 0.93
    assert model.kernel_ == kernel.replace("auto", "laplacian")


@pytest.mark.heavy
def test_many_labels_need_no_matrix_for_each_voter():
    X, votes, truth, accuracy = make_votes(2000, 8, 200, n_voters=50, n_votes=5, random_state=0)
    model = CrowdLDL4C(kernel="linear").fit(X, votes)
    assert len(model._model.voters.confusions.own) == 0
    assert right(model.consensus_, truth) > right(votes.counts, truth) + 0.05
    assert np.corrcoef(model.voter_accuracy_, accuracy)[0, 1] > 0.97
    prevalence = model.consensus_.mean(axis=0)
    accuracy = np.einsum("azz,z->a", model.voter_confusion_, prevalence)
    assert_allclose(accuracy, model.voter_accuracy_, atol=1e-3)


def test_class_weight_finds_a_rare_label_and_leaves_the_consensus():
    rows = np.flatnonzero((TRUTH > 0) | (np.arange(240) % 4 == 0))
    plain, balanced = (
        CrowdLDL4C(class_weight=weight).fit(X[rows], VOTES[rows]) for weight in (None, "balanced")
    )
    assert np.sum(balanced.predict(X[TRUTH == 0]) == 0) > np.sum(plain.predict(X[TRUTH == 0]) == 0)
    assert_array_equal(balanced.consensus_, plain.consensus_)
    assert 1 not in CrowdLDL4C(class_weight={1: 0}).fit(X, VOTES).predict(X)


def test_invariances(backend):
    def fit(X, votes, **arguments):
        return CrowdLDL4C(backend=backend).fit(X, votes, **arguments)

    rng = np.random.default_rng(0)
    expected = CrowdLDL4C(backend="numpy").fit(X, VOTES).predict_proba(X)
    rows, voters, labels = rng.permutation(240), rng.permutation(8), np.array([2, 0, 1])
    in_units = X * [1e-4, 1, 1e5, 3] + 7
    changed = {
        "rows": fit(X[rows], VOTES[rows]).predict_proba(X),
        "voters": fit(X, rebuilt(VOTES, rename_voters=voters)).predict_proba(X),
        "labels": fit(X, rebuilt(VOTES, rename_labels=labels)).predict_proba(X)[:, labels],
        "units": fit(in_units, VOTES).predict_proba(in_units),
        "container": fit(sp.csr_matrix(X), VOTES).predict_proba(X),
        "small weights": fit(X, VOTES, sample_weight=np.full(240, 1 / 240)).predict_proba(X),
    }
    for name, found in changed.items():
        assert_allclose(found, expected, atol=2e-3, err_msg=name)


def test_the_result_does_not_depend_on_the_threads():
    one, three = (CrowdLDL4C(n_threads=n).fit(X, VOTES) for n in (1, 3))
    assert_array_equal(one.consensus_, three.consensus_)
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))


def test_whole_weights_act_as_copies():
    counts = np.arange(240) % 3
    rows = np.repeat(np.arange(240), counts)
    weighted = CrowdLDL4C().fit(X, VOTES, sample_weight=counts)
    repeated = CrowdLDL4C().fit(X[rows], VOTES[rows])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=2e-3)
    assert_allclose(weighted.voter_accuracy_, repeated.voter_accuracy_, atol=2e-3)


def test_it_saves_loads_and_pickles(tmp_path):
    votes = rebuilt(VOTES, np.array(list("stuvwxyz")), np.array(["a", "b", "c"]))
    model = CrowdLDL4C(class_weight={"a": 2}).fit(X, votes)
    save(model, tmp_path / "crowd.npz")
    for other in (load(tmp_path / "crowd.npz"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))
        for name in ("consensus_", "review_priority_", "voters_", "voter_confusion_"):
            assert_array_equal(getattr(other, name), getattr(model, name))
        pd.testing.assert_frame_equal(other.voter_report(), model.voter_report())


def test_bad_input_names_its_cause_and_leaves_the_model():
    model = CrowdLDL4C(alpha=1.0).fit(X, VOTES)
    before = model.predict_proba(X)
    for arguments, message in [
        ({"X": None}, r"Consensus\(\).fit\(votes\)"),
        ({"y": VOTES[:9]}, "240 rows and y has 9.*order=X.index"),
        ({"y": VOTES.counts}, "sum to 1.*Votes.from_counts"),
        ({"y": np.full((240, 2), "a")}, "Votes.from_wide"),
        ({"y": Votes.from_wide(np.ones((240, 2)))}, "at least 2 classes"),
        ({"y": Votes.from_counts(np.zeros((240, 2)))}, "no votes"),
        ({"X": np.repeat(X, 3, axis=0)}, "a row a vote"),
        ({"gold": np.ones(240)}, "1 in every row.*sample_weight="),
        ({"gold": TRUTH[:9]}, "gold has 9.*ids"),
        ({"gold": np.where(np.arange(240) < 5, TRUTH, -1)}, "-1 in row 5.*None or NaN"),
        ({"sample_weight": np.zeros(240)}, "zero in every row"),
        ({"X": np.where(np.arange(240)[:, None] == 3, np.inf, X)}, "row 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(**{"X": X, "y": VOTES} | arguments)
    assert_array_equal(model.predict_proba(X), before)
    with pytest.raises(TypeError, match="positional"):
        model.fit(X, VOTES, np.ones(240))


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "accuracy", "consensus"),
    [("music", 0.72, 0.83), ("labelme", 0.87, 0.86), ("sentiment_polarity", 0.745, 0.91)],
)
def test_real_crowds(data_dir, name, accuracy, consensus):
    crowd = load_real(data_dir / "crowd", name)
    votes = crowd.votes()
    model = CrowdLDL4C().fit(crowd.X, votes)
    assert model.score(crowd.X_test, crowd.gold_test) >= accuracy
    assert right(model.consensus_, crowd.gold) >= consensus
    sureness = model.consensus_.max(axis=1).mean()
    assert sureness == pytest.approx(right(model.consensus_, crowd.gold), abs=0.05)
    first = np.argsort(-model.review_priority_)[:100]
    assert right(votes.counts[first], crowd.gold[first]) <= 0.2


def test_a_frame_may_have_holes_and_categories():
    frame = pd.DataFrame(X).add_prefix("x").mask(np.random.default_rng(0).random(X.shape) < 0.1)
    frame["hint"] = np.where(np.arange(240) % 5, np.array(["a", "b", "c"])[TRUTH], None)
    model = CrowdLDL4C().fit(frame, VOTES)
    assert model.score(frame, TRUTH) > CrowdLDL4C().fit(X, VOTES).score(X, TRUTH) + 0.1
    assert model.predict(frame.assign(hint="unseen")).shape == (240,)


def test_votes_gold_and_weights_are_matched_by_id():
    ids, ballots = np.array([f"item {i}" for i in range(240)]), ballots_of(VOTES)
    frame, weights = pd.DataFrame(X, ids), pd.Series(1 + np.arange(240) % 2, ids)
    gold = pd.Series(TRUTH, ids)[::7]
    votes = Votes.from_table(ids[ballots.rows], ballots.voters, ballots.labels)
    by_id = CrowdLDL4C().fit(frame, votes, gold=gold[::-1], sample_weight=weights[::-1])
    by_position = CrowdLDL4C().fit(
        X, VOTES, gold=gold.reindex(ids).to_numpy(), sample_weight=weights.to_numpy()
    )
    assert_allclose(by_id.consensus_, by_position.consensus_, atol=1e-6)
    assert by_id.item_report()["item"].tolist() == ids.tolist()
    with pytest.raises(ValueError, match="without order"):
        CrowdLDL4C().fit(X, votes)


def test_calibrate_corrects_the_consensus_and_leaves_the_classifier():
    model = CrowdLDL4C().fit(X, VOTES)
    before, predictions = model.consensus_, model.predict_proba(X)
    model.calibrate(dict(enumerate(np.zeros(30, int))))
    assert model.consensus_[30:, 0].mean() > before[30:, 0].mean() + 0.2
    assert_array_equal(model.predict_proba(X), predictions)


@pytest.mark.heavy
def test_one_wild_row_costs_nothing(data_dir):
    crowd = load_real(data_dir / "crowd", "music")
    wild = np.where(np.arange(700)[:, None] == 5, 99999, crowd.X)
    assert CrowdLDL4C().fit(wild, crowd.votes()).score(crowd.X_test, crowd.gold_test) > 0.7


@pytest.mark.heavy
def test_balancing_does_not_blow_up_a_mistyped_vote(data_dir):
    crowd = load_real(data_dir / "crowd", "amazon_isbook")
    crowd.table.loc[0, "label"] = 2
    model = CrowdLDL4C(class_weight="balanced").fit(crowd.X, crowd.votes())
    assert 2 not in model.predict(crowd.X_test)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["sms_rules", "trec_rules"])
def test_on_real_rules_the_classifier_keeps_up_with_the_majority(data_dir, name):
    folder = data_dir / "votes" / name
    table, items, truth = (
        pd.read_csv(folder / f"{part}.csv", keep_default_na=False, index_col="item")
        for part in ("votes", "items", "truth")
    )
    votes = Votes.from_table(table.index, table["voter"], table["label"], order=truth.index[::2])
    words = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(items["text"])
    X, X_test = (words.transform(items["text"][truth.index[k::2]]) for k in (0, 1))
    voted = votes.n_votes > 0
    majority = votes.classes[votes.counts.argmax(axis=1)]
    peer = LogisticRegression(C=10, max_iter=500).fit(X[voted], majority[voted])
    labels = truth["label"].to_numpy()[1::2]
    assert CrowdLDL4C().fit(X, votes).score(X_test, labels) > peer.score(X_test, labels) - 0.01
