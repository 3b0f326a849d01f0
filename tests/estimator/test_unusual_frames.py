"""Frames that hold vectors or very wide integers, or that narwhals has wrapped."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from models import EVERY_ESTIMATOR, fit, output, training_data
from steadfit import load, save

X, D = training_data()
NAMES = list("abcde")
POLARS = pl.DataFrame(X, schema=NAMES)
VECTORS = pl.DataFrame({"a": X[:, 0], "embedding": X[:, 1:]})
FRAMES = {
    "polars vectors": VECTORS,
    "arrow vectors": VECTORS.to_arrow(),
    "Int128": POLARS.cast({"a": pl.Int128}),
    "wrapped pandas": nw.from_native(pd.DataFrame(X, columns=NAMES)),
    "wrapped polars": nw.from_native(POLARS),
    "wrapped arrow": nw.from_native(POLARS.to_arrow()),
}


@pytest.mark.parametrize("form", FRAMES)
@pytest.mark.parametrize("name", ["linear", "crowd", "ridge", "robust_pca", "rgdr", "detector"])
def test_it_gives_the_model_of_its_numbers_which_can_be_saved(name, form, tmp_path):
    expected = output(fit(clone(EVERY_ESTIMATOR[name]), X, D), X)
    save(fit(clone(EVERY_ESTIMATOR[name]), FRAMES[form], D), tmp_path / "model.npz")
    found = output(load(tmp_path / "model.npz"), FRAMES[form])
    assert_allclose(np.asarray(found), expected, atol=1e-9)
