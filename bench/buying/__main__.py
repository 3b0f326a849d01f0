"""Where should the next votes go? Replay real votes under each rule, and print the accuracies.

Each item keeps its votes in a random queue. It starts with two, and each round buys the next one
for the fifth of the items that the rule ranks first. The accuracy is always that of `Consensus`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from steadfit import Consensus, Votes

from ..runner.study import Figures, Run, Study, main

# Every crowd of people in which at least 100 items have a true label and LEAST_VOTES votes.
SETS = [
    "bird",
    "cf",
    "cf_amt",
    "dog",
    "emotions",
    "hitspam",
    "relevance",
    "temp",
    "trec",
    "tweet",
    "valence",
    "web",
]
LEAST_VOTES = 6
MOST_ITEMS = 1000
FIRST_VOTES = 2
ROUNDS_FOR_A_VOTE = 5
BUDGETS = (2, 3, 4, 5)


def smallest_lead(model: Consensus, votes: Votes) -> np.ndarray:
    counts = np.sort(votes.counts, axis=1)
    return counts[:, -2] - counts[:, -1]


# Each gives every item's priority.
RULES: dict[str, Callable[[Consensus, Votes], np.ndarray]] = {
    "even": lambda model, votes: -votes.n_votes,
    "smallest_lead": smallest_lead,
    "review_priority": lambda model, votes: model.review_priority_,
    "least_sure": lambda model, votes: 1 - model.consensus_.max(axis=1),
}


def queues(name: str, run: Run, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    """The votes, each with its place in its item's queue, and those items' true labels."""
    folder = run.data / "votes" / name
    table = pd.read_csv(next(folder.glob("votes.csv*"))).drop_duplicates(["item", "voter"])
    truth = pd.read_csv(folder / "truth.csv", index_col="item")["label"]
    truth = truth[table["item"].value_counts().reindex(truth.index) >= LEAST_VOTES]
    truth = truth.sample(min(len(truth), MOST_ITEMS), random_state=rng)
    table = table[table["item"].isin(truth.index)].sample(frac=1, random_state=rng)
    return table.assign(place=table.groupby("item").cumcount()), truth


def measure(rule: Callable[[Consensus, Votes], np.ndarray], name: str, run: Run) -> Figures:
    rng = np.random.default_rng(run.seed)
    table, truth = queues(name, run, rng)
    rows, classes = truth.index.get_indexer(table["item"]), np.unique(table["label"])
    on_offer, bought = np.bincount(rows), np.full(len(truth), FIRST_VOTES)
    figures = {}
    for step in range(ROUNDS_FOR_A_VOTE * (BUDGETS[-1] - FIRST_VOTES) + 1):
        known = table[table["place"] < bought[rows]]
        votes = Votes.from_table(
            known["item"], known["voter"], known["label"], truth.index, classes
        )
        model = Consensus().fit(votes)
        if step % ROUNDS_FOR_A_VOTE == 0:
            budget = FIRST_VOTES + step // ROUNDS_FOR_A_VOTE
            figures[str(budget)] = np.mean(classes[model.consensus_.argmax(axis=1)] == truth)
        priority = np.where(bought < on_offer, rule(model, votes), -np.inf)
        ranking = np.lexsort((rng.random(len(truth)), -priority))
        spent = FIRST_VOTES * len(truth) + (step + 1) * len(truth) // ROUNDS_FOR_A_VOTE
        bought[ranking[: spent - bought.sum()]] += 1
    return figures


FIGURES = {str(budget): f"Accuracy with {budget} votes an item" for budget in BUDGETS}

if __name__ == "__main__":
    main("buying", __doc__, [Study("buying", SETS, RULES, measure, FIGURES)], seeds=10)
