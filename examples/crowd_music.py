"""From a table of crowd votes to predicted genres, and the voters who did the most harm.

    python examples/crowd_music.py FOLDER

FOLDER holds music_genre_mturk.csv (a row a vote) and music_genre_test.csv, from the crowd-labelled
GTZAN songs of Rodrigues, Pereira and Ribeiro (2013). They are in data/Music of
https://github.com/shahanaibrahimosu/end-to-end-crowdsourcing.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadfit import CrowdLDL4C, Votes

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder = Path(sys.argv[1])
table = pd.read_csv(folder / "music_genre_mturk.csv")
test = pd.read_csv(folder / "music_genre_test.csv", index_col="id")

X = table.drop(columns=["annotator", "class"]).groupby("id").first()
votes = Votes.from_table(table["id"], table["annotator"], table["class"], order=X.index)
print(votes)

model = CrowdLDL4C().fit(X, votes)
report = model.voter_report()
print(report[report["verdict"] != "good"].nlargest(5, "n_votes").round(2).to_string(index=False))

majority = votes.classes[votes.counts.argmax(axis=1)]
svc = make_pipeline(StandardScaler(), SVC()).fit(X, majority)
print(f"SVC on the majority vote: {svc.score(test[X.columns], test['class']):.3f}")
print(f"CrowdLDL4C on the votes:  {model.score(test[X.columns], test['class']):.3f}")
