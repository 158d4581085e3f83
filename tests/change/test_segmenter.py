import itertools
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, special

import tailwise as tw
from benchmarks.segmentation import NOISES, cover, f1
from tailwise.change.costs import Cost
from tailwise.change.segments.scan import Whitened
from tailwise.stats.autoregression import Autoregression
from tests.simulate import ar1

MODELS = ["mean", "meanvar", "trend"]


def step(n, at):
    return (np.arange(n) >= at).astype(float)


def found(X, *args, **parameters):
    return tw.Segmenter(*args, **parameters).fit_predict(X).tolist()


def plain_cost(rows, model):
    total = 0.0
    for column in rows.T:
        t = np.flatnonzero(~np.isnan(column))
        if len(t) > 1:
            y, t = column[t] - column[t].mean(), t - t.mean()
            error = y @ y - (model == "trend") * (t @ y) ** 2 / (t @ t)
            total += len(t) * np.log(error / len(t)) if model == "meanvar" else error
    return total


def total_cost(rows, changes, model, penalty):
    return penalty * len(changes) + sum(plain_cost(part, model) for part in np.split(rows, changes))


def unpruned_optimum(rows, model, penalty, min_size):
    usable, best = np.cumsum(np.append(0, ~np.isnan(rows).all(axis=1))), [-penalty]
    for stop in range(1, len(rows) + 1):
        starts = [start for start in range(stop) if usable[stop] - usable[start] >= min_size]
        totals = [best[start] + plain_cost(rows[start:stop], model) for start in starts]
        best.append(min(totals, default=np.inf) + penalty)
    return best[-1]


@given(st.integers(0, 10**6), st.sampled_from(list(MODELS)), st.integers(1, 2), st.floats(0, 6))
def test_equals_exhaustive_search(seed, model, width, penalty):
    rows = np.random.default_rng(seed).normal(size=(11, width))
    every = (c for k in range(5) for c in itertools.combinations(range(2, 10), k))
    allowed = [c for c in every if np.diff([0, *c, 11]).min() >= 2]
    best = min(allowed, key=lambda changes: total_cost(rows, changes, model, penalty))
    assert found(rows, model, penalty=penalty, min_size=2) == list(best)


@given(st.integers(0, 10**6), st.sampled_from(list(MODELS)), st.integers(1, 3), st.integers(1, 9))
def test_pruning_loses_nothing(seed, model, width, min_size):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(70, width)) + np.cumsum(rng.random(70) < 0.05)[:, None] % 2
    if model == "meanvar":
        min_size += 1
    else:
        rows[rng.random(rows.shape) < rng.choice([0, 0.2])] = np.nan
    penalty = rng.choice([0.5, 3, 8, 20])
    changes = found(rows, model, penalty=penalty, min_size=min_size)
    optimum = unpruned_optimum(rows, model, penalty, min_size)
    assert total_cost(rows, changes, model, penalty) == pytest.approx(optimum, abs=1e-7)


@pytest.mark.parametrize("min_size", [1, 7])
def test_both_searches_agree_on_a_long_series(rng, min_size):
    series = rng.normal(size=20_000) + np.repeat(rng.normal(0, 0.5, 40), 500)
    twice = np.column_stack([series, series])
    changes = found(series, "mean", penalty=12, min_size=min_size)
    assert len(changes) > 20
    assert found(twice, "mean", penalty=24, min_size=min_size) == changes


@pytest.mark.parametrize("sloped", [False, True])
def test_the_gain_of_a_step_is_that_of_generalised_least_squares(rng, sloped):
    series, phi, t = rng.normal(size=(30, 1)), 0.7, np.arange(30.0)
    noise = Autoregression(np.zeros(1), np.array([[phi]]), np.ones(1))
    gains = Whitened.of(series, t, sloped, noise, light=False).split_gains(False, 2)
    root = np.linalg.cholesky(linalg.toeplitz(phi**t) / (1 - phi**2))
    line = np.vander(t, 1 + sloped)
    whole, split = (
        np.linalg.lstsq(np.linalg.solve(root, design), np.linalg.solve(root, series))[1][0]
        for design in (line, np.column_stack([line, t >= 12]))
    )
    assert gains[0, 12] == pytest.approx(whole - split, rel=1e-6)


