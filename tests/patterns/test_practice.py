"""Gaps, seasons, areas, ensembles and short records."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tailwise as tw
from tailwise.data.grid import Grid
from tailwise.data.layout import flatten
from tailwise.data.units import same_units
from tailwise.patterns import surrogates
from tailwise.patterns.cycles import chosen_cycles
from tailwise.patterns.seasons import has_seasonal_cycle
from tests.patterns.fields import lopsided_field
from tests.simulate import ar1

SPREADS = [3, 2, 1.5, 1, 1]


@pytest.mark.parametrize("model", [tw.MCF(), tw.EOF(3)], ids=["MCF", "EOF"])
def test_the_index_is_no_larger_on_days_with_gaps(rng, model):
    rows = rng.gamma(2, size=(3000, 12)) * [9, 5, *np.ones(10) / 3]
    lost = (rng.random((3000, 1)) < 0.05) & (rng.random(rows.shape) < 0.6)
    index = abs(model.fit_transform(np.where(lost, np.nan, rows)))
    gappy = lost.any(axis=1)
    assert (np.nanmax(index[gappy], axis=0) <= index[~gappy].max(axis=0)).all()


def test_the_index_with_gaps_is_the_regression_on_the_known_part(rng):
    rows = rng.standard_normal((500, 4)) @ rng.standard_normal((4, 4))
    model = tw.EOF(2).fit(rows)
    known = (rows - rows.mean(axis=0))[:, 1:] @ model.directions_[:, 1:].T
    slopes = (known * model.transform(rows)).sum(axis=0) / (known**2).sum(axis=0)
    np.testing.assert_allclose(model.transform(rows * [np.nan, 1, 1, 1]), known * slopes)


@pytest.mark.parametrize(("freq", "period"), [("MS", 12), ("D", 365.25), ("h", 24), (None, 12)])
def test_variance_that_follows_the_season_is_not_beyond_pca(rng, freq, period):
    count, results = 1100 if freq == "D" else 480, []
    swing = 1 + 0.7 * np.cos(2 * np.pi * np.arange(count) / period)[:, None]
    for _ in range(6):
        rows = ar1(rng, (count, 5), 0.4) * SPREADS * swing
        data = pd.DataFrame(rows, freq and pd.date_range("1980", periods=count, freq=freq))
        results.append(tw.MCF().fit(data).test(49))
    assert sum(result.tail_p < 0.05 for result in results) <= 1
    assert sum(result.verdict == "beyond PCA" for result in results) <= 1


def test_long_tails_are_still_found_under_seasonal_variance(rng):
    dates = pd.date_range("1900", periods=1500, freq="MS")
    swing = 1 + 0.5 * np.cos(dates.month.to_numpy() * np.pi / 6)[:, None]
    rows = (tw.families.Gamma(2, [0.5, 4]).sample(1500, rng) - [2.5, 6]) * swing
    assert tw.MCF().fit(pd.DataFrame(rows, dates)).test(49).tail_p < 0.05


@pytest.mark.parametrize("count", [48, 240])
def test_seasonal_surrogates_keep_each_months_covariance(rng, count):
    rows, months = rng.gamma(1, size=(count, 6)).cumsum(axis=1), np.arange(count) % 12
    copy = next(surrogates.seasonal_gaussian(rows, months, rng))
    assert not np.allclose(copy, rows)
    for month in (0, 7):
        np.testing.assert_allclose(np.cov(copy[month::12].T), np.cov(rows[month::12].T), atol=1e-9)


def test_significance_that_rests_on_one_episode_is_one_event(rng):
    verdicts = []
    for phi in (0, 0.6) * 3:
        rows = ar1(rng, (480, 5), phi) * SPREADS
        rows[200:212] += np.hanning(14)[1:-1, None] * [9, 6, 7, 0, 0]
        verdicts.append(tw.MCF().fit(rows).test(49).verdict)
    assert verdicts.count("one event") >= 5


def test_the_verdict_says_how_small_a_difference_is(rng):
    rows = rng.standard_normal((4000, 3)) * [3, 1, 0.5]
    rows[:, 1] += 0.008 * rows[:, 0] ** 2
    rows[:, 0] += 0.03 * rows[:, 0] ** 2
    evidence = tw.MCF().fit(rows).test(49)
    assert evidence.verdict == "beyond PCA" and evidence.angle < 8
    assert f"small: the extremes lie within {evidence.angle:.1f}°" in evidence.advice


def test_a_short_record_still_reaches_its_extremes():
    model = tw.MCF().fit(tw.datasets.sea_surface()[:50])
    summary = model.summary(model.test(49))
    assert (summary["effective_rows"] <= 50 / 3).all()
    assert summary.loc[1, "tilted_mean"] > model.plane()[0]["pc1"].std()


def test_annual_means_have_no_cycle_whatever_their_stamps(rng):
    dates = pd.to_datetime([f"{1950 + n}-{'06-30' if n < 20 else '07-01'}" for n in range(40)])
    series = pd.Series(np.arange(40.0) + rng.random(40), dates)
    assert not has_seasonal_cycle(series)
    np.testing.assert_allclose(tw.anomalies(series), series - series.mean())


@pytest.mark.parametrize("chunks", [None, 50])
def test_a_base_period(rng, chunks):
    field = lopsided_field(240) + np.arange(240)[:, None, None] / 50
    field = field.where(rng.random(field.shape) > 0.02)
    given = field.chunk(time=chunks) if chunks else field
    normal = field.sel(time=slice("1975", "1984")).groupby("time.month").mean()
    found = tw.anomalies(given, base=(1975, "1984-12"))
    np.testing.assert_allclose(found, field.groupby("time.month") - normal, atol=1e-7)
    shift = tw.anomalies(given, True, base=(1975, 1984)) - tw.anomalies(given, True)
    assert shift.groupby("time.month").std().max() < 1e-7 < abs(shift).max()
    for base, message in [((1960, 1980), "from 1970 to 1989"), (("1975-01", "1975-06"), "whole")]:
        with pytest.raises(ValueError, match=message):
            tw.anomalies(given, base=base)


@pytest.mark.parametrize(
    ("cycles", "period", "dated"),
    [
        ("day", 24, 1),
        ("week", 168, 1),
        ("auto", 24, 1),
        ("auto", 168, 1),
        (17, 17, 0),
        ("auto", 17, 0),
    ],
)
def test_other_cycles_leave_departures_from_each_phases_mean(rng, cycles, period, dated):
    phases = np.arange(1680) % period
    frame = pd.DataFrame(rng.normal(0, 5, (period, 2))[phases] + rng.standard_normal((1680, 2)))
    frame.index = (
        pd.date_range("2020-03-02 00:30", periods=1680, freq="h") if dated else frame.index
    )
    frame.iloc[::101, 0] = np.nan
    expected = frame - frame.groupby(phases).transform("mean")
    np.testing.assert_allclose(tw.anomalies(frame, cycles=cycles), expected, atol=1e-6)


def test_auto_finds_no_cycle_in_noise_and_unknown_cycles_are_refused(rng):
    series = pd.Series(ar1(rng, 1500, 0.8), pd.date_range("2000", periods=1500))
    for data in (series, series.reset_index(drop=True)):
        np.testing.assert_allclose(tw.anomalies(data, cycles="auto"), data - data.mean())
    for cycles in ("month", "day", 1, 1000):
        with pytest.raises(ValueError, match="cycle"):
            tw.anomalies(series, cycles=cycles)


@pytest.mark.parametrize(("period", "size"), [(12, 0), (12, 0.7), (12, 3), (365.25, 2)])
def test_a_period_in_undated_rows_is_neither_invented_nor_a_multiple(rng, period, size):
    turns = np.arange(240 if period == 12 else 1100)[:, None] / period + rng.random(40)
    for _ in range(5):
        rows = ar1(rng, turns.shape, 0.8) + size * np.cos(2 * np.pi * turns)
        assert chosen_cycles(flatten(rows), "auto") == ([period] if size else [])


def relative_areas(lat, lon, dims):
    shape = np.shape(lat) if np.ndim(lat) > 1 or len(dims) == 1 else (len(lat), len(lon))
    coords = (
        {"lat": (dims, lat), "lon": (dims, lon)} if dims[0] != "lat" else {"lat": lat, "lon": lon}
    )
    field = xr.DataArray(np.zeros((1, *shape)), coords, ("time", *dims))
    areas = Grid.of(field).area_weights().reshape(shape) ** 2
    return areas / areas.max()


def test_true_cell_areas():
    lon, equal = np.arange(0.0, 360, 30), np.degrees(np.arcsin(np.linspace(-0.95, 0.95, 20)))
    np.testing.assert_allclose(relative_areas(equal, lon, ("lat", "lon")), 1)
    # Two bands of a regular grid, and a box across Greenwich.
    lat = np.array([-60.0, -50, -40, 0, 10, 20])
    found = relative_areas(lat, np.array([0.0, 10, 20, 340, 350]), ("lat", "lon"))
    np.testing.assert_allclose(found, np.cos(np.radians(lat))[:, None] * np.ones(5))
    # Lambert's equal-area projection about the pole.
    x, y = np.meshgrid(*[np.linspace(-0.6, 0.6, 25)] * 2)
    lat, lon = 90 - 2 * np.degrees(np.arcsin(np.hypot(x, y) / 2)), np.degrees(np.arctan2(y, x))
    np.testing.assert_allclose(relative_areas(lat.ravel(), lon.ravel(), ("cell",)), 1)
    lat[3, 4] = np.nan
    np.testing.assert_allclose(relative_areas(lat, lon, ("y", "x")), 1, atol=0.02)


def test_given_areas_are_matched_by_label(rng):
    field = lopsided_field(60)
    areas = field[0].drop_vars("time").copy(data=rng.uniform(1, 9, field.shape[1:]))
    expected = tw.EOF(2, weights=None).fit(field * np.sqrt(areas)).directions_
    for model in (
        tw.EOF(2, areas.T[::-1]).fit(field),
        tw.EOF(2, areas.values * 1e9).fit(field),
        tw.EOF(2).fit(field.assign_coords(cell_area=areas)),
    ):
        np.testing.assert_allclose(model.directions_, expected, atol=1e-9)
    for wrong in (-areas, areas.values.T, [1, 2]):
        with pytest.raises(ValueError, match=r"areas|shape"):
            tw.EOF(2, wrong).fit(field)


def test_members_are_samples(tmp_path):
    field = lopsided_field(300)
    runs = [field[at : at + 100].assign_coords(time=field.time[:100]) for at in (0, 100, 200)]
    ensemble = xr.concat(runs, pd.Index(["r1", "r2", "r3"], name="member")).transpose("time", ...)
    tw.save(tw.MCF().fit(ensemble[::-1]), tmp_path / "model.tw")
    model, pooled = tw.load(tmp_path / "model.tw"), tw.MCF().fit(field)
    xr.testing.assert_allclose(model.patterns(), pooled.patterns(), atol=1e-6)
    index = model.transform(ensemble)
    assert index.dims == ("member", "time", "mode")
    np.testing.assert_allclose(index.sel(member="r2"), pooled.transform(runs[1]), atol=1e-5)
    member = index[..., 0].max("time").idxmax().item()
    assert model.summary(model.test(49)).loc[1, "strongest"].split(", ")[0].endswith(f"({member})")


def test_units_are_checked():
    field = lopsided_field(60)
    with pytest.raises(ValueError, match=r"'degF'.*'K'"):
        tw.EOF().fit(field).transform(field.assign_attrs(units="degF"))
    alike = [("K", "kelvin"), ("m/s", "m s**-1"), ("degrees Celsius", "degC"), ("mm/day", "mm d-1")]
    unlike = [("K", "degC"), ("Pa", "hPa"), ("mm/day", "kg m-2 s-1"), ("m", "mm"), ("K", "sqrt(K)")]
    assert all(same_units(*pair) for pair in alike)
    assert not any(same_units(*pair) for pair in unlike)
