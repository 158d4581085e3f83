"""`compare` by its default method."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import tailwise as tw
from tailwise.change.groups.aspects import _ranks
from tailwise.change.groups.blocks import Blocks
from tailwise.change.groups.combine import holm, simes
from tailwise.change.groups.joint import compare_levels
from tests.simulate import ar1


def orders(rng, count):
    size = rng.lognormal(size=count)
    return pd.DataFrame(
        {
            "size": size,
            "price": 70 + 3 * np.log(size) + rng.normal(size=count),
            "age": rng.normal(40, 10, count),
            "refund": (rng.random(count) < 0.03) * rng.exponential(50, count),
            "paid": rng.random(count) < 0.8,
            "shop": rng.choice(["north", "south", "web"], count, p=[0.6, 0.3, 0.1]),
            "zone": rng.zipf(1.5, count).clip(max=50).astype(str),
            "van": np.where(size + rng.normal(0, 0.5, count) > 1.5, "large", "small"),
        }
    )


CHANGES = {
    "shift": ("age", lambda x, rng: x + 5, "mean from 40"),
    "spread": ("age", lambda x, rng: 40 + 1.5 * (x - 40), "standard deviation from"),
    "constant": ("age", lambda x, rng: x.mean(), "to 0"),
    "two modes": ("age", lambda x, rng: 40 + 9.5 * np.sign(x - 40) + 0.1 * (x - 40), "from"),
    "outliers": ("age", lambda x, rng: x.mask(rng.random(len(x)) < 0.04, 10 * x), "share above"),
    "gaps": ("age", lambda x, rng: x.mask(np.arange(len(x)) % 5 < 3), "missing from 0.0% to 60.0%"),
    "emptied": ("age", lambda x, rng: np.nan, "missing from 0.0% to 100.0%"),
    "fewer zeros": ("refund", lambda x, rng: x.mask(rng.random(len(x)) < 0.1, 20), "from"),
    "flag": ("paid", lambda x, rng: rng.random(len(x)) < 0.6, "mean from 0.8"),
    "recoded": ("shop", lambda x, rng: x.replace("web", "Web"), "'Web' from 0.0%"),
    "text gaps": ("shop", lambda x, rng: x.mask(rng.random(len(x)) < 0.2), "missing from 0.0%"),
    "garbled": ("shop", lambda x, rng: rng.random(len(x)).astype(str), "rare categories"),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_each_kind_of_change_is_found_in_its_column_alone(rng, kind):
    column, change, words = CHANGES[kind]
    a, b = orders(rng, 3000), orders(rng, 2000)
    result = tw.compare(a, b.assign(**{column: change(b[column], rng)}))
    table = result.summary()
    assert result.p_value < 1e-4
    assert table.index[0] == column
    assert table.index[table.p_value < 0.005].tolist() == [column]
    assert words in result.changes[column]


@pytest.mark.parametrize("column", ["price", "van"])
def test_a_broken_relation_is_found_though_no_column_moved(rng, column):
    a = orders(rng, 500)
    result = tw.compare(a, a.assign(**{column: rng.permutation(a[column])}))
    assert result.p_value < 1e-6
    assert result.changes[column].startswith("correlation with")
    assert set(result.summary().query("p_value < 0.05").index) == {"size", "price", "van"}


def test_a_relation_among_many_columns_is_spearmans(rng):
    a, b = rng.normal(size=(2, 400, 100))
    b[:, 90] = 0.6 * b[:, 70] + 0.8 * b[:, 90]
    (found,) = tw.compare(a, b).relations.itertuples()
    assert (found.column, found.other) == (70, 90)
    assert found.correlation_2 == pytest.approx(stats.spearmanr(*b[:, [70, 90]].T)[0], abs=0.01)


@pytest.mark.parametrize("sizes", [(60, 60), (1500, 30), (200, 100, 50)])
def test_equal_mixed_tables_are_rejected_at_the_stated_rate(rng, sizes):
    p_values = np.array([tw.compare(*(orders(rng, n) for n in sizes)).p_value for _ in range(50)])
    assert np.sum(p_values <= 0.05) <= 6
    assert np.mean(p_values <= 0.5) > 0.2


def test_many_small_groups(rng):
    assert sum(tw.compare(*rng.normal(size=(20, 6, 2))).p_value < 0.05 for _ in range(100)) <= 10


def test_categories_that_come_in_runs_are_allowed_for(rng):
    def group():
        return pd.DataFrame({"mode": np.repeat(rng.choice(list("abcd"), 60), 20)})

    assert sum(tw.compare(group(), group()).p_value < 0.05 for _ in range(40)) <= 5


def test_effects_are_cohens(rng):
    a, b = orders(rng, 2000), orders(rng, 2000)
    b = b.assign(age=b.age + 20, shop=b.shop.replace("south", "north"))
    effects = tw.compare(a, b).summary().effect
    d = (b.age.mean() - a.age.mean()) / np.sqrt((a.age.var() + b.age.var()) / 2)
    assert effects["age"] == pytest.approx(d, rel=0.01)
    assert effects["shop"] == pytest.approx(2 * np.arcsin(np.sqrt(np.mean(a.shop == "south"))))


def test_levels_of_independent_rows_get_hotellings_test(rng):
    a, b = rng.normal(size=(2, 60, 4)) @ rng.normal(size=(4, 4))
    difference = a.mean(axis=0) - b.mean(axis=0)
    t_squared = 30 * difference @ np.linalg.solve((np.cov(a.T) + np.cov(b.T)) / 2, difference)
    found = compare_levels(stats.zscore(np.vstack([a, b])).T, Blocks([60, 60]))
    assert found == pytest.approx(stats.f.sf(t_squared * 115 / 472, 4, 115))


def test_ranks_and_adjustments_match_their_definitions(rng):
    columns = np.where(rng.random((3, 50)) < 0.2, np.nan, rng.integers(6, size=(3, 50)))
    gaps, ranks = np.isnan(columns), stats.rankdata(columns, axis=1, nan_policy="omit")
    expected = (2 * ranks - 1) / np.sum(~gaps, axis=1, keepdims=True) - 1
    np.testing.assert_allclose(_ranks(columns, gaps), np.nan_to_num(expected), atol=1e-12)
    p_values = np.array([0.04, np.nan, 0.01, 0.011])
    np.testing.assert_allclose(holm(p_values), [0.04, np.nan, 0.03, 0.03])
    assert simes(p_values) == pytest.approx(
        stats.false_discovery_control([0.04, 0.01, 0.011]).min()
    )


@pytest.mark.parametrize(("count", "phi"), [(300, 0.95), (3000, 0.99)])
def test_seven_deviations_in_autocorrelated_rows(rng, count, phi):
    rows = ar1(rng, (2 * count, 6), phi)
    result = tw.compare(rows[:count], rows[count:] + 7 * np.eye(6)[2])
    assert result.p_value < 0.01
    assert result.summary().index[0] == 2


def test_related_columns_that_shift_together_are_ranked_by_how_far_they_moved(rng):
    a, b = rng.normal(size=(2, 500, 1)) + 0.2 * rng.normal(size=(2, 500, 5))
    table = tw.compare(a, b + np.array([2, 0, 3, 2.5, 1.5])).summary()
    assert table.index.tolist() == [2, 3, 0, 4, 1]
    assert table.p_value[1] > 0.05


@pytest.mark.parametrize("method", ["auto", "hotelling", "density_ratio"])
def test_shuffling_dated_rows_changes_nothing(rng, method):
    rows = pd.DataFrame(ar1(rng, (600, 2), 0.95), pd.date_range("2020", periods=600, freq="h"))
    a, b = rows[:300], rows[300:]
    shuffled = (group.sample(frac=1, random_state=0) for group in (a, b))
    assert tw.compare(*shuffled, method=method).p_value == tw.compare(a, b, method=method).p_value


@pytest.mark.parametrize("count", [30, 1000])
@pytest.mark.parametrize("shift", [0, 2])
def test_one_wild_value_leaves_the_verdict(rng, count, shift):
    a, b = rng.normal(70, 1, (2, count))
    b += shift
    b[7] = 7000
    result = tw.compare(a, b)
    assert result.p_value < 1e-4 if shift else result.p_value > 0.05
    assert result.changes[0].startswith("median") == bool(shift)


def test_ids_and_free_text_are_listed_and_not_compared(rng):
    rows = orders(rng, 400).assign(
        n=range(400), user_id=np.arange(400) // 3, note=[f"call {i}" for i in range(400)]
    )
    result = tw.compare(rows[:200], rows[200:])
    assert result.ignored == ("n", "user_id", "note")
    assert result.p_value == tw.compare(rows.iloc[:200, :8], rows.iloc[200:, :8]).p_value
    with pytest.raises(ValueError, match="no column of numbers or categories"):
        tw.compare(rows[["note"]], rows[["note"]])


def test_containers_agree_and_results_are_saved(rng, tmp_path):
    a, b = orders(rng, 200), orders(rng, 200).replace("web", "app")
    result = tw.compare(a, b)
    other = tw.compare(pl.from_pandas(a), b.astype({"shop": "category"}).iloc[:, ::-1])
    pd.testing.assert_frame_equal(other.summary(), result.summary())
    for saved in (result, tw.compare(a, b, every=100)):
        tw.save(saved, tmp_path / "a.tw")
        opened = tw.load(tmp_path / "a.tw").summary()
        pd.testing.assert_frame_equal(opened, saved.summary(), check_dtype=False)


@pytest.fixture
def days(rng):
    """Four rows a day from Sunday 28 January. `age` is higher from May on."""
    rows = orders(rng, 620).set_axis(pd.date_range("2024-01-28", periods=620, freq="6h"))
    return rows.assign(age=rows.age + 15 * (rows.index.month >= 5))


def test_windows_of_one_table_are_compared_with_its_start(days):
    result = tw.compare(days[::-1], every="month")
    table = result.summary()
    assert result.n_reference == 4 * (4 + 29)  # four days of January are too few alone
    assert table.index.month.tolist() == [3, 4, 5, 6]
    assert (table.p_value < 0.05).tolist() == (result.p_values.age < 0.05).tolist() == [0, 0, 1, 1]
    assert table.column["2024-05-01"] == "age"


def test_a_window_is_the_plain_comparison(days):
    result = tw.compare(days[:200], days[200:602], every=100)
    assert result.summary().rows.tolist() == [100, 100, 100, 100, 2]
    assert result.summary().p_value.isna().tolist() == [0, 0, 0, 0, 1]
    plain = tw.compare(days[:200], days[400:500]).drift
    np.testing.assert_allclose(result.effects.iloc[2], plain.effect)
    of_window = result.summary().p_value.iloc[2]
    np.testing.assert_allclose(result.p_values.iloc[2], np.maximum(plain.p_value, of_window))


@pytest.mark.parametrize(
    ("every", "second"),
    [("W", "05-06"), ("10d", "05-11"), ("240 hours", "05-11"), (pd.Timedelta(days=30), "05-31")],
)
def test_spans_of_time(days, every, second):
    found = tw.compare(days[:100], days.loc["2024-05-01":], every=every).summary()
    assert found.index[1] == pd.Timestamp(f"2024-{second}")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "second group"),
        ({"every": 0}, "A window is"),
        ({"every": "5m"}, "A window is"),
        ({"every": 2}, "longer one"),
        ({"every": "year"}, "shorter one"),
        ({"every": 50, "method": "hotelling"}, "'auto'"),
    ],
)
def test_bad_windows(days, settings, message):
    with pytest.raises(ValueError, match=message):
        tw.compare(days, **settings)


def test_undated_rows_have_no_spans_of_time(days):
    with pytest.raises(ValueError, match="number of rows"):
        tw.compare(days.reset_index(drop=True), every="week")


@pytest.mark.real_data
def test_halves_of_the_census(data_dir, rng):
    census = pd.read_csv(data_dir / "tables/census.csv.gz")
    a, b = census[: len(census) // 2], census[len(census) // 2 :]
    assert tw.compare(a, b).p_value > 0.05
    changed = {
        "age": b.age.mean(),
        "race": b.race.replace("Other", "other"),
        "hours": b.hours.mask(rng.random(len(b)) < 0.6),
    }
    for name, column in changed.items():
        result = tw.compare(a, b.assign(**{name: column}))
        assert result.p_value < 1e-9
        assert result.summary().query("p_value < 0.05").index.tolist() == [name]


@pytest.mark.real_data
def test_the_transformers_ramp(data_dir):
    rows = pd.read_csv(data_dir / "plant/transformer.csv.gz", index_col=0, parse_dates=True)
    reference, later = rows[:8760], rows[11760:12648]
    assert tw.compare(reference, later).p_value > 0.05
    ramp = 100 * np.minimum(np.arange(888) / 168, 1)
    result = tw.compare(reference, later.assign(OT=later.OT + ramp))
    assert result.p_value < 0.001
    assert result.summary().query("p_value < 0.01").index.tolist() == ["OT"]
