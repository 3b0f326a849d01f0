"""Real tables as `read_csv` gives them, with holes and categories, and one column as the label."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from steadfit import LDL4C, LDL4CCV, KernelRidgeLDL

from ..papers.data import find
from ..runner.study import Figures, Run, Study

# The label, and then any columns of dates or free text, which are dropped.
TABLES = {
    "credit": ["Status"],
    "penguins": ["species"],
    "nhanes": ["Diabetes"],
    "loans": ["homeownership"],
    "mpg": ["origin", "name"],
    "nmes": ["health"],
    "saratoga": ["centralAir"],
    "diamonds": ["cut"],
    "ames": ["Bldg_Type"],
    "taxis": ["payment", "pickup"],
    "college": ["Private"],
    "bikes": ["weather_cat", "date"],
}
MOST_ROWS = 1000


def logistic_regression() -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encode = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(encode, LogisticRegression(max_iter=1000))


def measure(make: Callable[[], Any], name: str, run: Run) -> Figures:
    label = TABLES[name][0]
    table = pd.read_csv(find(run.data, f"{name}.csv")).dropna(subset=label)
    X, y = table.drop(columns=TABLES[name]), table[label]
    n_train = min(2 * len(y) // 3, 100 if run.tiny else MOST_ROWS)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=n_train, stratify=y, random_state=run.seed
    )
    model = make().fit(X, y)
    return {
        "accuracy": np.mean(model.predict(X_test) == y_test),
        "log_loss": log_loss(y_test, model.predict_proba(X_test), labels=model.classes_),
    }


STUDY = Study(
    "frames",
    list(TABLES),
    {
        "Logistic regression": logistic_regression,
        "LDL4C()": LDL4C,
        "LDL4CCV()": LDL4CCV,
        "KernelRidgeLDL()": KernelRidgeLDL,
    },
    measure,
    {"accuracy": "Accuracy", "log_loss": "Log loss"},
)
