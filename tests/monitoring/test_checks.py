"""Each check and notice, on the fault that it is for and on what only looks like it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tailwise as tw
from tests.monitoring.plants import hours, steady, worst
from tests.simulate import ar1

DRIFTS = {
    "ramp": lambda rng: np.arange(3000) / 200 + 0.3 * rng.standard_normal(3000),
    "walk": lambda rng: 0.1 * rng.standard_normal(3000).cumsum(),
    "season": lambda rng: 8 * np.sin(np.arange(3000) / 700) + ar1(rng, 3000, 0.8),
}


@pytest.mark.parametrize("drift", DRIFTS)
@pytest.mark.parametrize("reading", [lambda x: x + 273.15, lambda x: 0 * x - 999])
def test_a_drifting_sensor_in_other_units_alarms_from_the_first_row(rng, drift, reading):
    rows = steady(rng, 3000).assign(b=DRIFTS[drift](rng))
    monitor = tw.Monitor().fit(rows[:1500])
    assert monitor.scan(rows[1500:]).alarm.mean() < 0.04
    found = monitor.scan(rows[1500:].assign(b=reading(rows.b)))
    assert found.alarm.all()
    assert (found.blame == 1).all()


@pytest.mark.parametrize("drift", DRIFTS)
def test_a_level_is_not_followed_up_a_ramp(rng, drift):
    level = DRIFTS[drift](rng)
    level[2000:] += 4 * np.ptp(level[:1800]) * np.minimum(np.arange(1000) / 100, 1)
    assert tw.Monitor().fit(level[:1800]).scan(level[1800:]).alarm[200:700].mean() > 0.8


def test_a_jump_within_the_usual_range_is_found(rng):
    series = ar1(rng, 6000, 0.98)
    place = 5000 + np.abs(series[5000:] - 1).argmin()
    series[place:] -= 1.5
    found = tw.Monitor(alpha=0.001).fit(series[:4000]).scan(series[4000 : place + 1])
    assert found.alarm[-1]
    assert found.events.kind.iloc[-1] == "jump"


def test_a_counter_is_watched_by_its_steps(rng):
    steps = rng.normal(10, 1, 2000)
    steps[1500] = 30
    rows = np.c_[steps.cumsum(), 0.1 * np.arange(2000), rng.standard_normal(2000)]
    found = tw.Monitor().fit(rows[:1000]).scan(rows[1000:])
    assert found.alarm.mean() < 0.03
    assert (found.score.argmax(), found.blame[500]) == (500, 0)
    assert found.expected.iloc[500, 0] == pytest.approx(rows[1499, 0] + 10, abs=0.5)


@pytest.mark.parametrize(("step", "decimals"), [(1 / 6, 2), (1 / 60, 1), (1 / 60, 2)])
def test_the_rounding_of_an_hour_meter_is_no_fault(rng, step, decimals):
    rows = steady(rng, 3000).assign(c=(1000 + step * np.arange(3000)).round(decimals))
    found = tw.Monitor().fit(rows[:1500]).scan(rows[1500:][rng.random(1500) > 0.03])
    assert not (found.blame == 2).any()


def test_a_heavy_tailed_column_does_not_hide_a_fault_in_another(rng):
    rows = np.c_[np.maximum(ar1(rng, 2400, 0.95) - 1.2, 0), rng.standard_normal(2400)]
    rows[2100, 1], rows[2300:, 1] = 6, rows[2300:, 1] + 2
    alarms = tw.Monitor().fit(rows[:2000]).scan(rows[2000:]).alarm
    assert alarms[100]
    assert alarms[300:].mean() > 0.85


def test_a_wandering_level_does_not_take_in_a_small_lasting_shift(rng):
    series = 0.5 * np.sin(np.arange(5000) / 300) + rng.standard_normal(5000)
    series[4000:4300] += 2.5
    alarms = tw.Monitor().fit(series[:3000]).scan(series[3000:]).alarm
    assert alarms[1000:1300].mean() > 0.85
    assert alarms[1320:].mean() < 0.03


def test_a_skipped_beat_is_the_most_severe_event(rng):
    turns = np.cumsum(np.repeat(rng.normal(1, 0.1, 80), 100) / 100)
    beats = np.exp(-((turns % 1 - 0.5) ** 2) / 0.002) * (turns.astype(int) != 65)
    beats += 0.03 * rng.standard_normal(len(beats))
    event = worst(tw.Monitor().fit(beats[:5000]).scan(beats[5000:]))
    assert 65 < turns[5000 + event.first_row] < 67


@pytest.mark.parametrize("jitter", [0, 0.08])
def test_an_odd_beat_is_the_most_severe_event(rng, jitter):
    turns = np.cumsum(np.repeat(rng.normal(1, jitter, 150), 40) / 40)
    beat = np.exp(-((turns % 1 - 0.3) ** 2) / 0.004) + 0.3 * np.sin(2 * np.pi * turns)
    odd = np.flatnonzero(turns.astype(int) == 120)
    beat[odd] = 0.3 + 0.25 * np.sin(8 * np.pi * turns[odd])
    beat += 0.02 * rng.standard_normal(len(beat))
    event = worst(tw.Monitor().fit(beat[:3000]).scan(beat[3000:]))
    assert event.first_row <= odd[-1] - 3000
    assert event.last_row >= odd[0] - 3000


def test_a_value_that_is_usual_alone_is_set_beside_what_the_others_imply(rng):
    flow = rng.normal(50, 5, 1100)
    rows = np.c_[flow, flow / 10, 2 * flow] + rng.normal(0, [0.05, 0.005, 0.1], (1100, 3))
    rows[1050, 1] = flow[1050] / 10 + 0.2 * np.sign(50 - flow[1050])
    found = tw.Monitor().fit(rows[:1000]).scan(rows[1000:])
    assert found.alarms.blame[50] == 1
    assert found.alarms.expected[50] == pytest.approx(flow[1050] / 10, abs=0.02)
    assert found.alarms.expected[50] == found.expected.iloc[50, 1]


def test_a_rare_flag_does_not_hide_a_fault_in_a_sensor(rng):
    rows = np.c_[rng.standard_normal(3000), rng.random((3000, 12)) < 0.003]
    rows[2500, 0] = 5
    found = tw.Monitor().fit(rows[:2000]).scan(rows[2000:])
    assert found.alarm[500]
    assert found.alarm.mean() < 0.03


def test_the_other_checks_leave_the_row_check_most_of_its_power(rng):
    """The fault is one that T² finds half the time with 0.55% of the 1%, as the row had before."""
    size = np.sqrt(stats.chi2.isf(0.0055, 5) - 4)
    assert stats.ncx2.sf(stats.chi2.isf(0.0055, 5), 5, size**2) == pytest.approx(0.5, abs=0.01)
    found = []
    for _ in range(4):
        reference, rows = rng.standard_normal((2, 5000, 5))
        rows[::50, 0] += size
        found.append(tw.Monitor().fit(reference).scan(rows).alarm[::50])
    assert np.mean(found) > 0.38


@pytest.mark.parametrize("columns", [["b"], ["a", "b", "c"]])
@pytest.mark.parametrize("decimals", [1, 8])
def test_a_frozen_sensor_is_an_event_of_alarms(rng, columns, decimals):
    rows = steady(rng, 2000).round(decimals)
    for start in (300, 1500):  # the reference has one too
        rows.loc[rows.index[start : start + 200], columns] = rows[columns].to_numpy()[start]
    found = tw.Monitor().fit(rows[:1200]).scan(rows[1200:])
    assert worst(found).kind == "frozen"
    assert set(worst(found).overall) <= set(columns)
    assert found.alarm[315:500].all()


def test_sensors_that_often_repeat_are_not_frozen(rng):
    on = np.repeat(rng.random(40) < 0.5, 100)
    on[3000:3600] = True
    sun = np.maximum(np.sin(np.arange(4000) * np.pi / 48), 0) * rng.uniform(1, 2, 4000)
    rows = np.c_[on, ar1(rng, 4000, 0.97).round(), sun]
    assert "frozen" not in tw.Monitor().fit(rows[:2000]).scan(rows[2000:]).events.kind.tolist()


def test_a_missing_sensor_and_a_gap_in_time_are_events_without_alarms(rng):
    rows = steady(rng, 1600).mask(rng.random((1600, 3)) < 0.02)
    rows.iloc[1400:, 2] = rows.iloc[1500:, 0] = np.nan
    rows = rows.drop(rows.index[1200:1230])
    events = tw.Monitor().fit(rows[:1000]).scan(rows[1000:]).events.query("alarms == 0")
    assert events.kind.tolist() == ["gap", "missing", "missing"]
    assert events.start.iloc[0] == hours(1231)[-1]
    assert [names[0] for names in events.onset[1:]] == ["c", "a"]
    np.testing.assert_allclose(events.began_row[1:], [370, 470], atol=1)


def test_weekends_without_rows_are_no_gaps(rng):
    rows = pd.Series(rng.standard_normal(600), pd.bdate_range("2020", periods=600))
    assert "gap" not in tw.Monitor().fit(rows[:400]).scan(rows[400:]).events.kind.tolist()


@pytest.mark.parametrize("step", [0.01, 0.1, 0.5])
def test_coarser_rounding_is_a_notice_and_hides_no_fault(rng, step):
    rows = rng.standard_normal((3000, 3))
    rows[:, 2] = rows[:, 0] + rows[:, 1] + 1e-4 * rows[:, 2]
    rows[2800:, 2] += 4 * step
    found = tw.Monitor().fit(rows[:2000]).scan((rows[2000:] / step).round() * step)
    assert found.alarm[:800].mean() < 0.02
    assert found.alarm[800:].mean() > 0.95
    assert "rounding" in found.events.kind.tolist()


@pytest.mark.parametrize("every", [4, 30])
def test_a_sensor_that_seldom_reports_is_watched(rng, every):
    rows = steady(rng, 4200)
    rows.loc[np.arange(4200) % every > 0, "c"] = np.nan
    rows.iloc[3600, 2] = 8
    found = tw.Monitor().fit(rows[:3000]).scan(rows[3000:])
    assert found.blame[600] == 2
    assert found.alarm.mean() < 0.03
    assert (found.events.alarms > 0).all()


def test_a_reference_in_which_no_row_is_complete(rng):
    rows = ar1(rng, (2000, 8), 0.3)
    rows[np.arange(2000), rng.integers(8, size=2000)] = np.nan
    rows[1800:, 3] += 4
    alarms = tw.Monitor().fit(rows[:1000]).scan(rows[1000:]).alarm
    assert alarms[:800].mean() < 0.03
    assert alarms[800:].mean() > 0.9
