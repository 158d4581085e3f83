import io

import numpy as np
import pandas as pd
import pytest

from tailwise import read_table
from tailwise.io.stream import read_rows
from tailwise.io.tables import TableOptions

HOURS = pd.date_range("2000-01-30", periods=72, freq="h")
MINUTES = pd.date_range("2020-01-31 22:00", periods=60, freq="10min")
SECONDS = pd.date_range("2020-01-31 23:59", periods=90, freq="s")
DAYS = pd.date_range("1990-01-01", periods=800)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_text(text)
        return read_table(tmp_path / "log.csv", **options)

    return read


def log(header, times, spelling):
    spell = spelling if callable(spelling) else lambda time: time.strftime(spelling)
    return f"{header},x\n" + "".join(f"{spell(time)},{i}.5\n" for i, time in enumerate(times))


def serial(time):
    return f"{(time - pd.Timestamp('1899-12-30')) / pd.Timedelta('1D'):.11g}"


def ending(spelling):
    """Midnight as hour 24 of the day before."""

    def spell(time):
        before = time - pd.Timedelta("1h")
        return before.strftime(spelling.replace("%H", f"{before.hour + 1:02}"))

    return spell


SPELLINGS = [
    ("date", HOURS, "%Y%m%d%H", {}),
    ("timestamp", HOURS, "%Y%m%d%H", {}),
    ("date", HOURS, ending("%Y%m%d%H"), {}),
    ("time", HOURS, ending("%Y-%m-%d %H:00"), {}),
    ("time", HOURS, ending("%Y-%m-%dT%H:00:00"), {}),
    ("Date,Time", HOURS, ending("%d/%m/%Y,%H:00"), {}),
    ("Date,Hour", HOURS, ending("%Y-%m-%d,%H"), {}),
    ("date,time", HOURS, "%Y%m%d,%H:%M", {}),
    ("date,hhmm", MINUTES, "%Y%m%d,%H%M", {}),
    ("Year,Month,Day,Hour", HOURS, "%Y,%m,%d,%H00", {}),
    ("Year,Month,Day,Hour", HOURS, ending("%Y,%m,%d,%H"), {}),
    ("Year,Month,Day,Time", MINUTES, "%Y,%m,%d,%H:%M", {}),
    ("Year,DOY,Hour", MINUTES, lambda t: f"{t:%Y,%j},{t.hour * 100 + t.minute}", {}),
    ("YY,MM,DD,hh,mm", MINUTES, "%y,%m,%d,%H,%M", {}),
    ("year,month,day,hour,minute,second", SECONDS, "%Y,%m,%d,%H,%M,%S", {}),
    ("Year,Mn,Dy", DAYS, "%Y,%m,%d", {}),
    ("timestamp", MINUTES, serial, {}),
    ("time", MINUTES, serial, {}),
    ("timestamp", SECONDS, lambda time: int(time.timestamp()), {}),
    ("anno,mese,giorno", DAYS, "%Y,%m,%d", {"time": ["anno", "mese", "giorno"]}),
    ("giorno,ora", HOURS, "%Y-%m-%d,%H", {"time": ["giorno", "ora"]}),
    ("date", HOURS, "%y%m%d%H", {"time_format": "%y%m%d%H"}),
    ("a,b", HOURS, "%j.%Y,%Hh", {"time": ["a", "b"], "time_format": "%j.%Y %Hh"}),
    ("n", DAYS[:9], serial, {"time": "n", "time_format": "spreadsheet"}),
    ("n", DAYS[:9], lambda time: int(time.timestamp()), {"time": "n", "time_format": "unix"}),
]


@pytest.mark.parametrize(("header", "times", "spelling", "options"), SPELLINGS)
def test_files_and_live_rows_give_the_same_times(read, header, times, spelling, options):
    text = log(header, times, spelling)
    frame = read(text, **options)
    assert list(frame) == ["x"] and list(frame.index) == list(times)
    top = io.BytesIO("".join(text.splitlines(keepends=True)[:31]).encode())
    rows = read_rows(top, ["x"], TableOptions(**options), dated=True)
    assert [row.date for row in rows] == list(times[:30])


@pytest.mark.parametrize("spelling", ["%d-%b-%y", "%d/%m/%y", "%d%b%y"])
@pytest.mark.parametrize(
    ("first", "last"), [(1970, 2019), (1925, 1999), (1948, 1965), (2001, 2030)]
)
def test_two_digit_years_form_one_stretch(read, spelling, first, last):
    times = pd.to_datetime([f"{year}-01-01" for year in range(first, last + 1)])
    assert list(read(log("date", times, spelling), dayfirst=True).index) == list(times)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log("Year,Mese,Giorno", DAYS, "%Y,%m,%d"), "--time Year Mese"),
        (log("Year,Month,Dom", DAYS, "%Y,%m,%d"), "--time Year Month Dom"),
        (log("date", DAYS, "%Y%j"), "--time-format"),
        (log("date", DAYS, "%y%m%d"), "--time-format"),
        (log("time", DAYS, serial), "--time-format"),
        (log("date", HOURS, "%Y%m%d%H").replace("2000013105", "2000013205"), "Line 31"),
        (log("date", pd.date_range("1900", "2010", freq="YS"), "%d-%b-%y"), "century"),
    ],
    ids=range(7),
)
def test_a_doubtful_time_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_counters_and_measurements_are_not_taken_for_dates(read):
    text = "time,x\n" + "".join(f"{45000 + i},1.5\n" for i in range(9))
    assert read(text, time_format="number").index[0] == 45000
    assert list(read(log("date,hour", DAYS[:30], "%Y-%m-%d,%d"))) == ["hour", "x"]
    durations = "".join(f"2024-01-0{1 + i // 6},{i * 37 % 50}\n" for i in range(30))
    assert list(read("date,time\n" + durations)) == ["time"]
    assert read("time,x\n43200.01,1\n43200.02,2\n").index[0] == 43200.01
    counts = np.random.default_rng(0).poisson(3, len(DAYS))
    assert list(read(log("year,n", DAYS, lambda t: f"{t:%Y},{counts[t.day_of_year]}"))) == [
        "n",
        "x",
    ]


@pytest.mark.parametrize("command", ["detect --out out.csv", "changes", "patterns"])
def test_rows_keep_their_order_when_the_clocks_go_back(command, tmp_path, monkeypatch, capsys):
    from tailwise.cli import main

    monkeypatch.chdir(tmp_path)
    times = pd.date_range("2021-10-30 20:00", periods=40, freq="h", tz="Europe/Oslo", name="time")
    values = np.random.default_rng(0).normal(size=(40, 2))
    pd.DataFrame(values, times.tz_localize(None), ["a", "b"]).to_csv("log.csv")
    np.testing.assert_allclose(read_table("log.csv"), values)
    name, *options = command.split()
    assert main([name, "log.csv", *options]) == 0
    assert "Put the rows" not in (out := capsys.readouterr().out)
    assert "40" in out
