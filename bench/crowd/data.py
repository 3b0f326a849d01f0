"""Five real crowds, and simulated ones: on images of digits, and large."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split

from steadfit import Votes
from steadfit._labels.votes import ballots_of
from steadfit.datasets import make_votes

REAL_SETS = ("music", "labelme", "sentiment_polarity", "medical_cause", "amazon_isbook")
BAD_VOTERS = ("guess", "always give one label", "swap labels")
TEST_ROWS = 5000


class Crowd(NamedTuple):
    """Items, voters and labels are numbered from 0. A gold label that is not known is -1."""

    X: Any
    table: pd.DataFrame  # a row a vote: item, voter, label
    gold: np.ndarray
    X_test: Any
    gold_test: np.ndarray

    def votes(self) -> Votes:
        table = self.table
        return Votes.from_table(
            table["item"], table["voter"], table["label"], order=np.arange(self.X.shape[0])
        )


def load_real(folder: Path, name: str) -> Crowd:
    if name == "music":
        votes = pd.read_csv(folder / "music_genre_mturk.csv", usecols=["id", "annotator", "class"])
        votes.columns = ["item", "voter", "label"]
        train, test = (
            pd.read_csv(folder / f"music_genre_{part}.csv", index_col="id")
            for part in ("gold", "test")
        )
        X, X_test = (part.drop(columns="class").to_numpy() for part in (train, test))
        return _numbered(X, votes, train["class"], X_test, test["class"])
    items = pd.read_csv(folder / name / "items.csv", index_col="item")
    train, test = (items[items["split"] == split] for split in ("train", "test"))
    if name == "labelme":
        with np.load(folder / name / "features.npz") as stored:
            features = pd.DataFrame(stored["X"], stored["item"])
        X, X_test = (features.loc[part.index].to_numpy() for part in (train, test))
    else:
        words = TfidfVectorizer(min_df=2, ngram_range=(1, 2), sublinear_tf=True)
        X, X_test = words.fit_transform(train["text"]), words.transform(test["text"])
    votes = pd.read_csv(folder / name / "votes.csv")
    return _numbered(X, votes[votes["item"].isin(train.index)], train["gold"], X_test, test["gold"])


def load_rules(folder: Path, half: int) -> Crowd:
    """Texts on which labelling rules voted. Every second one is for training, from `half` on."""
    votes, items, truth = (
        pd.read_csv(folder / f"{part}.csv", keep_default_na=False)
        for part in ("votes", "items", "truth")
    )
    gold, texts = truth.set_index("item")["label"], items.set_index("item")["text"]
    train, test = gold.iloc[half::2], gold.iloc[1 - half :: 2]
    words = TfidfVectorizer(min_df=2, sublinear_tf=True)
    X, X_test = words.fit_transform(texts[train.index]), words.transform(texts[test.index])
    return _numbered(X, votes[votes["item"].isin(train.index)], train, X_test, test)


def _numbered(X: Any, votes: pd.DataFrame, gold: pd.Series, X_test: Any, gold_test: Any) -> Crowd:
    labels = pd.Index(sorted(votes["label"].unique()))
    table = pd.DataFrame(
        {
            "item": gold.index.get_indexer(votes["item"]),
            "voter": pd.factorize(votes["voter"], sort=True)[0],
            "label": labels.get_indexer(votes["label"]),
        }
    )
    return Crowd(X, table, labels.get_indexer(gold), X_test, labels.get_indexer(gold_test))


def simulate(bad_voters: str, bad_share: float, seed: int, n_items: int = 600) -> Crowd:
    """Three simulated votes an image, from 20 voters. The good ones are right 80% of the time."""
    X, y = load_digits(return_X_y=True)
    X, X_test, gold, gold_test = train_test_split(
        X, y, train_size=n_items, stratify=y, random_state=seed
    )
    rng = np.random.default_rng(seed)
    items = np.repeat(np.arange(n_items), 3)
    voters = rng.random((n_items, 20)).argsort(axis=1)[:, :3].ravel()
    errors = (rng.random(len(items)) > 0.8) * rng.integers(1, 10, len(items))
    labels = (gold[items] + errors) % 10
    bad_labels = {
        "guess": rng.integers(10, size=len(items)),
        "always give one label": rng.integers(10, size=20)[voters],
        "swap labels": (labels + rng.integers(1, 10, 20)[voters]) % 10,
    }[bad_voters]
    labels = np.where(voters < round(20 * bad_share), bad_labels, labels)
    table = pd.DataFrame({"item": items, "voter": voters, "label": labels})
    return Crowd(X, table, gold, X_test, gold_test)


def simulate_large(n_items: int, n_voters: int, n_labels: int, n_features: int) -> Crowd:
    """Five simulated votes an item. Voters range from guessing to 95% right."""
    X, votes, gold, _ = make_votes(
        n_items + TEST_ROWS,
        n_features,
        n_labels,
        n_voters=max(n_voters, 5),
        n_votes=5,
        random_state=0,
    )
    ballots = ballots_of(votes[:n_items])
    table = pd.DataFrame({"item": ballots.rows, "voter": ballots.voters, "label": ballots.labels})
    return Crowd(X[:n_items], table, gold[:n_items], X[n_items:], gold[n_items:])
