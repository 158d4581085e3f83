import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import tailwise as tw
from tailwise.analysis.watch import Watcher
from tailwise.report.findings import to_json


@pytest.fixture
def watch(tailwise, plant, monkeypatch):
    tailwise("fit normal.csv --out plant.tw")

    def run(lines, options=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("".join(lines).encode())))
        return tailwise(f"watch --model plant.tw {options}")

    return run


def lines_of(name):
    return Path(name).read_text().splitlines(keepends=True)


def told(run, kind):
    return [line for line in map(json.loads, run.out.splitlines()) if line["type"] == kind]


@pytest.mark.parametrize("option", ["--monitor", "--no-monitor"])
def test_alarms_are_those_of_detect(tailwise, watch, option):
    tailwise(f"fit normal.csv --out plant.tw {option}")
    tailwise("detect new.csv --model plant.tw --out scores.csv")
    expected = pd.read_csv("scores.csv").query("alarm == 1")
    alarms = told(watch(lines_of("new.csv")), "alarm")
    assert [alarm["time"] for alarm in alarms] == expected.time.tolist()
    for field in ("p_value", "value", "expected"):
        assert [alarm[field] for alarm in alarms] == pytest.approx(expected[field].tolist())


def test_watch_equals_its_library_call(watch):
    watcher = Watcher(tw.load("plant.tw"))
    with Path("new.csv").open("rb") as stream:
        messages = [message for row in watcher.read(stream) for message in watcher.take(row)]
    said = [to_json(message) for message in [*messages, *watcher.finish()]]
    assert watch(lines_of("new.csv")).out.splitlines() == said


def test_an_event_is_announced_with_its_readings_as_it_opens(watch, plant):
    run = watch(lines_of("new.csv")[:102])
    opened = told(run, "opened")[-1]
    assert (opened["line"], opened["column"]) == (102, "flow")
    assert opened["value"] == plant.flow.iloc[700]
    assert abs(opened["expected"]) < 2
    assert told(run, "event")[-1]["open"]


@pytest.mark.parametrize("header", [0, 1])
def test_a_fleet_is_watched_row_by_row(tailwise, watch, fleet, header):
    fleet[:600].to_csv("early.csv")
    fleet[600:].to_csv("late.csv")
    tailwise("fit early.csv --out plant.tw --by unit --given load shift")
    run = watch(lines_of("late.csv")[1 - header :])
    found = tw.detect("late.csv", model="plant.tw")
    alarms = pd.DataFrame(told(run, "alarm"))
    assert alarms.group.tolist() == found.groups[found.alarm].tolist()
    assert alarms.p_value.tolist() == pytest.approx(found.p_value[found.alarm])
    events = pd.DataFrame(told(run, "event")).sort_values("first_row")
    assert events.severity.tolist() == pytest.approx(found.events.severity.tolist())
    assert events.group[events.severity.idxmax()] == 8
    assert "no 'unit'" in watch(["2024-03-13 09:00,,1,40,0,day\n"]).err


@pytest.mark.parametrize("spelling", ["%d.%m.%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_times_are_read_as_dates_in_any_spelling(watch, plant, spelling):
    rows = plant.iloc[600:720, :3].drop(plant.index[620:680])
    plain, spelled = (watch([rows.to_csv(date_format=form)]) for form in (None, spelling))
    assert told(spelled, "event") == told(plain, "event")
    assert "gap" in [event["kind"] for event in told(plain, "event")]


def test_a_malformed_line_is_reported_and_passed_over(watch):
    lines = lines_of("new.csv")
    run = watch([*lines[:5], "2024-03-13 10:04:30,1.0,broken\n", *lines[5:]])
    assert json.loads(run.err)["line"] == 6
    assert told(run, "event") == told(watch(lines), "event")


def test_a_restart_within_an_event_carries_it_on(watch):
    header, *lines = lines_of("new.csv")
    halves = [watch([header, *half], "--state state.tw") for half in (lines[:130], lines[130:])]
    starts = [line["start"] for half in halves for line in told(half, "opened")]
    assert starts == [line["start"] for line in told(watch([header, *lines]), "opened")]
    ended = [event for half in halves for event in told(half, "event") if not event["open"]]
    assert ended == [event for event in told(watch([header, *lines]), "event") if not event["open"]]


@pytest.mark.parametrize("option", ["--monitor", "--no-monitor --method hotelling"])
def test_the_state_of_another_model_is_refused(tailwise, watch, plant, option):
    tailwise(f"fit normal.csv --out plant.tw {option}")
    watch(lines_of("new.csv")[:9], "--state state.tw")
    assert watch([], "--state state.tw --alpha 0.05").status == 0
    (plant.iloc[:600, :3] + 1).to_csv("other.csv")
    tailwise(f"fit other.csv --out plant.tw {option}")
    assert "another model" in watch([], "--state state.tw").err


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_lines_are_flushed_and_the_end_is_clean(watch, ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "tailwise", "watch", "--model", "plant.tw", "--state", "s.tw"]
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        process.stdin.write("0,50,0\n")
        assert json.loads(process.stdout.readline())["blame"] == "flow"
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write("0,50,0\n")
        assert process.wait(30) == 0
        assert process.stderr.read() == ""


@pytest.mark.parametrize("options", ["", "--by shop"])
def test_a_table_with_text_is_watched_as_it_is_detected(tailwise, watch, rng, options):
    shops = rng.choice(["north", "south"], 600)
    sales = pd.DataFrame({"shop": shops, "sum": rng.normal(50, 3, 600) + 30 * (shops == "south")})
    sales = sales.assign(items=rng.normal(5, 1, 600)).round(3)
    sales.loc[550, ["shop", "sum"]] = "north", 80
    sales[:500].to_csv("old.csv", index=False)
    sales[500:].to_csv("sales.csv", index=False)
    assert tailwise(f"fit old.csv --out plant.tw {options}").status == 0
    tailwise("detect sales.csv --model plant.tw --out scores.csv")
    lines = [alarm["line"] - 2 for alarm in told(watch(lines_of("sales.csv")), "alarm")]
    assert 50 in lines
    assert lines == pd.read_csv("scores.csv").query("alarm == 1").index.tolist()
