"""Real sets of votes without features, and what is measured of a consensus on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from steadfit import Votes

# The model was developed on the first half. The second has since been seen too.
DEVELOPMENT = [
    *["bird", "cf", "dog", "emotions", "llm_aspects", "llm_prompts", "llm_wax", "product"],
    *["reuters", "sms_rules", "trec_rules", "web"],
]
HELD_OUT = [
    *["barzan", "cf_amt", "hitspam", "llm_framing", "llm_mtbench", "llm_stars", "llm_summeval"],
    *["relevance", "temp", "trec", "tweet", "valence"],
]
UNKNOWN = -1


class VoteSet(NamedTuple):
    table: pd.DataFrame  # a row a vote, as the file has it: item, voter, label
    known: pd.Series  # the true label of some items

    def votes(self) -> Votes:
        return Votes.from_table(self.table["item"], self.table["voter"], self.table["label"])

    def truth(self, votes: Votes) -> np.ndarray:
        """Each item's true label, as a position in the classes, or UNKNOWN."""
        return pd.Index(votes.classes).get_indexer(self.known.reindex(votes.items))

    def pilot(self, seed: int, n_items: int = 100, n_votes: int = 3) -> "VoteSet":
        """A small job: a few of the votes on each of some known items."""
        known = self.known.sample(frac=1, random_state=seed)[:n_items]
        table = self.table[self.table["item"].isin(known.index)].sample(frac=1, random_state=seed)
        return VoteSet(table.groupby("item").head(n_votes), known)


def load_vote_set(folder: Path, name: str) -> VoteSet:
    table, truth = (
        pd.read_csv(next((folder / name).glob(f"{part}.csv*")), keep_default_na=False)
        for part in ("votes", "truth")
    )
    known = truth[truth["item"].isin(table["item"])]
    return VoteSet(table, known.set_index("item")["label"])


def audits(votes: Votes, truth: np.ndarray, n_draws: int = 3) -> Iterator[tuple[dict, np.ndarray]]:
    """The gold of 50 random items, or of a third of the known ones; and the truth of the rest."""
    known = np.flatnonzero(truth != UNKNOWN)
    for seed in range(n_draws):
        rows = np.random.default_rng(seed).choice(known, min(50, len(known) // 3), replace=False)
        rest = truth.copy()
        rest[rows] = UNKNOWN
        yield dict(zip(votes.items[rows], votes.classes[truth[rows]], strict=True)), rest


def smoothed_shares(votes: Votes) -> np.ndarray:
    """The majority's probabilities: one more vote is split among the labels."""
    return (votes.counts + 1 / len(votes.classes)) / (votes.n_votes[:, None] + 1)


def _hits(P: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of the known items. A tie is split evenly."""
    P, truth = P[truth != UNKNOWN], truth[truth != UNKNOWN]
    is_top = np.isclose(P, P.max(axis=1, keepdims=True), rtol=0, atol=1e-12)
    return is_top[np.arange(len(P)), truth] / is_top.sum(axis=1)


def accuracy(P: np.ndarray, truth: np.ndarray) -> float:
    return float(_hits(P, truth).mean())


def log_loss(P: np.ndarray, truth: np.ndarray) -> float:
    """With 0.1% of the uniform distribution mixed in."""
    rows = np.flatnonzero(truth != UNKNOWN)
    return float(-np.log(0.999 * P[rows, truth[rows]] + 0.001 / P.shape[1]).mean())


def calibration_error(P: np.ndarray, truth: np.ndarray) -> float:
    """Of the top label, in ten equal bins."""
    sureness = P[truth != UNKNOWN].max(axis=1)
    bins = np.minimum((10 * sureness).astype(int), 9)
    return float(np.abs(np.bincount(bins, sureness - _hits(P, truth))).sum() / len(bins))
