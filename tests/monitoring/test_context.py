"""A monitor that knows what to expect: cycles, given columns, modes, fleets and accepted rows."""

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tests.monitoring.plants import driven, fleet, office, steady, worst
from tests.simulate import ar1

GIVEN = ["load", "product"]


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_a_value_that_is_usual_by_day_is_a_fault_by_night(rng, zone):
    rows = office(rng, 24 * 7 * 8, start="2024-02-12", tz=zone)  # the clocks change in week 7
    rows.loc["2024-04-03 02:00"], rows.loc["2024-04-04 03:00"] = 100, 12
    found = tw.Monitor().fit(rows[: 24 * 28]).scan(rows[24 * 28 :])
    assert found.alarm.mean() < 0.03
    assert found.alarms.index[0].day == 3
    assert found.alarms.expected.iloc[0] == pytest.approx(10, abs=0.5)
    assert found.alarm[found.index == "2024-04-04 03:00"].all()  # the spread follows the cycle


def test_a_yearly_cycle_is_found(rng):
    days = pd.date_range("2018", periods=6 * 365)
    heat = pd.Series(10 * np.cos(days.day_of_year / 58.1) + rng.standard_normal(len(days)), days)
    heat["2023-07-01"] = 0
    found = tw.Monitor().fit(heat[:"2021"]).scan(heat["2022":])
    assert found.alarms.index[0] == pd.Timestamp("2023-07-01")
    assert found.alarm.mean() < 0.03


@pytest.mark.parametrize(("period", "skipped"), [(24, 0), (24, 7), (37.3, 0), (37.3, 111)])
def test_a_cycle_in_rows_is_followed_from_any_phase(rng, period, skipped):
    wave = 10 * np.sin(2 * np.pi * np.arange(3000) / period)
    rows = wave + rng.standard_normal(3000)
    rows[place := 2500 + wave[2500:].argmax()] = 0
    found = tw.Monitor().fit(rows[:1500]).scan(rows[1500 + skipped :])
    assert found.score.argmax() == place - 1500 - skipped
    assert found.alarm.mean() < 0.03


