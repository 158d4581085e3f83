from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import tailwise as tw
from tailwise.analysis.compare import compare_groups
from tailwise.plot.comparison import drift


@pytest.mark.parametrize("method", ["auto", "hotelling"])
def test_compare(tailwise, plant, method):
    plant.iloc[700:760].to_csv("faulty.csv")
    line = f"compare normal.csv faulty.csv --ignore fault --method {method}"
    found = tailwise(line, "--json", "--report", "r.html").json
    assert found["differ"]
    assert found["columns"][0]["column"] == "flow"
    assert {"mean_1", "mean_2", "difference", "contribution"} < found["columns"][0].keys()


@pytest.fixture
def sales(rng):
    """From March, the shop "web" is called "app"."""
    times = pd.date_range("2024", "2024-04-30 23:00", freq="3h", name="time")
    shops = np.where(rng.random(len(times)) < 0.3, np.where(times.month < 3, "web", "app"), "town")
    notes = [f"order {i}" for i in range(len(times))]
    return pd.DataFrame({"sum": rng.gamma(2, size=len(times)), "shop": shops, "note": notes}, times)


def test_categories_are_compared_and_free_text_is_listed(tailwise, sales):
    sales[:400].to_csv("a.csv")
    sales[500:].to_csv("b.csv")
    found = tailwise("compare a.csv b.csv --json").json
    assert "mostly in shop. shop: '" in found["verdict"]
    assert found["ignored"] == ["note"]
    assert any("free text: 'note'" in note for note in found["notes"])


@pytest.mark.parametrize("column", ["sum", "shop"])
def test_a_column_that_has_emptied_is_drift(tailwise, sales, column):
    sales.assign(n=sales["sum"][::-1].to_numpy())[:200].to_csv("a.csv")
    sales.assign(n=sales["sum"].to_numpy(), **{column: np.nan})[200:400].to_csv("b.csv")
    verdict = tailwise("compare a.csv b.csv --json").json["verdict"]
    assert f"{column}: missing from 0.0% to 100.0%" in verdict


def test_every(tailwise, sales):
    sales.to_csv("a.csv")
    found = tailwise("compare a.csv --every month --json --report r.html").json
    assert found["verdict"].startswith("2 of 3 windows differ from the first 248 rows")
    assert "first starts at 2024-03-01" in found["verdict"]
    result = tw.compare(sales, every="month")
    assert [row["p_value"] for row in found["windows"]] == pytest.approx([*result.windows.p_value])
    assert "Start of the window" in Path("r.html").read_text()
    ax = drift(result, Figure())
    np.testing.assert_allclose(ax.images[0].get_array(), result.effects[["shop", "sum"]].T)
    assert ax.collections[0].get_offsets().tolist() == [[1, 0], [2, 0]]


@pytest.mark.parametrize("method", ["auto", "hotelling"])
def test_the_verdict_names_the_related_columns_that_moved(rng, method):
    a, b = rng.normal(size=(2, 500, 1)) + 0.2 * rng.normal(size=(2, 500, 4))
    verdict = compare_groups(a, b + np.array([2, 0, 3, 2.5]), method=method).findings.verdict
    assert verdict[1] == "The difference lies mostly in 2, 3, 0."
