import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tailwise.monitoring import stream
from tailwise.report.detection import event_keys
from tests import simulate
from tests.monitoring.plants import driven, office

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
    assert monitor.scan(normal).alarm.mean() <= 0.015
    assert np.mean([monitor.scan(rows).alarm[160:] for rows in faults]) >= 0.86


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
    assert alarms[100:200].all()
    assert alarms[400:].all()  # fifty is more than it could have drifted since


def test_one_row_is_matched_by_label_in_any_container(rng):
    rows = plant(rng)[["a", "b", "s"]]
    monitor, row = tw.Monitor().fit(rows), rows.iloc[5, ::-1]
    expected = monitor.update(rows.to_numpy()[5]).score
    for given in (row, row.to_dict(), row.to_xarray()):
        np.testing.assert_allclose(monitor.reset().update(given).score, expected)


def busy_plant(rng):
    """Two machines with a cycle, given columns, modes and a counter, and trouble of each kind."""
    rows = driven(rng, 2400).assign(use=office(rng, 2400).use, unit=["p", "q"] * 1200)
    rows["total"] = rows.groupby("unit").flow.cumsum()
    rows["valve"] = rng.standard_normal(2400) + 30 * (np.arange(2400) // 150 % 2)
    for column, span, value in [("heat", 2100, 70.5), ("flow", 2200, np.nan), ("load", 2300, 9.0)]:
        rows.loc[rows.index[span : span + 30], column] = value
    rows.loc[rows.index[2350:], "valve"] = rows.valve.round()
    return rows.drop(rows.index[2250:2270]), {"given": ["load", "product"], "by": "unit"}


def waveform(rng):
    wave = np.sin(np.arange(2300)[:, None] / 3.3 + [0, 1]) + 0.1 * rng.standard_normal((2300, 2))
    wave[2100:2110], wave[2150:2155] = 3, np.nan
    return pd.DataFrame(wave), {}


@pytest.mark.parametrize("draw", [busy_plant, waveform])
def test_a_stream_in_any_pieces_and_across_a_save_equals_the_scan(rng, tmp_path, draw):
    rows, roles = draw(rng)
    monitor = tw.Monitor(**roles).fit(rows[:2000])
    whole, pieces = monitor.scan(rows[2000:]), []
    edges = [*range(2000, 2040), *range(2040, len(rows), 17), len(rows)]
    for start, stop in itertools.pairwise(edges):
        pieces.append(monitor.update(rows[start:stop]))
        if start == 2108:
            tw.save(monitor, tmp_path / "state")
            monitor = tw.load(tmp_path / "state")
    np.testing.assert_allclose(np.concatenate([p.score for p in pieces]), whole.score, atol=1e-6)
    pd.testing.assert_frame_equal(pd.concat([p.expected for p in pieces]), whole.expected)
    events = pd.concat([p.events for p in pieces if len(p.events)])
    events = events[~pd.Index(event_keys(events)).duplicated("last")]
    events = events.sort_values(["first_row", "kind"], ignore_index=True)
    pd.testing.assert_frame_equal(events, whole.events, check_dtype=False)


def test_a_long_scan_works_out_the_same_expected_values(rng, monkeypatch):
    rows = plant(rng)
    monitor = tw.Monitor().fit(rows[:800])
    short = monitor.scan(rows[:799:-1])
    monkeypatch.setattr(stream, "_BATCH_CELLS", 500)
    long = monitor.scan(rows[:799:-1])
    pd.testing.assert_frame_equal(long.expected, short.expected)
    pd.testing.assert_frame_equal(long.alarms, short.alarms)


@pytest.mark.parametrize("make", CHARTS.values(), ids=CHARTS)
@pytest.mark.parametrize("spoil", ["newest first", "a fill value", "an outage"])
def test_an_untidy_reference_hides_no_fault(rng, make, spoil):
    rows = plant(rng, 2500)[list("abd")]
    rows.iloc[2400:, 0] += 7.5
    reference = rows[:2000].copy()
    if spoil != "newest first":
        reference.iloc[500 : 600 if spoil == "an outage" else 501, 0] = -999.25
    chart = make().fit(reference[:: -1 if spoil == "newest first" else 1])
    alarms = chart.scan(rows[2000:]).alarm
    assert alarms[:400].mean() < 0.04
    assert alarms[400:403].any()
    assert [cells.column for cells in chart.set_aside_] == ["a"] * (spoil != "newest first")


@pytest.mark.parametrize("unit", [1e-80, 1e80])
def test_units_do_not_matter(rng, unit):
    rows = plant(rng)[list("abdw")]
    plain, scaled = (tw.Monitor().fit(r[:900]).scan(r[900:]).score for r in (rows, rows * unit))
    np.testing.assert_allclose(scaled, plain, atol=1e-4)


def test_a_fitted_metric_and_a_random_state_are_taken(rng):
    rows = plant(rng, 400)[list("abc")]
    detector = tw.NeighborDensity(metric=tw.LMNN().fit(rows, rows.a > 0))
    for chart in (tw.Monitor(detector), tw.Cusum(50, random_state=np.random.RandomState(0))):
        assert chart.fit(rows).scan(rows[:9] + 9).alarm.any()
