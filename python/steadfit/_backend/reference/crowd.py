"""The routines of the model of voters, in numpy."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend.types.crowd import (
    Beliefs,
    ConfusionArrays,
    PosteriorSums,
    VoteCounts,
    VoterPriors,
    VoterSums,
    VotesByItem,
    VotesByVoter,
)
from steadfit._typing import Array


class CrowdRoutines:
    def sort_by_voter(self, votes: VotesByItem, n_voters: int, n_labels: int) -> VotesByVoter:
        pairs = votes.voters * np.int64(n_labels) + votes.labels
        sizes = np.bincount(pairs, minlength=n_voters * n_labels)
        items = _owners(votes.starts)[np.argsort(pairs, kind="stable")]
        return VotesByVoter(np.append(0, np.cumsum(sizes)), items.astype(np.int32))

    def count_votes(self, votes: VotesByItem, voter_weights: Array, n_labels: int) -> VoteCounts:
        """Each voter's votes are multiplied by their weight."""
        counts = _sparse(
            votes.starts, votes.labels, n_labels, voter_weights[votes.voters]
        ).toarray()
        totals = counts.sum(axis=1)
        top = np.where(totals > 0, counts.argmax(axis=1), -1)
        return VoteCounts(counts, totals, top.astype(np.int32))

    def sum_by_voter(self, votes: VotesByVoter, values: Array, weights: Array) -> VoterSums:
        """`values` is (n, m), and `weights` (n,)."""
        (n, m), of_votes = values.shape, weights[votes.items]
        seen = _sparse(votes.starts[::m], votes.items, n, of_votes) @ values
        pairs = _owners(votes.starts)
        agreed = np.bincount(pairs // m, of_votes * values[votes.items, pairs % m], len(seen))
        return VoterSums(np.bincount(pairs, of_votes, seen.size).reshape(-1, m), seen, agreed)

    def update_confusions(
        self, votes: VotesByVoter, posterior: Array, last: ConfusionArrays, priors: VoterPriors
    ) -> ConfusionArrays:
        """One M-step, from a posterior whose rows are times the items' weights.

        The result's `shared` holds the expected votes that went through the shared matrix.
        """
        (n, m), v = posterior.shape, len(last.attention)
        used = np.flatnonzero(np.diff(votes.starts))
        voters, labels = np.divmod(used, m)
        starts = np.append(votes.starts[used], len(votes.items))
        tallies = _sparse(starts, votes.items, n) @ posterior  # a row for each pair in `used`

        by_attention = last.attention[voters, None] * last.shared[labels]
        by_guess = (1 - last.attention[voters]) * last.guess[voters, labels]
        attentive = tallies * by_attention / (by_attention + by_guess[:, None])
        shared = _sparse(np.arange(len(used) + 1), labels, m, priors.shared_weight[voters]).T
        given, attended = tallies.sum(axis=1), attentive.sum(axis=1)

        attention = np.bincount(voters, attended, v) + priors.attention_votes * priors.attention
        attention /= np.bincount(voters, given, v) + priors.attention_votes
        guess = np.tile(priors.guesses, (v, 1))
        guess[voters, labels] += np.maximum(given - attended, 0)
        guess /= guess.sum(axis=1, keepdims=True)

        owners, is_own = last.own_of >= 0, last.own_of[voters] >= 0
        own = attention[owners, None, None] * last.shared
        own += ((1 - attention[owners, None]) * guess[owners])[:, :, None]
        tallies *= priors.own_weight[voters, None]
        own[last.own_of[voters[is_own]], labels[is_own]] += tallies[is_own]
        own /= own.sum(axis=1, keepdims=True)
        return ConfusionArrays(shared @ attentive, attention, guess, last.own_of, own)

    def update_posterior(
        self,
        posterior: Array,
        votes: VotesByItem,
        beliefs: Beliefs,
        offsets: Array | None = None,
        gold: Array | None = None,
        weights: Array | None = None,
        has_earlier: bool = False,
    ) -> PosteriorSums:
        """Overwrite the (n, m) `posterior`. If it `has_earlier` values, measure the change.

        `offsets` are added to the logits of each softmax. `gold` is a true label, which overrules
        all else, or -1. `weights` multiply the rows.
        """
        n, m = posterior.shape
        prior, evidence = np.log(beliefs.prior), _evidence(votes, beliefs)
        offsets = np.zeros(m) if offsets is None else offsets
        logits = offsets + beliefs.trust * (prior + evidence)
        found, log_totals = _softmax(logits)
        if (doubts := beliefs.doubts) is not None:
            counts = self.count_votes(votes, doubts.voter_weights, m)
            n_votes, most = counts.totals[:, None], counts.counts.max(axis=1, keepdims=True)
            n_correlated = most + doubts.dissent * (n_votes - most)
            trust = 1 / (1 + doubts.correlation * np.maximum(n_correlated - 1, 0))
            ceiling = np.maximum(found, _softmax(offsets + prior + trust * evidence)[0])
            found = np.minimum(_softmax(offsets + trust * (prior + evidence))[0], ceiling)
            found /= found.sum(axis=1, keepdims=True)
            shares = (counts.counts + beliefs.prior) / (n_votes + 1)
            found += doubts.blend * np.minimum(n_votes, 1) * (shares - found)
        if gold is not None:
            known = np.flatnonzero(gold >= 0)
            found[known] = np.arange(m) == gold[known, None]
            log_totals[known] = logits[known, gold[known]]
        weights = np.ones(n) if weights is None else weights
        found *= weights[:, None]
        change = np.abs(found - posterior).sum() if has_earlier else 0
        posterior[...] = found
        return PosteriorSums(float(weights @ log_totals), float(change), found.sum(axis=0))


def _softmax(logits: Array) -> tuple[Array, Array]:
    """And the logarithm of each row's normaliser."""
    largest = logits.max(axis=1)
    odds = np.exp(logits - largest[:, None])
    totals = odds.sum(axis=1)
    return odds / totals[:, None], largest + np.log(totals)


def _evidence(votes: VotesByItem, beliefs: Beliefs) -> Array:
    """(n, m), from a table with a row for each pair of a voter and a label that occurs."""
    confusions, (v, m) = beliefs.confusions, beliefs.caseload.shape
    pairs = votes.voters * np.int64(m) + votes.labels
    is_used = np.bincount(pairs, minlength=v * m) > 0
    voters, labels = np.divmod(np.flatnonzero(is_used), m)
    attention, own_of = confusions.attention[voters], confusions.own_of[voters]
    table = attention[:, None] * confusions.shared[labels]
    table += ((1 - attention) * confusions.guess[voters, labels])[:, None]
    table[own_of >= 0] = confusions.own[own_of[own_of >= 0], labels[own_of >= 0]]
    rows = (np.cumsum(is_used) - 1)[pairs]
    return _sparse(votes.starts, rows, len(table)) @ np.log(table * beliefs.caseload[voters])


def _sparse(starts: Array, columns: Array, width: int, entries: Array | None = None) -> Any:
    """A CSR matrix with an entry for each vote: 1, unless others are given."""
    entries = np.ones(len(columns)) if entries is None else entries
    return sp.csr_array((entries, columns, starts), (len(starts) - 1, width))


def _owners(starts: Array) -> Array:
    """The run that each entry belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))
