from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.sweep import analyses, report
from benchmarks.sweep.__main__ import main
from benchmarks.sweep.analyses import ANALYSES, Analysis
from benchmarks.sweep.runs import Run, load, perform, save
from benchmarks.sweep.scenarios import COLUMNS, CONTEXT, FACTORS, ROWS, Scenario

PLAIN = {factor: next(iter(levels)) for factor, levels in FACTORS.items()}


def record(count=20_000, columns=3, **levels):
    return Scenario(0, PLAIN | levels, count, columns).record(count)


def small_seeds(name, count):
    """The first scenarios that are quick to run, and long enough to be bound."""
    scenarios = (Scenario.draw(seed, ANALYSES[name].factors) for seed in range(20 * count))
    return [s.seed for s in scenarios if s.rows * s.columns < 2000 and not s.is_short][:count]


@pytest.mark.parametrize("name", ["Hotelling", "compare-hotelling"])
def test_a_sample_holds_its_rate_and_has_power(name):
    runs = [perform(name, seed) for seed in small_seeds(name, 100)]
    assert not report.errors(runs)
    overall = report.slices(runs, ANALYSES[name])[0]
    assert overall.false_alarms.mean < report.BOUND * ANALYSES[name].nominal
    assert overall.power.low > 0.5


@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_runs_and_repeats(name):
    scenarios = [Scenario.draw(seed, ANALYSES[name].factors) for seed in range(20)]
    smallest = min(scenarios, key=lambda s: (s.is_short, s.rows * s.columns))
    first, again = (perform(name, smallest.seed) for _ in range(2))
    assert not first.error
    assert replace(first, seconds=0) == replace(again, seconds=0)


def test_the_draw_covers_every_level_and_size():
    scenarios = [Scenario.draw(seed, FACTORS | CONTEXT) for seed in range(400)]
    for factor, levels in (FACTORS | CONTEXT).items():
        assert {s.levels.get(factor) for s in scenarios} >= set(levels)
    for s in scenarios:
        assert np.clip(s.rows, *ROWS[s.levels["rows"]]) == s.rows
        assert np.clip(s.columns, *COLUMNS[s.levels["columns"]]) == s.columns


@pytest.mark.parametrize("relation", FACTORS["relation"])
@pytest.mark.parametrize(
    ("dependence", "expected"), [("all columns", [0.45] * 3), ("one column", [0, 0, 0.45])]
)
def test_the_data_has_the_dependence_that_is_declared(relation, dependence, expected):
    x = record(relation=relation, dependence=dependence, strength="0.9 under white noise").values
    np.testing.assert_allclose(np.sort(np.mean(x[1:] * x[:-1], axis=0)), expected, atol=0.05)


@pytest.mark.parametrize("container", FACTORS["container"])
def test_every_container_holds_the_same_values(container):
    rows = record(100, container=container, gaps="outages")
    assert np.isnan(rows.values).any()
    np.testing.assert_array_equal(np.asarray(rows.data), rows.values)


@pytest.mark.parametrize(("given", "form"), [("linear", float), ("curved", float), ("text", str)])
def test_context_explains_the_columns(given, form):
    frame = record(container="dated pandas", given=given, groups="three machines").data
    assert isinstance(frame.load.iloc[0], form)
    assert (frame.groupby("machine").apply(lambda rows: rows.index.is_unique)).all()
    load = frame.load if form is str else frame.load.round(1)
    left = frame.filter(like="x") - frame.filter(like="x").groupby([frame.machine, load]).transform(
        "mean"
    )
    np.testing.assert_allclose(left.std(), 1, atol=0.05)


def test_modes_have_long_stays():
    x = record(stays="long stays in modes").values
    assert np.diff(x, axis=0).std() == pytest.approx(np.sqrt(2), rel=0.05)
    assert x.std(axis=0).max() > 2


@pytest.mark.parametrize("hits", [0, 1, 30, 400])
def test_decisions_get_the_exact_binomial_interval(hits):
    exact = stats.binomtest(hits, 400).proportion_ci(0.99)
    assert report.Rate.of(1.0 * (np.arange(400) < hits))[1:] == pytest.approx(tuple(exact))


def test_the_interval_covers_when_rows_err_together(rng):
    rates = [
        report.Rate.of(rng.binomial(1000, rng.beta(0.5, 49.5, 400)) / 1000) for _ in range(500)
    ]
    assert 0.97 < np.mean([rate.low < 0.01 < rate.high for rate in rates]) < 1


@pytest.mark.parametrize(
    ("count", "hits", "short", "verdict"),
    [
        (400, 60, False, "MISSED"),
        (400, 50, False, "holds"),  # 12.5%, but its interval reaches below 10%
        (399, 60, False, "above, not bound"),
        (400, 60, True, "above, not bound"),
        (399, 20, False, "not bound"),
    ],
)
def test_when_a_slice_misses(count, hits, short, verdict):
    runs = [Run("a", i, "", PLAIN, short, false_alarms=float(i < hits)) for i in range(count)]
    rows = report.slices(runs, Analysis(None, 0.05, FACTORS, ""))
    assert {(row.runs, row.verdict) for row in rows} == {(count, verdict)}
    assert (rows[0].name == report.SHORT) == short


def test_a_planted_fault_and_a_crash_are_found_and_placed(monkeypatch):
    monkeypatch.setattr(analyses, "ANALYSES", {})

    @analyses.analysis("faulty", 0.05)
    def faulty(scenario):
        if scenario.levels["container"] == "Dask":
            raise IndexError(f"row {scenario.rows}")
        return analyses.tested(float(scenario.levels["gaps"] != "outages"), 0)

    monkeypatch.setitem(ANALYSES, "faulty", analyses.ANALYSES["faulty"])
    runs = [perform("faulty", seed) for seed in range(100)]
    rates = {row.name: row.false_alarms.mean for row in report.slices(runs, ANALYSES["faulty"])}
    assert (rates["gaps: outages"], rates["gaps: none"]) == (1, 0)
    crashed = [run for run in runs if run.levels["container"] == "Dask"]
    text = "\n".join(report.report("faulty", ANALYSES["faulty"], runs))
    assert f"{len(crashed)} like seed {crashed[0].seed}: IndexError" in text


def test_leaving_levels_out_needs_a_reason():
    with pytest.raises(ValueError, match="Say why"):
        analyses.analysis("picky", 0.05, noise=["Gaussian"])


def test_a_sweep_can_be_done_in_parts(tmp_path, capsys):
    path = tmp_path / "runs.jsonl"
    for seed in (1, 2, 2):
        save(perform("Hotelling", seed), path)
    assert main(["Hotelling", "--runs", "2", "--file", str(path)]) == 0
    assert len(path.read_text().splitlines()) == 4
    assert sorted(load(path)) == [("Hotelling", seed) for seed in range(3)]
    assert "3 runs" in capsys.readouterr().out
