import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tailwise as tw


def orders(seed, count=1500):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=count)
    return pd.DataFrame(
        {
            "size": size,
            "price": 2 * size + rng.normal(size=count) / 3,
            "shop": rng.choice(["north", "south"], count),
            "gift": rng.random(count) < 0.3,
        }
    )


@pytest.mark.parametrize(("mean", "width"), [(0.1, 4), (0.5, 4), (2, 4), (0.3, 10), (0.2, 20)])
def test_screening_counts_raises_few_alarms(mean, width):
    counts = np.random.default_rng(0).poisson(mean, (2000, width))
    counts[7] = 25
    found = tw.detect(counts)
    assert found.alarm[7]
    assert found.alarm.mean() < 0.025


def test_true_and_false_are_the_same_in_a_file_and_a_frame(tmp_path):
    normal, new = orders(0), orders(1)
    normal.to_csv(tmp_path / "normal.csv", index=False)
    from_file = tw.detect(new, tmp_path / "normal.csv")
    assert_allclose(from_file.score, tw.detect(new, normal).score, rtol=1e-6)


def test_timed_transactions_keep_their_categories():
    normal, new = orders(0), orders(1)
    for seed, table in enumerate([normal, new]):
        waits = np.random.default_rng(seed).exponential(600, len(table))
        table["time"] = pd.Timestamp(2020 + seed, 1, 1) + pd.to_timedelta(waits.cumsum(), "s")
    new.loc[40, "shop"] = "moon"
    found = tw.detect(new, normal)
    assert isinstance(found.model, tw.AutoDetector)
    assert found.alarm[40]


@pytest.mark.parametrize("copies", [3, 8, 20])
def test_a_reference_of_copied_rows_holds_its_rate(copies):
    normal, new = np.random.default_rng(0).standard_t(4, (2, 800, 4))
    new[5] = 40
    flagged = tw.AutoDetector().fit(np.tile(normal, (copies, 1))).predict(new) < 0
    assert flagged[5]
    assert flagged.mean() < 0.03


def test_a_date_that_is_often_blank_is_not_the_time(tmp_path):
    table = orders(0).assign(returned=["2020-03-01", None, "2020-04-02"] * 500)
    table.to_csv(tmp_path / "orders.csv", index=False)
    assert_allclose(tw.detect(tmp_path / "orders.csv").score, tw.detect(orders(0)).score, rtol=1e-6)


def test_durations_are_judged_as_seconds():
    table = orders(0).assign(wait=np.arange(1500) * 37 % 101)
    timed = table.assign(wait=pd.to_timedelta(table["wait"], "s"))
    assert_allclose(tw.detect(timed).score, tw.detect(table).score)


def test_lists_are_refused_by_name():
    with pytest.raises(ValueError, match="by takes one column"):
        tw.detect(orders(0), by=["shop", "gift"])
    with pytest.raises(ValueError, match="'tags' holds lists"):
        tw.detect(orders(0).assign(tags=[["a"]] * 1500))
