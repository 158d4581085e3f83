import numpy as np
import pandas as pd


def test_changes(tailwise, plant):
    found = tailwise("changes plant.csv --ignore fault --json --report r.html").json
    assert found["change_points"] == [700, 760]
    assert found["changes"][0]["column"] == "flow"
    assert "No change" in tailwise("changes normal.csv --report r.html").out


def test_changes_sees_through_the_seasons(tailwise, rng):
    months = pd.date_range("2000", periods=240, freq="MS", name="date")
    values = 10 * np.cos(np.pi * months.month / 6) + 2 * (months.year >= 2010)
    pd.Series(values + 0.4 * rng.standard_normal(240), months, name="t").to_csv("t.csv")
    assert tailwise("changes t.csv --json").json["change_points"] == [120]


def test_changes_gives_candidates_or_so_many_changes(tailwise, plant):
    found = tailwise("changes normal.csv --json").json
    assert found["candidates"][0]["p_value"] > 0.05
    assert "The trend of" in found["verdict"]
    assert len(tailwise("changes normal.csv --n-changes 2 --json").json["change_points"]) == 2