def test_cycles_can_be_named_or_switched_off(rng):
    rows = office(rng, 24 * 28)
    follows = {c: tw.Monitor(cycles=c).fit(rows).audit_.finding.sum() for c in (None, "day", 168)}
    assert "follows" not in str(follows[None])
    assert "daily" in follows["day"]
    assert "weekly" not in follows["day"]
    assert "168 rows" in follows[168]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cycles": "month"}, "cycles takes"),
        ({"cycles": 1}, "cycles takes"),
        ({"cycles": "day"}, "have no dates"),
        ({"cycles": 80}, "too short"),
        ({"detector": tw.Hotelling(alpha=0.3)}, "would have no effect"),
        ({"given": "load"}, "no column 'load'"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(rng, settings, message):
    with pytest.raises(ValueError, match=message):
        tw.Monitor(**settings).fit(steady(rng, 100).reset_index(drop=True))


def test_sensors_are_judged_against_the_given_columns(rng):
    rows = driven(rng, 3000)
    truth = rows.flow.iloc[2500:2520].copy()
    rows.loc[truth.index, "flow"] -= 8  # well within its range
    found = tw.Monitor(given=GIVEN).fit(rows[:2000]).scan(rows[2000:])
    assert (worst(found).start, worst(found).overall) == (truth.index[0], ["flow"])
    assert found.alarm[:500].mean() < 0.03
    np.testing.assert_allclose(found.expected.flow[truth.index], truth, atol=4)


@pytest.mark.parametrize(("column", "value"), [("load", 5.0), ("product", "z")])
def test_a_given_value_outside_the_reference_is_no_fault_of_the_sensors(rng, column, value):
    rows = driven(rng, 1600)
    rows.loc[rows.index[1500:1520], column] = value
    rows.loc[rows.index[1500:1520], "flow"] += 400
    found = tw.Monitor(given=GIVEN).fit(rows[:1400]).scan(rows[1400:])
    event = found.events.query("kind == 'given'").squeeze()
    assert (event.first_row, event.last_row, event.overall) == (100, 119, [column])
    assert event.value == value
    assert not (found.blame[100:120] == found.columns.index("flow")).any()


def test_a_missing_given_value_leaves_the_range_watched(rng):
    rows = driven(rng, 1600)
    rows.iloc[5, 0] = -999
    rows.loc[rows.index[1500:], "load"] = np.nan
    rows.loc[rows.index[1550:], "heat"] += 273
    monitor = tw.Monitor(given=GIVEN).fit(rows[:1400])
    found = monitor.scan(rows[1400:])
    assert [cells.column for cells in monitor.set_aside_] == ["load"]
    assert found.events.query("kind == 'missing'").overall.item() == ["load"]
    assert not found.alarm[100:150].any()
    assert found.alarm[150:].all()


def test_a_curve_is_not_trusted_beyond_the_reference(rng):
    load = np.r_[rng.uniform(20, 100, 1500), rng.uniform(110, 135, 200)]
    rows = pd.DataFrame({"load": load, "heat": load**2 / 100 + 0.2 * rng.standard_normal(1700)})
    assert tw.Monitor(given="load").fit(rows[:1500]).scan(rows[1500:]).alarm.mean() < 0.02


def test_a_cycle_is_read_on_the_clock_of_the_reference(rng):
    rows = office(rng, 24 * 35, tz="Asia/Tokyo")
    monitor, later = tw.Monitor().fit(rows[: 24 * 28]), rows[24 * 28 :]
    np.testing.assert_equal(monitor.scan(later.tz_convert("UTC")).score, monitor.scan(later).score)
    with pytest.raises(ValueError, match="no dates"):
        monitor.scan(later.to_numpy())


@pytest.mark.parametrize("share", [0, 0.5])
def test_outages_in_the_reference_do_not_hide_later_ones(rng, share):
    rows, out = driven(rng, 6000), np.repeat(rng.random(200) < 0.1, 30)
    rows.loc[out, "heat"] *= share
    alarms = tw.Monitor(given=GIVEN).fit(rows[:3000]).scan(rows[3000:]).alarm
    assert alarms[out[3000:]].mean() > 0.95
    assert alarms[~out[3000:]].mean() < 0.05


@pytest.mark.parametrize("stay", [1, 100])
@pytest.mark.parametrize("direction", [0, 1])
def test_a_lasting_shift_shows_in_any_mode(rng, stay, direction):
    rows = rng.standard_normal((4000, 2))
    rows[:, 0] += 20 * np.repeat(rng.integers(2, size=4000), stay)[:4000]
    rows[3000:, direction] += 2
    alarms = tw.Monitor().fit(rows[:2000]).scan(rows[2000:]).alarm
    assert alarms[:1000].mean() < 0.025
    assert alarms[1000:].mean() > 0.9


def test_a_fleet_shares_a_model_and_is_ranked(rng):
    rows = fleet(rng, 1800)
    rows.loc[(rows.unit == "m4") & (rows.index >= 1200), "b"] += 4
    found = tw.Monitor(by="unit").fit(rows[:600]).scan(rows[600:])
    assert found.ranking.index[0] == worst(found).group == "m4"
    assert found.alarm[rows.unit[600:] != "m4"].mean() < 0.025
    units = rows.unit[600:].to_numpy()
    assert (units[found.events.first_row] == units[found.events.last_row]).all()


@pytest.mark.parametrize("known", [1, 9])
def test_a_new_machine_learns_its_offset_and_is_then_watched(rng, known):
    rows = fleet(rng, 400 * (known + 10), known + 10)
    rows.loc[faulty := rows.index >= 300 * (known + 10), "a"] += 5
    new = np.arange(len(rows)) % (known + 10) >= known
    alarms = tw.Monitor(by="unit").fit(rows[~new & ~faulty]).scan(rows).alarm
    assert alarms[new & ~faulty].mean() < 0.025
    assert alarms[new & faulty].mean() > 0.95


def test_a_small_machine_is_judged_by_its_own_spread(rng):
    rows = fleet(rng, 3600)
    rows[["a", "b"]] *= np.tile([1, 2, 4, 8, 12, 20], 600)[:, None]
    rows.loc[faulty := (rows.unit == "m0") & (rows.index >= 3000), "a"] += 6
    alarms = tw.Monitor(by="unit").fit(rows[:1800]).scan(rows).alarm
    assert alarms[faulty].mean() > 0.95
    assert alarms[1800:][rows.unit[1800:] == "m5"].mean() < 0.04


def test_a_machine_is_the_same_under_a_number_or_its_text(rng):
    rows = fleet(rng, 600).assign(unit=np.arange(600) % 6)
    monitor = tw.Monitor(by="unit").fit(rows)
    np.testing.assert_equal(
        monitor.scan(rows.astype({"unit": str})).score, monitor.scan(rows).score
    )


@pytest.mark.parametrize(("size", "count"), [(3, 400), (6, 30), (15, 10), (15, 400)])
def test_accepted_rows_are_normal_and_faults_stay_in_sight(rng, size, count):
    rows = ar1(rng, (3000, 2), 0.5)
    rows[1500:2500, 0] += size
    rows[2500:, 0] -= 7
    monitor = tw.Monitor().fit(rows[:1500])
    assert monitor.scan(rows[2000:2500]).alarm.mean() > 0.5
    alarms = monitor.accept(rows[1500 : 1500 + count]).scan(rows[2000:]).alarm
    assert alarms[:500].mean() < 0.06
    assert alarms[500:].mean() > 0.9


@pytest.mark.parametrize(("start", "count"), [("2023", 365), ("2023-08", 35)])
def test_weekends_are_no_faults_in_a_series_without_a_reference(rng, start, count):
    days = pd.date_range(start, periods=count)
    volumes = pd.Series(np.where(days.day_of_week < 5, 1000, 300), days)
    volumes = (volumes * rng.normal(1, 0.04, count)).rename("volume")
    volumes["2023-08-16"] *= 1.5
    found = tw.detect(volumes)
    assert found.alarms.index[0] == worst(found).peak == pd.Timestamp("2023-08-16")
    assert found.alarm.sum() < 4 + count / 45


@pytest.mark.parametrize("span", [slice(440, 460), slice(300, 400), slice(750, None)])
def test_a_lasting_fault_does_not_mask_itself(rng, span):
    rows, faulty = steady(rng, 900), np.zeros(900, bool)
    faulty[span] = True
    rows.loc[faulty, "b"] += 9
    alarms = tw.Monitor().screen(rows).alarm
    assert alarms[faulty].mean() > 0.95
    assert alarms[~faulty].mean() < 0.04
