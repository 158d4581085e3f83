"""Failures, signals and limits. Every process that is signalled here is a child of the test."""

import contextlib
import gzip
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import psutil
import pytest

import tailwise as tw
from tailwise.analysis import watch
from tailwise.cli import main
from tailwise.data import limits

COMMAND = [sys.executable, "-m", "tailwise"]
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
PATIENCE = 120  # seconds on a crowded machine; the work itself is capped by its CPU time
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def model(tailwise, rng):
    tw.save(tw.Hotelling().fit(rng.normal(size=(200, 2))), "m.tw")
    Path("rows.csv").write_text("0,0\n0,50\n")


@contextlib.contextmanager
def child(arguments, **options):
    with subprocess.Popen(arguments, **PIPES | options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_failed(run, message):
    assert run.status == 2 and message in run.err and run.err.count("\n") == 1


def test_bad_paths_and_failed_writes(tailwise, model):
    Path("~$new.xlsx").write_bytes(b"\x05Alice" + b" " * 48 + b"\x05\0A\0l\0")
    Path("loop").symlink_to("loop")
    assert_failed(tailwise("detect ~$new.xlsx"), "Give new.xlsx")
    assert_failed(tailwise("detect loop"), "loop")
    assert_failed(tailwise("detect rows.csv --model m.tw --out loop"), "loop")
    if Path("/dev/full").exists():
        assert_failed(tailwise("detect rows.csv --model m.tw --out /dev/full"), "Cannot write")


@pytest.mark.parametrize("error", [RuntimeError("odd"), KeyError("odd"), MemoryError("odd")])
def test_no_failure_looks_like_an_alarm(tailwise, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(tw, "detect", fail)
    assert_failed(tailwise("detect rows.csv --fail-on-alarm"), "odd")


@pytest.mark.parametrize("line", ["detect -", "watch --model m.tw"])
@pytest.mark.parametrize("stream", ["stdin", "stdout"])
def test_closed_standard_streams(tailwise, model, monkeypatch, line, stream):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        assert_failed(tailwise(line), "is closed")


@pytest.mark.parametrize(("reader", "status"), [("gone", 1), ("full", 2)])
def test_a_closed_pipe_does_not_hide_an_alarm(model, monkeypatch, reader, status):
    out, into = os.pipe()
    os.close(out)
    with os.fdopen(into, "w") as pipe, monkeypatch.context() as patch:
        if reader == "full":
            os.dup2(os.open(os.devnull, os.O_RDONLY), into)  # every write then fails
        patch.setattr(sys, "stdout", pipe)
        assert main(["detect", "rows.csv", "--model", "m.tw", "--fail-on-alarm"]) == status


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "utf-8"])
def test_names_are_printed_safely(tailwise, monkeypatch, rng, encoding):
    values = np.r_[rng.normal(size=(99, 2)), [[40, 0]]]
    np.savetxt("t.csv", values, delimiter=",", header="温\x1b[2Jx,b", comments="", encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding))
        assert main(["detect", "t.csv", "--method", "hotelling"]) == 0
    assert b"\x1b" not in out.buffer.getvalue() and b"\\x1b[2Jx" in out.buffer.getvalue()


def test_a_signal_during_a_write_leaves_no_file(model):
    code = (
        "import os, time, tailwise.cli as c; os.fsync = lambda _: time.sleep(600); "
        "raise SystemExit(c.main('detect rows.csv --model m.tw --out out.csv'.split()))"
    )
    with child([sys.executable, "-c", code]) as process:
        until(lambda: any(path.stat().st_size for path in Path().glob(".*.csv")))
        process.terminate()
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert sorted(path.name for path in Path().iterdir()) == ["m.tw", "rows.csv"]


