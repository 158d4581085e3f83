import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest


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
    assert [alarm["p_value"] for alarm in alarms] == pytest.approx(expected.p_value.tolist())


def test_a_malformed_line_is_reported_and_passed_over(watch):
    lines = lines_of("new.csv")
    run = watch([*lines[:5], "2024-03-13 10:04:30,1.0,broken\n", *lines[5:]])
    assert json.loads(run.err)["line"] == 6
    assert told(run, "event") == told(watch(lines), "event")


def test_a_restart_within_an_event_carries_it_on(watch):
    header, *lines = lines_of("new.csv")
    halves = [watch([header, *half], "--state state.tw") for half in (lines[:130], lines[130:])]
    ended = [event for half in halves for event in told(half, "event") if not event["open"]]
    assert ended == [event for event in told(watch([header, *lines]), "event") if not event["open"]]


def test_the_state_of_another_model_is_refused(tailwise, watch):
    watch([], "--state state.tw")
    tailwise("fit new.csv --out plant.tw")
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
