import pickle

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tests import simulate

CHARTS = {
    "monitor": tw.Monitor,
    "neighbors": lambda: tw.Monitor(tw.NeighborDensity()),
    "cusum": lambda: tw.Cusum(100),
}


def plant(rng, count=1500):
    """Three steady sensors, then a drifting, a wandering, a stuck and a duplicate one."""
    steady, ramp = simulate.ar1(rng, (count, 4), 0.3), np.arange(count) / 500
    drifting = 4 * ramp + 0.2 * rng.standard_normal(count)
    columns = [*steady.T[:3], drifting, steady[:, 3] + 0.9 * ramp, 0 * ramp + 5, 2 * steady[:, 0]]
    times = pd.date_range("2024", periods=count, freq="min")
    return pd.DataFrame(np.column_stack(columns), times, list("abcdwst"))


@pytest.mark.parametrize("make", CHARTS.values(), ids=CHARTS)
def test_update_gives_the_values_and_events_of_scan(rng, make):
    rows = plant(rng, 1000).to_numpy(copy=True)
    rows[700:760, 1] += 5
    rows[[650, 720], [3, 0]], rows[800] = np.nan, np.nan
    chart = make().fit(rows[:600])
    whole, steps = chart.scan(rows[600:]), [chart.update(row) for row in rows[600:]]
    for name in ("score", "p_value", "alarm"):
        stepped = np.concatenate([getattr(step, name) for step in steps])
        np.testing.assert_allclose(stepped, getattr(whole, name), rtol=1e-6, atol=1e-9)
    events = pd.concat([step.events for step in steps if len(step.events)])
    events = events.drop_duplicates("start", keep="last").reset_index(drop=True)
    pd.testing.assert_frame_equal(events, whole.events, check_dtype=False, rtol=1e-6)
    assert np.isnan(whole.score[200])


@pytest.mark.parametrize("make", CHARTS.values(), ids=CHARTS)
def test_no_row_is_judged_by_a_later_one(rng, make):
    rows = plant(rng)
    chart = make().fit(rows[:600])
    np.testing.assert_allclose(chart.scan(rows[600:700]).score, chart.scan(rows[600:]).score[:100])


def test_a_stream_takes_constant_memory(rng):
    monitor = tw.Monitor().fit(simulate.gaussian(rng, 300))
    monitor.update(9 + simulate.gaussian(rng, 300))
    before = len(pickle.dumps(monitor))
    monitor.update(9 + simulate.gaussian(rng, 5000))
    assert len(pickle.dumps(monitor)) == before


def test_the_audit_is_reported_and_acted_on(rng):
    rows = plant(rng, 3000).assign(g=np.nan)
    monitor = tw.Monitor().fit(rows[:600])
    findings = monitor.audit_.set_index("column").finding.str.split().str[0].to_dict()
    assert findings == {
        "d": "drifting",
        "w": "wandering",
        "s": "stuck",
        "t": "duplicate",
        "g": "gaps",
    }
    assert monitor.scan(rows[600:]).alarm.mean() < 0.02
    assert monitor.false_alarms_per_day_ == pytest.approx(14.4, rel=0.01)


@pytest.mark.parametrize(("column", "size"), [("b", -6), ("s", 0.01), ("w", 8)])
def test_an_event_has_its_span_and_its_column(rng, column, size):
    rows = plant(rng)
    rows.loc[rows.index[1000:1100], column] += size
    events = tw.Monitor(alpha=0.001).fit(rows[:800]).scan(rows[800:]).events
    event = events.loc[events.alarms.idxmax()]
    assert event.start == rows.index[1000]
    assert rows.index[1099] <= event.end <= rows.index[1112]
    assert event.onset == event.overall == [column]
    assert event.direction == ("up" if size > 0 else "down")


def test_a_small_lasting_fault_is_caught_more_often_than_by_the_detector(rng):
    reference, rows = rng.standard_normal((2, 2000, 5))
    rows[:, 0] += 1.5
    assert (tw.Hotelling().fit(reference).predict(rows) == -1).mean() < 0.1
    assert tw.Monitor().fit(reference).scan(rows).alarm.mean() > 0.5


def test_one_spike_does_not_ring_on(rng):
    reference, rows = rng.standard_normal((2, 500, 3))
    rows[10] = 1e9
    assert not tw.Monitor(alpha=0.001).fit(reference).scan(rows).alarm[16:40].any()


@pytest.mark.parametrize("draw", [simulate.skewed, simulate.autocorrelated])
def test_alpha_holds(rng, draw):
    monitor = tw.Monitor(alpha=0.05)
    rates = [monitor.fit(draw(rng, 500)).scan(draw(rng, 1000)).alarm.mean() for _ in range(40)]
    assert 0.035 < np.mean(rates) < 0.065


@pytest.mark.real_data
def test_tennessee_eastman(data_dir):
    monitor = tw.Monitor().fit(np.loadtxt(data_dir / "tep/d00.dat").T)
    normal, *faults = (np.loadtxt(path) for path in sorted(data_dir.glob("tep/*_te.dat")))
    assert monitor.scan(normal).alarm.mean() <= 0.02
    assert np.mean([monitor.scan(rows).alarm[160:] for rows in faults]) >= 0.85


def test_a_running_total_is_drift(rng):
    rows = np.c_[rng.standard_normal((3000, 2)), rng.normal(10, 1, 3000).cumsum(), np.arange(3000)]
    alarms = tw.Monitor().fit(rows[:1000]).scan(rows[1000:]).alarm
    assert alarms.mean() < 0.025
    assert not alarms[0]


def test_a_jump_in_a_drifting_sensor_shows_across_a_gap(rng):
    rows = plant(rng)
    rows.iloc[1000:, 3] += 50
    rows.iloc[997:1000, 3] = rows.iloc[1100:1300, 3] = np.nan
    alarms = tw.Monitor(alpha=0.001).fit(rows[:900]).scan(rows[900:]).alarm
    assert alarms[100]
    assert not alarms[400]


def test_one_row_is_matched_by_label_in_any_container(rng):
    rows = plant(rng)[["a", "b", "s"]]
    monitor, row = tw.Monitor().fit(rows), rows.iloc[5, ::-1]
    expected = monitor.update(rows.to_numpy()[5]).score
    for given in (row, row.to_dict(), row.to_xarray()):
        np.testing.assert_allclose(monitor.reset().update(given).score, expected)
