import copy

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import tailwise as tw
from tailwise.analysis import judging, source
from tailwise.report.events import reading
from tests import simulate


@pytest.fixture
def plant(rng):
    """Three sensors that move together. `flow` is 8 too high in rows 500 to 529."""
    times = pd.date_range("2024-03-13 01:00", periods=600, freq="min", name="time")
    rows = rng.normal(size=(600, 3)) + rng.normal(size=(600, 1)) + [20, 100, 5]
    rows[500:530, 1] += 8
    return pd.DataFrame(rows, times, ["heat", "flow", "load"])


DATED = {
    "date column": lambda frame: frame.reset_index().assign(site="north"),
    "arrow": lambda frame: frame.reset_index().convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda frame: pl.from_pandas(frame.reset_index()).lazy(),
    "xarray": lambda frame: xr.DataArray(frame, dims=("time", "tag")).T,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


@pytest.mark.parametrize("monitor", [None, False])
@pytest.mark.parametrize("container", DATED)
def test_every_container_gives_the_same_answer(plant, container, monitor):
    make, settings = DATED[container], {"method": "hotelling", "monitor": monitor}
    found = tw.detect(make(plant[400:]), make(plant[:400]), **settings)
    wanted = tw.detect(plant[400:], plant[:400], **settings)
    assert_allclose(found.p_value, wanted.p_value)
    assert_allclose(found.expected, wanted.expected)
    assert found.verdict == wanted.verdict


@pytest.mark.parametrize("make", [np.asarray, lambda frame: da.from_array(frame.to_numpy(), 70)])
def test_an_array_is_matched_by_position(plant, make):
    model = tw.Hotelling().fit(plant[:400])
    for found in (
        tw.detect(make(plant[400:]), model=model),
        tw.detect(plant[400:], make(plant[:400]), method="hotelling"),
    ):
        assert_allclose(found.p_value, model.p_values(plant[400:]))
        assert found.alarms.blame.iloc[0] == "flow"
    assert tw.detect(make(plant), ignore=0, method="hotelling").columns == [1, 2]


def test_one_row_gets_one_score(plant):
    model, row = tw.Hotelling().fit(plant[:400]), plant.iloc[510]
    for one in (row, row[::-1].to_dict(), row.to_numpy()):
        assert tw.detect(one, model=model).p_value == pytest.approx(model.p_values(plant)[[510]])
        assert tw.detect(one, plant[:400], monitor=False).alarms.blame.tolist() == ["flow"]


@pytest.mark.parametrize("monitor", [True, False])
def test_results_come_back_in_the_callers_order(plant, rng, monitor):
    moved, settings = rng.permutation(600), {"reference_rows": 400, "monitor": monitor}
    found, wanted = tw.detect(plant.iloc[moved], **settings), tw.detect(plant, **settings)
    assert_array_equal(found.score, wanted.score[moved])
    pd.testing.assert_frame_equal(found.expected, wanted.expected.iloc[moved])
    pd.testing.assert_frame_equal(found.alarms.sort_index(), wanted.alarms.sort_index())
    pd.testing.assert_frame_equal(found.events, wanted.events)
    assert found.events.start.tolist() == plant.index[found.events.first_row.tolist()].tolist()
    for time, alarm in found.alarms.iterrows():
        assert alarm.value == plant.loc[time, alarm.blame]
        assert alarm.expected == pytest.approx(found.expected.loc[time, alarm.blame])


def test_a_callers_model_is_left_as_it_is(plant):
    monitor = tw.Monitor().fit(plant[:400])
    monitor.update(plant[400:510])
    twin = copy.deepcopy(monitor)
    found = tw.detect(plant[400:], model=monitor, alpha=0.2)
    assert found.threshold < monitor.threshold_ == twin.threshold_
    assert_array_equal(monitor.update(plant[510:]).score, twin.update(plant[510:]).score)


@pytest.mark.parametrize("sample", [50_000, 200])
def test_no_row_is_scored_twice_in_screening(plant, monkeypatch, sample):
    scored, score = [], tw.Hotelling._score_reference

    def counting(self, rows):
        scored.extend((self, value) for value in rows.values[:, 0])
        return score(self, rows)

    monkeypatch.setattr(tw.Hotelling, "_score_reference", counting)
    monkeypatch.setattr(judging, "_SCREENED_ROWS", sample)
    monkeypatch.setattr(source, "_PIECE_CELLS", 250)
    found = tw.detect(plant, method="hotelling", monitor=False)
    values = [value for model, value in scored if model is found.model]  # groups have their own
    assert len(values) == len(set(values)) > 0
    assert not np.isnan(found.p_value).any()
    fitted = np.random.default_rng(0).random(600) * 600 < sample
    assert_allclose(found.p_value[fitted], tw.screen(tw.Hotelling(), plant[fitted])[1])
    assert_allclose(found.score[~fitted], found.model.anomaly_score(plant)[~fitted])


def test_only_an_evenly_spaced_series_is_screened_by_a_monitor(plant, rng):
    def is_monitored(times):
        return isinstance(tw.detect(plant[: len(times)].set_axis(times)).model, tw.Monitor)

    assert is_monitored(pd.bdate_range("2020", periods=200))
    assert is_monitored(pd.date_range("1990", periods=200, freq="MS")[::-1])
    arrivals = pd.Timestamp("2020") + pd.to_timedelta(rng.exponential(size=200).cumsum(), "D")
    assert not is_monitored(arrivals)
    assert not is_monitored(arrivals.normalize())
    assert not is_monitored(plant.index[:15])


def test_a_fleet_is_ranked(plant, rng):
    sound = plant.assign(flow=plant.load + 95 + 1.4 * rng.normal(size=600))
    fleet = pd.concat({"a": sound + 3, "b": plant, "c": sound[:450] - 3}, names=["unit"])
    found = tw.detect(fleet, reference_rows=400, by="unit")
    assert found.ranking.rows.to_dict() == {"a": 200, "b": 200, "c": 50}
    assert (found.ranking.index[0], found.ranking.blame.iloc[0]) == ("b", "flow")
    assert found.ranking.severity.sum() == pytest.approx(found.events.severity.sum())
    assert found.alarms.group.iloc[0] == "b"
    assert "flow of unit b " in found.verdict
    assert "the worst of 3: b" in found.verdict


def test_normal_rows_seldom_lead_with_an_event(rng):
    series = [simulate.ar1(rng, (3000, 2), 0.7) for _ in range(10)]
    verdicts = [tw.detect(rows[1000:], rows[:1000], monitor=True).verdict for rows in series]
    assert sum("with none beyond chance" in verdict for verdict in verdicts) >= 8


@pytest.mark.parametrize("chart", [tw.Monitor, lambda: tw.Cusum(100)])
def test_a_bare_scan_describes_itself(plant, tmp_path, chart):
    found = chart().fit(plant[:400]).scan(plant[400:])
    assert "flow was high" in found.verdict.partition(").")[0]
    assert "flow was high" in found._repr_html_()
    found.to_html(tmp_path / "scan.html")
    assert "<svg" in (tmp_path / "scan.html").read_text(encoding="utf-8")
    assert found.events.columns.tolist() == tw.detect(plant.to_numpy()).events.columns.tolist()


@pytest.mark.parametrize("settings", [{}, {"n_components": 2}])
def test_expected_values_are_conditional_means(rng, settings):
    rows = rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5)) * [1, 10, 100, 1, 0.01]
    model = tw.Hotelling(**settings).fit(rows)
    new, mean, covariance = rows[:20].copy(), model.location_, model.covariance_
    new[rng.random(new.shape) < 0.25] = np.nan
    for row, expected in zip(new, tw.detect(new, model=model).expected.to_numpy(), strict=True):
        for j in range(5):
            others = ~np.isnan(row) & (np.arange(5) != j)
            slopes = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, j])
            assert expected[j] == pytest.approx(mean[j] + slopes @ (row - mean)[others])


