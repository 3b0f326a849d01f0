"""Consensus on public sets of votes."""

import numpy as np
import pytest

from bench.crowd.vote_sets import (
    DEVELOPMENT,
    HELD_OUT,
    accuracy,
    audits,
    calibration_error,
    load_vote_set,
    log_loss,
)
from steadfit import Consensus


@pytest.fixture
def fitted(data_dir):
    def fit(name):
        vote_set = load_vote_set(data_dir / "votes", name)
        votes = vote_set.votes()
        return Consensus().fit(votes), votes, vote_set.truth(votes)

    return fit


def test_the_probabilities_add_up_to_about_the_number_of_errors(fitted):
    model, _, truth = fitted("dog")
    sureness, is_wrong = model.consensus_.max(axis=1), model.consensus_.argmax(axis=1) != truth
    assert np.sum(1 - sureness) == pytest.approx(is_wrong.sum(), rel=0.3)
    assert is_wrong[sureness >= 0.99].sum() <= 1


@pytest.mark.parametrize("name", ["sms_rules", "trec_rules"])
def test_real_rules_stand_where_nothing_contests_them(fitted, name):
    model, votes, truth = fitted(name)
    assert accuracy(model.consensus_, truth) > accuracy(votes.counts, truth) - 0.01
    is_clear = votes.counts.max(axis=1) == votes.n_votes
    assert (model.consensus_.argmax(axis=1) == votes.counts.argmax(axis=1))[is_clear].all()
    assert model.voter_accuracy_.min() > 0.5


def test_pilot_jobs_stay_near_the_majority(data_dir):
    bird, gaps = load_vote_set(data_dir / "votes", "bird"), []
    for seed in range(20):
        votes = bird.pilot(seed).votes()
        truth = bird.truth(votes)
        consensus = Consensus().fit(votes).consensus_
        gaps.append(accuracy(consensus, truth) - accuracy(votes.counts, truth))
    assert np.mean(gaps) > -0.01
    assert round(min(gaps), 9) >= -0.05


@pytest.mark.parametrize("name", ["bird", "dog", "product", "reuters", "web"])
def test_intervals_hold_real_voters_and_good_ones_beat_chance(data_dir, fitted, name):
    table, known = load_vote_set(data_dir / "votes", name)
    is_right = table["label"] == table["item"].map(known)
    model, _, _ = fitted(name)
    report = model.voter_report().assign(true=is_right.groupby(table["voter"]).mean())
    report = report[report["n_votes"] >= 20]
    assert report["true"].between(report["accuracy_low"], report["accuracy_high"]).mean() > 0.7
    assert report["true"][report["verdict"] == "good"].min() > 1 / len(model.classes_) + 0.1


@pytest.mark.heavy
def test_the_figures_on_all_the_sets(fitted):
    figures = []
    for name in DEVELOPMENT + HELD_OUT:
        model, votes, truth = fitted(name)
        P, draws = model.consensus_, []
        for gold, rest in audits(votes, truth):
            with_gold = Consensus().fit(votes, gold=gold).consensus_
            calibrated = model.calibrate(gold).consensus_
            gain = accuracy(with_gold, rest) - accuracy(P, rest)
            draws.append([gain, accuracy(calibrated, rest), calibration_error(calibrated, rest)])
        assert accuracy(P, truth) > accuracy(votes.counts, truth) - 0.06, name
        assert np.mean(draws, axis=0)[0] > -0.02, name
        figures.append([accuracy(P, truth), log_loss(P, truth), *np.mean(draws, axis=0)])
    right, loss, gain_by_gold, right_after_audit, error_after_audit = np.mean(figures, axis=0)
    assert right >= 0.715
    assert loss <= 0.9
    assert gain_by_gold >= 0
    assert right_after_audit >= 0.74
    assert error_after_audit <= 0.07
