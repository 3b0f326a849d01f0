"""From a table of crowd votes to predicted genres, and the voters who did the most harm.

    python examples/crowd_music.py [FOLDER]

It downloads the crowd-labelled GTZAN songs of Rodrigues, Pereira and Ribeiro (2013), unless FOLDER
holds music_genre_mturk.csv, music_genre_gold.csv and music_genre_test.csv.
"""

import sys

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadfit import CrowdLDL4C, Votes
from steadfit.datasets import fetch

music = fetch("music", source=sys.argv[1] if len(sys.argv) > 1 else None)
table, X = music.votes, music.X
votes = Votes.from_table(table["item"], table["voter"], table["label"], order=X.index)
print(votes)

model = CrowdLDL4C().fit(X, votes)
report = model.voter_report()
is_bad = report["verdict"].isin(["weak", "guessing", "contrary", "one label"])
print(report[is_bad].nlargest(5, "n_votes").round(2).to_string(index=False))

majority = votes.classes[votes.counts.argmax(axis=1)]
svc = make_pipeline(StandardScaler(), SVC()).fit(X, majority)
print(f"SVC on the majority vote: {svc.score(music.X_test, music.truth_test):.3f}")
print(f"CrowdLDL4C on the votes:  {model.score(music.X_test, music.truth_test):.3f}")
