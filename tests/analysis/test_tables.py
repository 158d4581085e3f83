"""Business tables: categories, gaps, skew, groups, and no reference."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import average_precision_score

import tailwise as tw
from tests import simulate


def test_alpha_holds_on_mixed_rows_and_survives_saving(rng, tmp_path):
    detector, new = tw.AutoDetector().fit(simulate.orders(rng, 1500)), simulate.orders(rng, 3000)
    p_values = detector.p_values(new)
    assert 0.003 < (p_values < 0.01).mean() < 0.02
    tw.save(detector, tmp_path / "model")
    assert_allclose(tw.load(tmp_path / "model").p_values(pl.from_pandas(new)), p_values)
    assert_allclose(detector.p_values(new.iloc[7].to_dict()), p_values[7])


def test_new_and_misplaced_levels_are_blamed_and_ids_set_aside(rng, tmp_path):
    rows = simulate.orders(rng, 1100).assign(order_id=range(1100), note=lambda x: x.fare.map(str))
    rows.loc[1000, "zone"] = "nowhere"
    rows.loc[1001, "service"] = {"plain": "express", "express": "plain"}[rows.service[1001]]
    rows.loc[1002, "fare"] *= 10
    found = tw.detect(rows[1000:], rows[:1000])
    alarms = found.alarms.loc[[1000, 1001, 1002]]
    assert alarms.blame.tolist() == ["zone", "service", "fare"]
    assert alarms.value[1000] == "nowhere"
    assert alarms.expected[1001] != alarms.value[1001]
    assert alarms.expected[1002] == pytest.approx(rows.fare[1002] / 10, rel=0.3)
    assert found.alarm.sum() < 9
    assert "Set aside as ids, dates or free text: ['order_id', 'note']." in found.notes
    assert found.expected.fare.dtype == float
    found.to_frame().to_parquet(tmp_path / "out.parquet")


def test_a_table_of_text_alone(rng):
    town = rng.choice(list("abcd"), 600)
    rows = pd.DataFrame({"town": town, "region": np.where(town < "c", "north", "south")})
    rows.loc[9] = "a", "south"
    assert tw.detect(rows).alarms.index.tolist() == [9]


def test_one_hot_columns_hide_no_wrong_fare(rng):
    rows = pd.get_dummies(simulate.orders(rng, 2400, n_zones=200), dtype=float)
    detector, new = tw.AutoDetector().fit(rows[:2000]), rows[2000:]
    assert (detector.predict(new) == -1).mean() < 0.03
    assert (detector.predict(new.assign(fare=10 * new.fare)) == -1).mean() > 0.9


@pytest.mark.parametrize("kind", [tw.Hotelling, tw.AutoDetector])
def test_rows_with_gaps_are_learned_from(rng, kind):
    rows = rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 8))
    reference, new = rows[:1000].copy(), rows[1000:]
    reference[np.arange(1000), np.arange(1000) % 8] = np.nan  # no row is complete
    detector = kind().fit(reference)
    assert detector.n_samples_ == 1000
    assert 0.002 < (detector.predict(new) == -1).mean() < 0.025
    assert (detector.predict(new + 2.2 * np.eye(8)[0]) == -1).mean() > 0.95


def test_a_distinct_group_is_one_finding(rng):
    rows = pd.DataFrame(rng.normal(size=(500, 3)), columns=list("abc"))
    rows.loc[:119, "b"] += 12
    rows.loc[[5, 300], "c"] = 8
    found = tw.detect(rows)
    assert np.flatnonzero(found.group).tolist() == list(range(120))
    assert "120 rows form a group with b 1" in found.verdict
    assert found.alarm[[5, 300]].all()
    assert found.alarm.mean() < 0.03
    assert found.expected.b[:120].median() == pytest.approx(12, abs=0.5)
    assert np.median(found.score[:120]) > np.quantile(found.score[120:], 0.95)


def test_the_order_of_rows_does_not_matter_to_screening(rng):
    rows, order = rng.normal(size=(180, 2)), rng.permutation(180)
    rows[60:70] += 8
    p_values = tw.screen(tw.AutoDetector(), rows)[1]
    assert (p_values[60:70] < 0.01).all()
    assert_allclose(tw.screen(tw.AutoDetector(), rows[order])[1], p_values[order])


def test_rows_are_judged_within_their_group_and_given_their_load(rng):
    shop, load = rng.choice(4, 900), rng.uniform(0, 10, 900)
    cost = 100 * shop + 3 * load + rng.normal(size=900) * (1 + shop)
    rows = pd.DataFrame({"shop": shop, "load": load, "cost": cost})
    rows.loc[3] = 0, 5.0, 28.0
    rows.loc[[10, 11], "shop"] = 8, 9
    for found in (
        tw.detect(rows, by="shop", given="load"),
        tw.detect(rows[:450], rows[450:], by="shop", given="load"),
    ):
        assert found.alarms.expected[3] == pytest.approx(15, abs=1.5)
        assert "was expected for this load and shop" in found.verdict
        assert not found.alarm[[10, 11]].any()
        assert found.alarm.mean() < 0.03


def test_identical_rows_and_a_fee_that_is_mostly_zero_are_normal(rng):
    assert not tw.detect(np.ones((50, 2))).alarm.any()
    assert tw.detect(simulate.orders(rng, 500), by="service").alarm.mean() < 0.03


def test_sparse_rows_match_dense_ones_under_the_cosine(rng):
    rates = np.r_[np.full(30, 0.5), np.full(30, 0.01)]
    known, new = rng.poisson(rates, (300, 60)), rng.poisson([rates] * 49 + [rates[::-1]])
    wanted = tw.NeighborDensity(metric="cosine").fit(known)
    detector = tw.AutoDetector().fit(sparse.csr_array(known))
    assert_allclose(detector.p_values(sparse.coo_array(new)), wanted.p_values(new), rtol=1e-6)
    assert tw.detect(sparse.csr_array(new), sparse.csr_array(known)).alarms.index[0] == 49
    assert tw.detect(sparse.csr_array(np.r_[known, new])).alarms.index[0] == 349


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["penguins.csv", "census.csv.gz", "rides.csv.gz"])
def test_real_tables_raise_few_alarms(data_dir, name):
    found = tw.detect(data_dir / "tables" / name)
    assert found.alarm.mean() < 0.03
    assert ("form a group with species Gentoo" in found.verdict) == (name == "penguins.csv")


@pytest.mark.real_data
def test_tenfold_cells_in_taxi_rides(data_dir, rng):
    clean = pd.read_csv(data_dir / "tables/rides.csv.gz")
    places = rng.choice(np.flatnonzero(clean.distance > 0), 60, replace=False)
    rows, wrong = clean.copy(), pd.Series(["fare", "distance", "total"] * 20, places)
    for place, column in wrong.items():
        rows.loc[place, column] *= 10
    found = tw.detect(rows)
    assert average_precision_score(rows.index.isin(places), found.score) > 0.8
    alarms = found.alarms[found.alarms.index.isin(places)]
    right = alarms[alarms.blame == wrong[alarms.index]]
    assert len(right) >= 0.9 * len(places)
    assert np.median(np.abs(10 * right.expected / right.value - 1)) < 0.15
