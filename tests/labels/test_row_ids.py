"""Whatever has ids is matched by id or refused, in everything that reads a y."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from steadfit import (
    LDL4C,
    LDL4CCV,
    Consensus,
    CrowdLDL4C,
    KernelRidgeLDL,
    PredictionSets,
    RGDRDetector,
    Votes,
    metrics,
)
from steadfit._labels import ballots_of, match_rows, match_targets
from steadfit.datasets import make_votes, votes_to_distribution
from steadfit.model_selection import DistributionKFold, cross_val_predict_proba

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
N = 60
X, VOTES, TRUTH, _ = make_votes(N, 4, random_state=0)
SHUFFLE = np.random.default_rng(0).permutation(N)
MODEL = LDL4C().fit(X, VOTES)
IDS = {
    "text": pd.Index([f"song {row}" for row in SHUFFLE]),
    "numbers": pd.Index(3 * SHUFFLE + 100),
    "a named numbering": pd.Index(SHUFFLE, name="item"),
}
CALLS = {
    "LDL4C": lambda *data: LDL4C(calibrate=False).fit(*data).coef_,
    "LDL4CCV": lambda *data: LDL4CCV(kernels=["linear"], cv=2).fit(*data).predict_proba(data[0]),
    "KernelRidgeLDL": lambda *data: KernelRidgeLDL().fit(*data).predict_proba(data[0]),
    "CrowdLDL4C": lambda X, y, w=None: CrowdLDL4C(1.0).fit(X, y, sample_weight=w).coef_,
    "score": MODEL.score,
    "scorer": lambda X, y, w=None: metrics.get_scorer("neg_clark")(MODEL, X, y, w),
    "sets": lambda X, y, w=None: PredictionSets(MODEL).fit(X, y, w).threshold_,
    "cross_val": lambda X, y, w=None: cross_val_predict_proba(
        LDL4C(), X, y, cv=2, params={"sample_weight": w}
    ),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
each_kind_of_id = pytest.mark.parametrize("ids", IDS.values(), ids=IDS)


def read(ids, order=None):
    ballots = ballots_of(VOTES)
    return Votes.from_table(np.asarray(ids)[ballots.rows], ballots.voters, ballots.labels, order)


@each_call
@each_kind_of_id
def test_the_same_ids_in_another_order_are_matched(call, ids):
    frame, weights = pd.DataFrame(X, ids), np.arange(1.0, N + 1)
    counts = pd.DataFrame(VOTES.counts, ids)[::-1]
    anonymous = Votes.from_counts(VOTES.counts)
    for y in (read(ids), read(ids, ids[::-1]), Votes.from_counts(counts)):
        assert_allclose(call(frame, y), call(X, VOTES if len(y.voters) else anonymous))
    assert_allclose(call(frame, counts / 3), call(X, np.asarray(VOTES)))
    expected = call(X, TRUTH, weights)
    y, reversed_weights = pd.Series(TRUTH, ids), pd.Series(weights, ids)[::-1]
    assert_allclose(call(frame, y.sort_index(), reversed_weights), expected)
    assert_allclose(call(X, y, reversed_weights), expected)


@each_call
def test_votes_without_order_need_an_x_that_shows_their_ids(call):
    ids = IDS["text"]
    for y in (read(ids), read(IDS["numbers"]), votes_to_distribution(ids, TRUTH)):
        for rows in (X, pd.DataFrame(X), pl.DataFrame(X)):
            with pytest.raises(ValueError, match=r"without order.*order="):
                call(rows, y)
    assert_allclose(call(X, read(ids, ids)), call(X, VOTES))
    assert_allclose(call(X, read(np.arange(N))), call(X, VOTES))


def test_a_pipeline_hides_the_ids():
    ids = IDS["text"]
    with pytest.raises(ValueError, match="Pipeline"):
        make_pipeline(StandardScaler(), LDL4C()).fit(pd.DataFrame(X, ids), read(ids))


@each_call
@each_kind_of_id
def test_one_id_missing_and_one_extra_is_refused(call, ids):
    others = ids.where(ids != ids[7], "song 99" if ids.dtype.kind != "i" else 999)
    counts = pd.DataFrame(VOTES.counts, others).sort_index()
    for y in (read(others), Votes.from_counts(counts), counts.idxmax(axis=1)):
        with pytest.raises(ValueError, match="different ids"):
            call(pd.DataFrame(X, ids), y)
    assert read(others, ids).n_votes.tolist() == [3] * 7 + [0] + [3] * (N - 8)


def test_ids_that_happen_to_be_the_row_numbers_are_still_ids():
    y = pd.Series(TRUTH, pd.Index(np.delete(np.arange(N + 1), 7), name="item"))
    with pytest.raises(ValueError, match="different ids"):
        MODEL.score(pd.DataFrame(X, np.arange(N)), y)


def test_votes_numbered_like_rows_are_still_held_to_the_ids_of_x():
    ids = pd.Index(np.delete(np.arange(N + 1), 7), name="item")
    with pytest.raises(ValueError, match="different ids"):
        MODEL.score(pd.DataFrame(X, ids), read(np.arange(N)))


@each_call
def test_shuffled_row_numbers_are_ambiguous(call):
    for x_index, y_index in [(None, SHUFFLE), (SHUFFLE, None)]:
        with pytest.raises(ValueError, match=r"old row numbers.*y\.loc.*y\.to_numpy"):
            call(pd.DataFrame(X, x_index), pd.Series(TRUTH, y_index))


def test_shuffled_row_numbers_of_votes_are_ambiguous_beside_weights():
    votes = Votes.from_counts(pd.DataFrame(VOTES.counts, SHUFFLE))
    with pytest.raises(ValueError, match="old row numbers"):
        MODEL.score(X, votes, pd.Series(np.ones(N)))


def test_rows_that_cannot_share_ids_go_by_position():
    expected, gaps = MODEL.score(X, TRUTH), np.delete(np.arange(N + 2), [3, 9])
    twice = np.arange(N) % 30
    for x_index, y_index in [(None, gaps), (gaps, None), (IDS["text"], gaps), (twice, twice)]:
        assert MODEL.score(pd.DataFrame(X, x_index), pd.Series(TRUTH, y_index)) == expected
    # `order` says which id each row has, whatever row numbers X has kept.
    for index, ids in [(None, SHUFFLE), (gaps, SHUFFLE), (IDS["text"], SHUFFLE + 1)]:
        assert MODEL.score(pd.DataFrame(X, index), read(ids, ids)) == MODEL.score(X, VOTES)


def test_splits_of_an_x_without_ids_keep_working():
    expected = cross_val_score(LDL4C(), X, VOTES, cv=3)
    for votes in (read(np.arange(N)), read(SHUFFLE + 1, pd.Series(SHUFFLE + 1))):
        assert_allclose(cross_val_score(LDL4C(), pd.DataFrame(X), votes, cv=3), expected)
        _, rows, _, part = train_test_split(pd.DataFrame(X), votes, random_state=0)
        assert MODEL.score(rows, part) == MODEL.score(X[rows.index], VOTES[rows.index])


def test_a_split_by_position_refuses_rows_in_another_order():
    ids = IDS["text"]
    frame = pd.DataFrame(X, ids)
    with pytest.raises(ValueError, match="another order"):
        DistributionKFold().split(frame, read(ids))
    with pytest.raises(ValueError, match="groups has the ids"):
        DistributionKFold().split(frame, TRUTH, pd.Series(np.arange(N) % 9, ids)[::-1])
    with pytest.raises(ValueError, match="different ids"):
        cross_val_score(LDL4C(), frame, read(ids), cv=3, error_score="raise")


def test_metrics_match_their_two_tables_and_need_no_order():
    ids, P = IDS["text"], MODEL.predict_proba(X)
    expected = metrics.clark(VOTES, P)
    assert metrics.clark(read(ids), pd.DataFrame(P, ids)) == pytest.approx(expected)
    assert metrics.clark(read(ids), P[np.argsort(ids)]) == pytest.approx(expected)


def test_ids_are_matched_however_they_are_spelled_and_among_more():
    frame = pd.DataFrame({"x": [0, 0]}, pd.Index([7, 8], name="id"))
    y = pd.Series(["eight", "nine", "seven"], ["0008", "9", " 7.0"])
    assert match_targets(frame, y)[0].tolist() == ["seven", "eight"]
    days = pd.date_range("2020-01-01", periods=3)
    votes = Votes.from_table(days[::-1].to_series(), None, list("abb"))
    matched, _ = match_targets(pd.DataFrame(np.eye(3), days[[2, 0, 1]]), votes)
    assert matched.counts[:, 0].tolist() == [1, 0, 0]


TAKES_GOLD = {
    "Consensus": lambda X, y, gold: Consensus().fit(y, gold=gold),
    "its calibrate": lambda X, y, gold: Consensus().fit(y).calibrate(gold),
    "CrowdLDL4C": lambda X, y, gold: CrowdLDL4C(1.0).fit(X, y, gold=gold),
    "and its calibrate": lambda X, y, gold: CrowdLDL4C(1.0).fit(X, y).calibrate(gold),
}


@pytest.mark.parametrize("fit", TAKES_GOLD.values(), ids=TAKES_GOLD)
@each_kind_of_id
def test_gold_is_matched_by_id_and_may_cover_only_some(fit, ids):
    votes, known = read(ids, ids), pd.Series(TRUTH, ids)[::3][::-1]
    expected = fit(X, VOTES, np.where(np.arange(N) % 3, np.nan, TRUTH)).consensus_
    for gold in (known, known.astype(str).to_dict(), known.reindex(ids[::-1])):
        assert_allclose(fit(pd.DataFrame(X, ids), votes, gold).consensus_, expected)
    assert_allclose(fit(pd.DataFrame(X), votes, known).consensus_, expected)


@each_kind_of_id
def test_the_detectors_known_rows_are_matched_by_id(ids):
    frame, known = pd.DataFrame(X, ids), np.r_[-1, -1, 1, [np.nan] * (N - 3)]
    expected = RGDRDetector().fit(X, known=known).score_samples(X)
    assert not np.allclose(RGDRDetector().fit(X).score_samples(X), expected)
    by_id = pd.Series(known, ids)[::-1]
    for given in (by_id, by_id.dropna(), by_id.dropna().to_dict()):
        assert_allclose(RGDRDetector().fit(frame, known=given).score_samples(frame), expected)
    with pytest.raises(ValueError, match="known has ids such as 'other'"):
        RGDRDetector().fit(frame, known={"other": -1})
    assert match_rows({1: -1}, "known", partial=True, X=X[:3]).tolist() == [None, -1, None]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (pd.Series([0, 1]), "no ids"),
        (pd.Series([0, 1], ["x", "y"]), "ids such as 'x'"),
        (pd.Series([0, 1], ["song 1", "song 1"]), "an id twice"),
        (pd.Series([0, 1], ["song 1", "Song_02.mp3"]), "would be left out; votes has 'song 2'"),
        (pd.Series(TRUTH), r"sorted by id.*gold\.to_numpy"),
        (pd.DataFrame({"a": [0], "b": [1]}, ["song 1"]), "one column"),
        ([0, 1], "60 rows but gold has 2"),
        ({"song 1": 7}, "gold has 7 in row"),
    ],
)
def test_bad_gold(gold, message):
    with pytest.raises(ValueError, match=message):
        Consensus().fit(read(IDS["text"]), gold=gold)


def test_a_frame_that_narwhals_has_wrapped_keeps_its_ids():
    y = pd.Series(TRUTH, IDS["text"])[::-1]
    assert MODEL.score(nw.from_native(pd.DataFrame(X, IDS["text"])), y) == MODEL.score(X, TRUTH)


def test_known_rows_beside_an_x_without_ids():
    assert match_rows({1: -1}, "known", partial=True, X=[[0], [1]]).tolist() == [None, -1]
    whole = pd.Series([1, -1], [1, 0])
    assert match_rows(whole, "known", partial=True, X=X[:2]).tolist() == [1, -1]


def test_a_split_takes_ids_that_are_only_spelled_another_way():
    y = pd.Series(TRUTH, [f"{one:04}" for one in IDS["numbers"]])
    assert len(list(DistributionKFold().split(pd.DataFrame(X, IDS["numbers"]), y))) == 5


def test_old_row_numbers_do_not_choose_among_more_rows():
    with pytest.raises(ValueError, match="X has 58 rows but y has 60"):
        MODEL.score(pd.DataFrame(X).drop([3, 9]), pd.Series(TRUTH))


def test_shares_without_order_are_matched_with_the_ids_of_x():
    ids = IDS["text"]
    y = votes_to_distribution(ids, TRUTH)
    assert MODEL.score(pd.DataFrame(X, ids), y) == MODEL.score(X, TRUTH)


def test_a_spelling_that_fits_two_ids_matches_neither():
    votes = Votes.from_table(["7", "007"], ["x", "y"], [0, 1], merge_ids=False)
    with pytest.raises(ValueError, match="gold has ids such as '07'"):
        Consensus().fit(votes, gold={"07": 1})
    assert match_rows({"7": 1}, "gold", partial=True, y=votes).tolist() == [None, 1]
    with pytest.raises(ValueError, match="different ids: the first lacks '007'"):
        MODEL.score(pd.DataFrame(X[:2], ["7", "007"]), pd.Series([0, 1], ["8", "7"]))
    with pytest.raises(ValueError, match="different ids: the first lacks '07'"):
        MODEL.score(pd.DataFrame(X[:3], ["07", "8", "9"]), pd.Series([0, 1, 1], ["8", "7", "007"]))
