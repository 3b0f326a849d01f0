"""LDL4C's defaults on three crowds of texts, beside logistic regression on every vote."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from steadfit import LDL4C, LDL4CCV, Votes

from ..runner.tables import markdown, number
from .data import find

CROWDS = ["sentiment_polarity", "medical_cause", "amazon_isbook"]
BIGRAMS = {"ngram_range": (1, 2)}
VECTORISERS = {
    "TF-IDF, bigrams seen twice, sublinear": TfidfVectorizer(
        min_df=2, sublinear_tf=True, **BIGRAMS
    ),
    "TF-IDF": TfidfVectorizer(),
    "TF-IDF, all bigrams": TfidfVectorizer(**BIGRAMS),
    "Counts": CountVectorizer(),
    "Counts, bigrams seen twice": CountVectorizer(min_df=2, **BIGRAMS),
    "Presence, no stop words": CountVectorizer(binary=True, stop_words="english"),
    "TF-IDF, 500 words": TfidfVectorizer(max_features=500),
    "TF-IDF of characters": TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), min_df=3),
    "TF-IDF, not normalised": TfidfVectorizer(norm=None, min_df=2),
}


class Texts(NamedTuple):
    X: Any
    votes: Votes
    X_test: Any
    gold: np.ndarray

    def shares(self) -> pd.DataFrame:
        return pd.DataFrame(np.asarray(self.votes), columns=self.votes.classes)


def load(folder: Path, vectoriser: Any) -> Texts:
    items, table = (
        pd.read_csv(folder / "items.csv", index_col="item"),
        pd.read_csv(folder / "votes.csv"),
    )
    train, test = (items[items["split"] == split] for split in ("train", "test"))
    table = table[table["item"].isin(train.index)]
    votes = Votes.from_table(table["item"], table["voter"], table["label"], order=train.index)
    words = clone(vectoriser).fit(train["text"])
    gold = test["gold"].to_numpy().astype(table["label"].to_numpy().dtype)
    return Texts(words.transform(train["text"]), votes, words.transform(test["text"]), gold)


def accuracies(texts: Texts) -> str:
    counts = texts.votes.counts
    rows, labels = np.nonzero(counts)
    peer = LogisticRegression(max_iter=1000)
    peer.fit(texts.X[rows], texts.votes.classes[labels], counts[rows, labels])
    models = [peer, *(model.fit(texts.X, texts.shares()) for model in (LDL4C(), LDL4CCV()))]
    return " / ".join(number(model.score(texts.X_test, texts.gold)) for model in models)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.papers.ldl4c_text", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the crowds' folders in or below it")
    parser.add_argument("--first", type=int, metavar="N", help="run only the first N vectorisers")
    args = parser.parse_args()
    folders = {crowd: find(args.data, crowd) for crowd in CROWDS}
    rows = [
        [name, *(accuracies(load(folder, vectoriser)) for folder in folders.values())]
        for name, vectoriser in list(VECTORISERS.items())[: args.first]
    ]
    print("LogisticRegression / LDL4C / LDL4CCV\n\n" + markdown(["Features", *CROWDS], rows) + "\n")
    texts = load(folders["medical_cause"], next(iter(VECTORISERS.values())))
    for class_weight in (None, "balanced"):
        model = LDL4C(class_weight=class_weight).fit(texts.X, texts.shares())
        score = balanced_accuracy_score(texts.gold, model.predict(texts.X_test))
        print(f"Balanced accuracy on medical_cause, {class_weight=}: {number(score)}")


if __name__ == "__main__":
    main()