class OwnCost(Cost):
    def __init__(self, function):
        self.function = function

    def cost(self, rows):
        return self.function(rows)


SLOW_COSTS = {
    "mean": lambda rows: plain_cost(rows, "mean"),
    "counts": lambda rows: -2 * special.xlogy(rows.sum(axis=0), rows.mean(axis=0)).sum(),
    "covariance": lambda rows: len(rows) * np.linalg.slogdet(np.cov(rows.T, bias=True))[1],
}


@pytest.mark.parametrize("model", SLOW_COSTS)
def test_each_cost_equals_its_definition_as_the_users_own(rng, model):
    rows = rng.poisson(np.repeat([[20, 30], [28, 30], [20, 45]], 30, axis=0)).astype(float)
    changes = found(rows, model, penalty=9, min_size=6)
    assert len(changes) >= 2
    assert found(rows, OwnCost(SLOW_COSTS[model]), penalty=9, min_size=6) == changes


def test_the_users_own_cost_gets_a_simulated_limit(rng):
    cost = OwnCost(lambda rows: np.abs(rows - rows.mean()).sum())
    assert sum(bool(found(ar1(rng, 100, 0.5), cost)) for _ in range(15)) <= 2
    table = tw.Segmenter(cost).fit(rng.normal(size=100) + 5 * step(100, 40)).summary()
    assert table.position.tolist() == [40]
    assert table.p_value[0] < 0.01


def test_a_split_that_costs_more_is_not_made():
    assert found([0, 1, 0, 0, 1], "mean", min_size=2, penalty=0.1) == []


@pytest.mark.parametrize("model", [*MODELS, "auto", "covariance", "counts"])
@pytest.mark.parametrize("penalty", [None, 1.0])
def test_clean_signals(model, penalty):
    assert found(step(60, 23), model, penalty=penalty) == [23]
    assert found(np.full(60, 0.1), model, penalty=penalty) == []


def test_a_clean_line_has_no_change():
    assert found(0.1 * np.arange(5000)) == []


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("penalty", [None, 30.0])
def test_gap_and_offset_keep_the_position(rng, model, penalty):
    series = rng.normal(size=200) + 8 * step(200, 100)
    assert found(series + 1e9, model, penalty=penalty) == [100]
    series[37] = np.nan
    assert found(series, model, penalty=penalty) == [100]


@pytest.mark.parametrize("scale", [1, 1e-6, 1e12])
@pytest.mark.parametrize("penalty", [None, 30.0])
def test_a_stuck_stretch(rng, scale, penalty):
    series = scale * np.concatenate([rng.normal(size=100), np.zeros(100), rng.normal(size=100)])
    assert found(series, "meanvar", penalty=penalty) == [100, 200]


@pytest.mark.parametrize("noise", NOISES)
def test_noise_alone_seldom_changes(rng, noise):
    assert sum(bool(found(NOISES[noise](rng, 200))) for _ in range(60)) <= 7


@pytest.mark.parametrize("phi", [0, 0.5, 0.9])
@pytest.mark.parametrize("n", [300, 30_000])
def test_a_step_in_dependent_noise(rng, phi, n):
    assert found(ar1(rng, n, phi) + 8 * step(n, 123)) == [123]


def test_outliers_are_not_changes(rng):
    series = rng.normal(size=400) + 5 * step(400, 250)
    series[[2, 60, 61, 330]] += [40, -30, -30, 1000]
    assert found(series) == [250]


def test_summary_says_what_moved(rng):
    frame = pd.DataFrame(rng.normal(size=(600, 3)), pd.date_range("2020", periods=600), list("abc"))
    frame["b"] += 7 * step(600, 200)
    frame["c"] += 0.1 * (np.arange(600) - 400).clip(0)
    frame = frame.assign(flat=1.0, empty=np.nan)
    segmenter = tw.Segmenter().fit(frame.sample(frac=1, random_state=0))
    jump, bend = segmenter.summary().itertuples()
    assert (jump.position, jump.time, jump.column) == (200, frame.index[200], "b")
    assert jump.level == pytest.approx(7, abs=0.6)
    assert jump.moved.startswith("b: level +")
    assert (bend.column, bend.slope) == ("c", pytest.approx(0.1, abs=0.01))
    assert bend.earliest <= frame.index[400] <= bend.latest
    assert (frame - segmenter.fitted(frame))[["a", "b", "c"]].std().between(0.9, 1.1).all()