def test_an_idle_watcher_saves_and_keeps_others_out(tailwise, plant, monkeypatch):
    monkeypatch.setattr(watch, "_SECONDS_BETWEEN_SAVES", 0.1)
    tailwise("fit normal.csv --out plant.tw")
    watcher = watch.Watcher("plant.tw", "s.tw")
    for row in watcher.read(io.BytesIO(b"0,50,0\n")):
        watcher.take(row)
    until(lambda: len(tw.load("s.tw").open_events_))
    with pytest.raises(ValueError, match="another watcher"):
        watch.Watcher("plant.tw", "s.tw")
    watcher.finish()
    assert watch.Watcher("plant.tw", "s.tw").finish()[0]["open"]


@pytest.mark.parametrize("ending", ["hang-up", "stalled reader"])
def test_a_watcher_saves_and_stops(tailwise, plant, ending):
    tailwise("fit normal.csv --out plant.tw")
    out, into = os.pipe()
    with child([*COMMAND, *shlex.split("watch --model plant.tw --state s.tw")], stdout=into) as run:
        os.write(run.stdin.fileno(), b"0,50,0\n")
        assert b"alarm" in os.read(out, 2**16)
        if ending == "stalled reader":
            os.set_blocking(into, False)
            with contextlib.suppress(BlockingIOError):
                while os.write(into, b" "):
                    pass
            os.set_blocking(into, True)
            os.write(run.stdin.fileno(), b"0,,0\n0,60,0\n")
            assert b"missing" in run.stderr.readline()
            time.sleep(0.3)
        run.send_signal(signal.SIGHUP if ending == "hang-up" else signal.SIGTERM)
        assert run.wait(PATIENCE) == 0
    assert len(tw.load("s.tw").open_events_)
    os.close(out), os.close(into)


def test_limits_are_met_in_seconds_and_under_a_gigabyte(model):
    for name, unit in (("row.gz", b"1,"), ("cell.gz", b"1"), ("blank.gz", b"\n")):
        Path(name).write_bytes(gzip.compress(unit * 2**20) * (100 // len(unit)))
    top = gzip.compress(b"a,b\n" + b"1,2\n" * 9000)
    for name in ("row.gz", "blank.gz"):
        Path(f"late_{name}").write_bytes(top + Path(name).read_bytes())
    for stray in ("Z1048576", "XFD1048576"):
        book = openpyxl.Workbook()
        for row in (["a", "b"], [1, 2], [3, 4]):
            book.active.append(row)
        book.active[stray] = 1
        book.save(f"{stray}.xlsx")
    with zipfile.ZipFile("bomb.tw", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tailwise.json", b"[" + b"[]," * 2**24)
    Path("line").write_bytes(b"1," * 25_000_000 + b"\n0,50\n")
    lines = [f"detect {path}" for pattern in ("*.gz", "*.xlsx") for path in Path().glob(pattern)]
    lines += ["detect rows.csv --model bomb.tw", "watch --model m.tw"]
    code = f"import tailwise.cli as c; print([c.main(line.split()) for line in {lines}])"
    with Path("line").open("rb") as line, child([sys.executable, "-c", code], stdin=line) as run:
        usage = psutil.Process(run.pid)
        while run.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                assert usage.memory_info().rss < 1e9 and usage.cpu_times().user < 30
            time.sleep(0.02)
        (alarm, statuses), errors = run.stdout.readlines(), run.stderr.readlines()
    assert json.loads(statuses) == [2] * (len(lines) - 1) + [0] and json.loads(alarm)["line"] == 2
    assert [b"limit" in error for error in errors] == [True] * len(lines)


@pytest.mark.parametrize(
    ("controller", "membership"), [("", "0::/a/b"), ("memory", "4:memory:/a/b")]
)
def test_free_memory_respects_a_container(tmp_path, monkeypatch, controller, membership):
    names = {
        "": ("memory.max", "memory.current", "inactive_file"),
        "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    }
    limit, use, cache = names[controller]
    for group, most in (("a/b", "max"), ("a", "5000")):
        (folder := tmp_path / controller / group).mkdir(parents=True, exist_ok=True)
        for name, text in ((limit, most), (use, "3000"), ("memory.stat", f"anon 1\n{cache} 500")):
            (folder / name).write_text(text + "\n")
    (tmp_path / "self").write_text(f"1:cpu:/\n{membership}\n")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "self")
    assert limits.free_memory() == 2500
