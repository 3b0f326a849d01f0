"""The kernels of the model of voters, in numpy."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend.types.crowd import (
    FactoredTable,
    FullTable,
    VotedRows,
    VoteEvaluation,
    VoteTable,
)
from steadfit._runtime import row_blocks
from steadfit._typing import Array


class CrowdRoutines:
    logits: Any
    back_project: Any

    def add_vote_evidence(self, logits: Array, votes: VotedRows, table: VoteTable) -> Array:
        """`logits` plus each row's evidence for each true label. It may overwrite them."""
        for rows in row_blocks(*logits.shape):
            logits[rows] += _evidence(votes.part(rows), table)
        return logits

    def evaluate_votes(
        self, rows: Any, votes: VotedRows, theta: Array, table: VoteTable
    ) -> VoteEvaluation:
        """-sum_i weight_i ln sum_z h_iz exp(evidence_iz), where h is the softmax of packed rows."""
        h = self.logits(rows, theta)
        posterior = h + _evidence(votes, table)
        value = votes.weights @ (softmax_in_place(h) - softmax_in_place(posterior))
        posterior *= votes.weights[:, None]
        gradient = self.back_project(rows, h * votes.weights[:, None] - posterior)
        return VoteEvaluation(float(value), gradient, _tally(votes, posterior, table))


def softmax_in_place(logits: Array) -> Array:
    """Make each row a distribution, and return the logarithm of its normaliser."""
    largest = logits.max(axis=1)
    logits -= largest[:, None]
    totals = np.einsum("ij->i", np.exp(logits, out=logits))
    logits /= totals[:, None]
    return largest + np.log(totals)


def _evidence(votes: VotedRows, table: VoteTable) -> Array:
    """(n, m) the sum of the table over each row's votes; -inf where gold rules a label out."""
    m = table[0].shape[1]
    if isinstance(table, FullTable):
        evidence = _by_row(votes, _pairs(votes, m), len(table.by_pair)) @ table.by_pair
    else:
        evidence = _by_row(votes, votes.labels, m) @ table.by_label
        evidence += _by_row(votes, votes.voters, len(table.by_voter)) @ table.by_voter
        np.add.at(evidence, (_rows(votes), votes.labels), table.agreement[votes.voters])
    known = np.flatnonzero(votes.gold >= 0)
    is_gold = np.arange(m) == votes.gold[known, None]
    evidence[known] = np.where(is_gold, evidence[known], -np.inf)
    return evidence


def _tally(votes: VotedRows, posterior: Array, table: VoteTable) -> VoteTable:
    m = posterior.shape[1]
    if isinstance(table, FullTable):
        return FullTable(_by_row(votes, _pairs(votes, m), len(table.by_pair)).T @ posterior)
    v = len(table.by_voter)
    return FactoredTable(
        _by_row(votes, votes.labels, m).T @ posterior,
        _by_row(votes, votes.voters, v).T @ posterior,
        np.bincount(votes.voters, posterior[_rows(votes), votes.labels], v),
    )


def _by_row(votes: VotedRows, columns: Array, width: int) -> Any:
    """A sparse matrix with a 1 for each vote, in its row and the given column."""
    return sp.csr_array((np.ones(len(columns)), columns, votes.starts), (len(votes.gold), width))


def _pairs(votes: VotedRows, n_labels: int) -> Array:
    return votes.voters * np.int64(n_labels) + votes.labels


def _rows(votes: VotedRows) -> Array:
    return np.repeat(np.arange(len(votes.gold)), np.diff(votes.starts))