@pytest.mark.parametrize("method", ["auto", "mixture", "neighbors"])
def test_the_expected_value_is_that_of_the_rows_mode(rng, method):
    normal = rng.normal(size=(400, 3)) + [[0, 0, 0], [50, 50, 50]] * 200
    found = tw.detect([[50.0, 60, 50], [0, 0, -10]], normal, method=method)
    alarms = found.alarms.sort_index()
    assert alarms.blame.tolist() == [1, 2]
    assert_allclose(alarms.expected, [50, 0], atol=2.6)


def test_a_reading_shows_the_digits_that_matter():
    assert reading(112.34, 9.8) == "112.3 where about 9.8 was expected"
    assert reading(101325.2, 101324.7) == "101325.2 where about 101324.7 was expected"


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"reference_rows": 9, "model": tw.Hotelling()}, "only one"),
        ({"model": tw.Hotelling()}, "not been fitted"),
        ({"model": tw.Segmenter()}, "does not judge rows"),
        ({"model": tw.Hotelling(), "by": "load"}, "its own"),
        ({"fdr": 0.1, "alpha": 0.1}, "Leave out alpha"),
        (
            {"reference_rows": 400, "given": "load", "monitor": False, "method": "mcf"},
            "need a monitor",
        ),
        ({"method": "bayes-odds"}, "need a reference"),
        ({"method": "magic"}, "one of"),
        ({"ignore": "lode"}, "'lode'"),
        ({"reference": np.ones((50, 2))}, "same columns"),
    ],
)
def test_settings_that_cannot_apply_are_refused(plant, settings, remedy):
    with pytest.raises(ValueError, match=remedy):
        tw.detect(plant, **settings)
