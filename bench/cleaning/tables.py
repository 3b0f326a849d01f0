"""The real tables, and which of their columns are damaged and scored."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

# The cleaner was developed on the tables up to taxis and up to glass, and then run on the rest.
MIXED = [
    "diamonds", "penguins", "wine_red", "insurance", "credit", "concrete", "college", "taxis",
    "ames", "mpg", "abalone", "bikes", "nhanes", "nmes", "loans", "saratoga",
]  # fmt: skip
# Tables that tempt a cleaner: sparse pixels, long tails, rare groups of rows, and spectra.
UNUSUAL = [
    "digits", "breast_cancer", "mortality", "topgear", "philips", "PageBlocks", "SpamBase",
    "annthyroid", "octane", "glass", "diabetes", "wine", "dposs", "airquality", "Cardiotocography",
    "fault", "mammography", "yeast",
]  # fmt: skip
MOST_ROWS, MOST_LEVELS = 2000, 30


def load(name: str, data: Path) -> pd.DataFrame:
    if bundled := getattr(datasets, f"load_{name}", None):
        table = bundled(as_frame=True).data
    elif (arrays := data / "outliers" / f"{name}.npz").exists():
        table = pd.DataFrame(np.load(arrays)["X"]).add_prefix("x")
    else:
        table = pd.read_csv(next(data.glob(f"*/{name}.csv")))
    for column in {"date", "pickup"} & set(table):
        table[column] = pd.to_datetime(table[column])
    if len(table) > MOST_ROWS:
        table = table.sample(MOST_ROWS, random_state=0, ignore_index=True)
    return table


def numbers_of(table: pd.DataFrame) -> list[str]:
    return table.select_dtypes("number").columns.tolist()


def categories_of(table: pd.DataFrame) -> list[str]:
    counts = table.select_dtypes(exclude=["number", "datetime"]).nunique()
    return counts.index[counts.between(2, MOST_LEVELS)].tolist()
