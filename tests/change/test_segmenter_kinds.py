"""What the default Segmenter takes for a change, and what it does not."""

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tailwise.analysis.changes import find_changes
from tests.change.test_segmenter import found, step

MISSED = pytest.mark.xfail(strict=True, reason="one sloping line explains too much of the drop")


@pytest.mark.parametrize("shape", [(1000, 20), (300, 40), (960, 52)])
def test_wide_white_noise(rng, shape):
    assert sum(bool(found(rng.normal(size=shape))) for _ in range(15)) <= 2


def test_a_change_in_a_few_of_many_columns_is_named(rng):
    rows = rng.normal(size=(600, 60))
    rows[250:, [7, 31]] += 2
    (change,) = tw.Segmenter().fit(rows).summary().itertuples()
    assert abs(change.position - 250) <= 2
    assert sorted(change.columns) == [7, 31]
    assert change.p_value < 1e-6


def test_a_small_change_in_every_column(rng):
    rows = rng.normal(size=(400, 80)) + np.outer(step(400, 150), rng.choice([-0.4, 0.4], 80))
    assert found(rows) == pytest.approx([150], abs=3)


@pytest.mark.parametrize("model", ["auto", "counts"])
def test_a_rate_that_rises_brings_no_false_change(rng, model):
    runs = [found(rng.poisson(0.1 + 0.7 * step(600, 300)), model) for _ in range(20)]
    assert sum(len(run) == 1 and abs(run[0] - 300) <= 20 for run in runs) >= 17


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("shape", ["office", "sine"])
def test_a_step_under_a_cycle(request, rng, shape, dated):
    if shape == "office" and not dated:
        reason = "without dates, office hours bring false changes beside the step"
        request.applymarker(pytest.mark.xfail(strict=True, reason=reason))
    hours = pd.date_range("2026-01-05", periods=8 * 168, freq="h")
    office = (hours.hour >= 9) & (hours.hour < 17) & (hours.day_of_week < 5)
    cycle = office if shape == "office" else np.sin(np.pi * hours.hour.to_numpy() / 12)
    draws = 10 * cycle + 7 * step(len(hours), 800) + rng.normal(size=(4, len(hours)))
    runs = [found(pd.Series(values, hours) if dated else values) for values in draws]
    assert all(800 in run for run in runs)
    assert sum(map(len, runs)) <= len(runs) + 1  # one false change is within alpha


def test_two_turns_of_a_wave_are_no_change_and_a_pulse_is(rng):
    noise = rng.normal(size=360)
    assert found(noise + 3 * np.sin(np.arange(360) / 27)) == []
    assert found(noise + 6 * (step(360, 120) - step(360, 240))) == [120, 240]


@pytest.mark.parametrize("model", ["auto", "covariance"])
def test_a_correlation_that_turns(rng, model):
    frame = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    frame["c"] = 0.6 * frame.c + (0.8 - 1.6 * step(600, 300)) * frame.a
    (change,) = tw.Segmenter(model).fit(frame).summary().itertuples()
    assert abs(change.position - 300) <= 5
    assert (change.kind, change.columns) == ("relation", ["a", "c"])
    assert "a and c: correlation 0." in change.moved


@pytest.mark.parametrize("n", [400, 20_000])
def test_a_spread_that_triples(rng, n):
    (change,) = (
        tw.Segmenter().fit(rng.normal(size=n) * (1 + 2 * step(n, 170))).summary().itertuples()
    )
    assert abs(change.position - 170) <= 8
    assert (change.kind, change.spread) == ("spread", pytest.approx(2, abs=0.5))


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("dated", [True, False])
def test_a_line_sampled_by_decade_and_then_by_year(rng, dated, noise):
    years = np.r_[1700:1950:10, 1950:2020]
    index = pd.to_datetime(years.astype(str)) if dated else years
    assert found(pd.Series(0.3 * years + noise * rng.normal(size=len(years)), index)) == []


def test_a_counter_is_judged_by_its_rate(rng):
    total = rng.poisson(20, 900).cumsum()
    assert found(total) == found(total % 12_000) == []
    model = tw.Segmenter().fit(rng.poisson(20 + 15 * step(900, 400)).cumsum())
    assert model.change_points_ == pytest.approx([400], abs=2)
    assert model.counters_ == [0]


def test_a_burst_is_no_change(rng):
    series = rng.normal(size=500)
    series[200:203] += 30
    assert found(series) == []


def test_so_many_changes_and_the_candidates(rng, tmp_path):
    series = rng.normal(size=600) + 9 * step(600, 200) + 4 * step(600, 400)
    assert found(series, n_changes=1) == [200]
    table = tw.Segmenter(n_changes=3).fit(series).summary()
    assert table.position[table.p_value < 0.05].tolist() == [200, 400]
    assert len(table) == 3
    tw.save(model := tw.Segmenter().fit(series), tmp_path / "model.tw")
    assert model.candidates_.p_value.is_monotonic_increasing
    assert (model.candidates_.p_value > 0.05).tolist() == [True] * 3
    pd.testing.assert_frame_equal(tw.load(tmp_path / "model.tw").candidates_, model.candidates_)


@pytest.mark.real_data
@pytest.mark.parametrize("drop", [pytest.param(0.1, marks=MISSED), 0.2])
def test_a_drop_in_daily_taxi_rides(data_dir, drop):
    rides = pd.read_csv(data_dir / "plant/taxi.csv", index_col=0, parse_dates=True)["value"]
    days = rides.resample("D").sum()[:"2014-11-23"].astype(float)
    days["2014-09-22":] *= 1 - drop
    times = tw.Segmenter().fit(days).summary().time
    assert (abs(times - pd.Timestamp("2014-09-22")) <= pd.Timedelta(days=3)).any()


@pytest.mark.real_data
def test_a_real_record_is_never_met_with_silence(data_dir):
    belts = pd.read_json(data_dir / "tcpd/more/seatbelts.json", typ="series")["series"][0]["raw"]
    for data in (data_dir / "climate/global_temperature.csv", np.array(belts)):
        verdict = " ".join(find_changes(data).findings.verdict)
        assert "(p = " in verdict
        assert "changed" in verdict or "The trend is" in verdict
