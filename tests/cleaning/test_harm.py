"""True values that are rare, and the slips beside them that must still be repaired."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.integrate import quad
from scipy.stats import binom
from sklearn import datasets

from steadfit import RobustPCA, TableCleaner
from steadfit._cleaning.patterns import chance_of_group


def ordinary(n):
    rng = np.random.default_rng(0)
    values = 50 + 8 * rng.normal(size=(n, 1)) + 3 * rng.normal(size=(n, 4))
    return pd.DataFrame(values.round(1), columns=list("abcd")), rng


def assert_only_a_slip_is_repaired(table, column):
    dirty = table.copy()
    dirty.iloc[-1, table.columns.get_loc(column)] *= 1000
    cleaner = TableCleaner().fit(dirty)
    assert_frame_equal(cleaner.transform(dirty), table)
    return cleaner


def trips(n, n_elsewhere):
    table, rng = ordinary(n)
    cities = np.where(table.index.to_numpy()[:, None] < n_elsewhere, [34, -118], [40.75, -74])
    table[["latitude", "longitude"]] = rng.normal(cities, 0.04).round(4)
    return table


@pytest.mark.parametrize(("n", "n_elsewhere"), [(1000, 1), (200, 4), (2000, 6), (4000, 17)])
def test_a_few_rows_from_another_city_are_reported_and_kept(n, n_elsewhere):
    table = trips(n, n_elsewhere)
    found = assert_only_a_slip_is_repaired(table, "latitude").suspects(table, above=0.5)
    assert set(found["row"]) == set(range(n_elsewhere))
    assert_frame_equal(RobustPCA().fit(table).clean(table), table)


def test_a_new_row_from_another_city_is_kept():
    table = trips(1000, 1)
    assert_frame_equal(TableCleaner().fit(table[1:]).transform(table[:1]), table[:1])


def staff(n_chiefs, n=1500):
    table, rng = ordinary(n)
    roles = pd.Series(rng.choice(["clerk", "engineer", "manager"], n))
    table["role"] = roles.mask(table.index < n_chiefs, "chief")
    pay = table["role"].map({"clerk": 35e3, "engineer": 60e3, "manager": 80e3, "chief": 900e3})
    return table.assign(salary=(pay * rng.lognormal(0, 0.15, n)).round(-2))


@pytest.mark.parametrize("n_chiefs", [1, 3, 7])
@pytest.mark.parametrize(
    "write",
    [
        lambda roles: roles,
        lambda roles: roles.map({"clerk": 1, "engineer": 2, "chief": 3, "manager": 4}),
        lambda roles: (roles == "chief").astype(int),
    ],
    ids=["text", "codes", "flag"],
)
def test_a_rare_level_explains_a_high_salary(n_chiefs, write):
    table = staff(n_chiefs)
    assert_only_a_slip_is_repaired(table.assign(role=write(table["role"])), "salary")


def test_a_level_that_the_fit_never_saw_explains_it_too():
    table = staff(1)
    assert_frame_equal(TableCleaner().fit(table[1:]).transform(table[:1]), table[:1])


@pytest.mark.parametrize(("n_odd", "size"), [(1, 1), (1, 40), (3, 3), (5, 60)])
def test_a_group_s_chance_is_that_of_a_uniform_share_against_a_binomial(n_odd, size):
    apart = 0.02 * quad(lambda q: binom.pmf(n_odd, size, q), 0, 1)[0]
    expected = apart / (apart + binom.pmf(n_odd, size, 0.01))
    assert_allclose(chance_of_group(n_odd, size, np.array(0.01), 0.02), expected, rtol=1e-6)


@pytest.mark.parametrize("shares", [(0.7, 0.25, 0.045, 0.005), (0.9, 0.08, 0.017, 0.003)])
def test_quantities_in_powers_of_ten_are_no_slipped_decimal_points(shares):
    table, rng = ordinary(2000)
    table["quantity"] = rng.choice([1, 10, 100, 1000], 2000, p=shares)
    assert_only_a_slip_is_repaired(table, "a")


def test_the_largest_of_a_few_values_is_no_code_unless_it_looks_like_one():
    table, rng = ordinary(600)
    for name in "ef":
        table[f"{name} pack"] = rng.choice([1, 10, 100, 1000], 600)
        table[f"{name} points"] = rng.choice([0, 1, 5], 600)
        table[f"{name} answer"] = rng.choice([1, 2, 3, 98], 600)
    cleaned, answers = TableCleaner().fit_transform(table), ["e answer", "f answer"]
    assert_frame_equal(cleaned.drop(columns=answers), table.drop(columns=answers))
    assert cleaned[answers].isin([1, 2, 3]).all(axis=None)


def test_power_tails_giants_and_refunds_are_kept():
    table, rng = ordinary(1500)
    table["loss"], table["views"] = (1000 * rng.pareto(1.1, 1500)).round(), rng.zipf(1.7, 1500)
    size = rng.lognormal(3, 0.4, 1500) * np.r_[150, 90, np.ones(1498)]
    table["staff"], table["sales"] = size.round(), (size * rng.lognormal(7, 0.2, 1500)).round()
    net = rng.lognormal(3, 0.6, 1500) * rng.choice([-1, 1], 1500, p=[0.004, 0.996])
    table["net"], table["gross"] = net.round(2), (1.2 * net).round(2)
    assert_only_a_slip_is_repaired(table, "a")


@pytest.mark.parametrize(
    "name", ["iris", "linnerud", "breast_cancer", pytest.param("digits", marks=pytest.mark.heavy)]
)
def test_scikit_learn_s_tables_are_left_alone(name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).data
    assert_frame_equal(TableCleaner().fit_transform(table), table)


def test_green_taxis_that_pay_a_yellow_one_s_surcharge_stay_green(data_dir):
    table = pd.read_csv(data_dir / "mixed/taxis.csv")
    assert_frame_equal(TableCleaner().fit_transform(table).where(table.notna()), table)


def test_a_batch_that_has_moved_on_is_not_rewritten_in_silence():
    table, _ = ordinary(600)
    cleaner, later = TableCleaner().fit(table), table[:100].assign(c=table["c"] + 500)
    with pytest.warns(UserWarning, match=r"overwritten in \['c'\]"):
        cleaner.transform(later)
    assert_frame_equal(TableCleaner(keep="c").fit(table).transform(later), later)