def test_interval_covers_the_change(rng):
    series = (rng.normal(size=200) + 1.2 * step(200, 90) for _ in range(40))
    tables = pd.concat(tw.Segmenter("mean").fit(x).summary() for x in series)
    assert ((tables.earliest <= 90) & (tables.latest >= 90)).sum() >= 35
    assert (tables.latest - tables.earliest).median() < 20


def test_summary_without_changes(rng):
    table = tw.Segmenter().fit(rng.normal(size=100)).summary()
    assert table.empty
    assert {"position", "time", "earliest", "latest", "column", "moved"} <= set(table)


def test_containers_agree_and_stay_untouched(rng):
    rows = rng.normal(size=(100, 2)) + 6 * step(100, 40)[:, None]
    rows.flags.writeable = False
    for data in (rows, pl.DataFrame(rows), xr.DataArray(rows, dims=["time", "x"])):
        assert found(data) == found(data, "mean", penalty=30) == [40]


def test_rows_of_equal_time_keep_their_order(rng):
    days = pd.date_range("2020", periods=20).repeat(4)
    series = pd.Series(rng.normal(size=80) + 9 * (np.arange(80) >= 42), days)
    assert found(series) == found(series[::-1]) == [42]


@pytest.mark.parametrize(
    ("data", "parameters", "message"),
    [
        ([1.0, 2.0], {}, "at least 5 usable rows"),
        ([0, 1, np.inf, 0, 1], {}, "row 2"),
        (np.zeros(9), {"model": "level"}, "'level'"),
        (np.zeros(9), {"penalty": -1}, "penalty"),
        (np.zeros(9), {"penalty": 1, "n_changes": 1}, "it or n_changes"),
        (np.zeros(9), {"n_changes": 2}, "Lower n_changes"),
        (np.zeros(9), {"cycles": "day"}, "no dates"),
        (np.zeros(9), {"cycles": "month"}, "not 'month'"),
        (-np.ones(9), {"model": "counts"}, "negative"),
        (np.eye(9), {"model": "covariance", "penalty": 1}, "min_size above 9"),
    ],
)
def test_bad_input(data, parameters, message):
    with pytest.raises(ValueError, match=message):
        found(data, **parameters)


@pytest.mark.real_data
def test_nile(data_dir):
    flow = pd.read_csv(data_dir / "textbook/Nile.csv", index_col="time")["value"]
    assert tw.Segmenter().fit(flow).summary().time.tolist() == [1899]


def annotated_scores(folder):
    """The mean cover and F1 over every series that is there."""
    scores = []
    for name, marks in json.loads((folder / "annotations.json").read_text()).items():
        if (path := folder / f"{name}.json").exists():
            values = np.array([s["raw"] for s in json.loads(path.read_text())["series"]], float).T
            changes = found(values)
            covers = [cover(marked, changes, len(values)) for marked in marks.values()]
            scores.append([np.mean(covers), f1(marks.values(), changes)])
    return np.mean(scores, axis=0)


@pytest.mark.real_data
def test_annotated_series_are_matched_in_their_changes(data_dir):
    assert annotated_scores(data_dir / "tcpd")[1] >= 0.73


@pytest.mark.real_data
def test_annotated_series_are_matched_in_their_segments(data_dir):
    assert annotated_scores(data_dir / "tcpd")[0] >= 0.68


def test_a_frozen_stretch_does_not_shatter_the_noise_beside_it(rng):
    series = (np.r_[rng.standard_normal(80), np.zeros(170)] for _ in range(30))
    assert np.mean([len(tw.Segmenter().fit_predict(values)) for values in series]) < 2
