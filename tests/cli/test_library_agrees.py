"""`changes`, `compare`, `patterns` and `tail` against their library calls."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import tailwise as tw
from tailwise.analysis.changes import find_changes
from tailwise.analysis.compare import compare_groups
from tailwise.analysis.patterns import find_patterns
from tailwise.analysis.tail import assess_tail


@pytest.fixture
def record(rng):
    """Twenty years of months with a cycle, and a step in `a` at row 150."""
    months = pd.date_range("2000", periods=240, freq="MS", name="time")
    values = 20 + rng.gamma(2, size=(240, 3)) + 8 * np.cos(months.month.to_numpy() / 2)[:, None]
    values[150:, 0] += 7
    return pd.DataFrame(values.round(2), months, list("abc"))


def leaves(tree):
    if not isinstance(tree, dict | list):
        return [tree]
    branches = tree.values() if isinstance(tree, dict) else tree
    return [leaf for branch in branches for leaf in leaves(branch)]


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("changes a.csv", find_changes),
        ("compare a.csv a.csv", lambda data: compare_groups(data, data)),
        ("tail a.csv --column b --lower", lambda data: assess_tail(data, column="b", side="lower")),
        (
            "patterns a.csv --transform log --detrend",
            lambda data: find_patterns(data, transform="log", detrend=True),
        ),
    ],
)
def test_a_command_gives_what_its_call_gives(tailwise, record, line, call):
    """The file runs newest first and holds a fill value; the frame has a gap in its place."""
    record.iloc[40, 1] = np.nan
    record.fillna(-999)[::-1].to_csv("a.csv")
    printed = tailwise(line, "--json", "--report", "r.html").json
    assert any("fill value: -999" in note for note in printed.pop("notes"))
    for data in ("a.csv", record, record.fillna(-999)):
        found = json.loads(call(data).findings.as_json())
        del found["notes"]
        assert leaves(found) == [pytest.approx(leaf) for leaf in leaves(printed)]


def test_changes_sees_through_a_cycle_and_leaves_the_data_alone(record):
    before = record.copy()
    assert find_changes(record).result.change_points_.tolist() == [150]
    pd.testing.assert_frame_equal(record, before)


def test_years_newest_first_are_put_in_order(tailwise, rng):
    years = pd.RangeIndex(1900, 2000, name="year")
    pd.Series(rng.normal(size=100) + 9 * (years >= 1930), years, name="x")[::-1].to_csv("a.csv")
    assert tailwise("changes a.csv --json").json["changes"][0]["time"] == 1930


@pytest.mark.parametrize(
    "line", ["changes a.csv", "compare a.csv a.csv", "tail a.csv --column a", "patterns a.csv"]
)
def test_a_clock_that_goes_back_keeps_every_row_in_place(tailwise, record, line):
    zoned = pd.date_range("2021-10-30 12:00", periods=240, freq="10min", tz="Europe/Rome")
    record.set_axis(zoned.tz_localize(None)).to_csv("a.csv", index_label="time")
    notes = " ".join(tailwise(line, "--json").json["notes"])
    assert "Read 240 " in notes
    assert "order" not in notes
    assert "Sorted" not in notes


@pytest.mark.parametrize("model", ["gpd", "gev"])
def test_a_lower_tail_keeps_the_sign_of_the_data(rng, model):
    values = rng.uniform(2, 10, 1500 if model == "gpd" else (100, 20))
    values = values if model == "gpd" else values.min(axis=1)
    lower, mirror = tw.fit_tail(values, model, side="lower"), tw.fit_tail(-values, model)
    assert lower.bound == pytest.approx(2, abs=0.05)
    assert (lower.scale, lower.location) == (mirror.scale, -mirror.location)
    assert_allclose(lower.summary(), -mirror.summary()[["level", "high", "low"]])
    assert lower.observed_periods().idxmax() == values.argmin()
    bottom, top = tw.plot.return_levels(lower, Figure()).get_ylim()
    assert bottom < lower.events.min() < lower.events.max() < top


def test_a_real_record_or_shift_is_never_set_aside(rng):
    values = rng.exponential(size=500)
    values[100], values[200:260] = 412.7, 0
    assert tw.fit_tail(values).events.max() == 412.7
    assert tw.Segmenter().fit(values).set_aside_ == []
    assert tw.compare(values, values).set_aside == ([], [])


@pytest.mark.parametrize(("value", "changes"), [(99, [100]), (99.9, [100]), (-999, []), (9999, [])])
def test_a_step_to_a_percentage_is_a_change_and_one_to_a_code_is_a_gap(rng, value, changes):
    series = np.r_[rng.normal(20, 1, 100), np.full(60, value)]
    model = tw.Segmenter().fit(series)
    assert model.change_points_.tolist() == changes
    assert len(model.set_aside_) == 1 - len(changes)


def test_anomalies_take_a_fill_value_as_a_gap(record):
    record.iloc[40, 1] = np.nan
    found = tw.anomalies(record.fillna(-999))
    pd.testing.assert_frame_equal(found, tw.anomalies(record))
    assert "column 'b' as a fill value" in found.attrs["notes"][0]


def test_a_wild_cell_stays_in_the_anomalies_and_does_not_bend_the_cycle(record):
    record.iloc[40, 1] = np.nan
    found = tw.anomalies(record.fillna(54321.0))
    assert found.iloc[40, 1] > 54000
    pd.testing.assert_frame_equal(found.where(record.notna()), tw.anomalies(record))


@pytest.mark.parametrize("unit", [1e160, 1e-170])
def test_extreme_units_give_the_usual_result_or_a_refusal(record, unit):
    scaled = record * unit
    assert_allclose(tw.anomalies(scaled) / unit, tw.anomalies(record), atol=1e-9)
    assert_allclose(tw.fit_tail(scaled.b).summary() / unit, tw.fit_tail(record.b).summary(), 1e-3)
    subspace = tw.SubspaceChange(16)
    assert_allclose(subspace.score(scaled.a), subspace.score(record.a), atol=1e-5)
    for entry in (tw.Segmenter().fit, find_changes, lambda data: tw.compare(data, data)):
        with pytest.raises(ValueError, match="column 'a' cannot be squared"):
            entry(scaled)
