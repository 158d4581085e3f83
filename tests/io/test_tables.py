import bz2
import gzip
import io
import lzma
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tailwise import read_table
from tailwise.data import limits
from tailwise.io import delimited, grid, parquet
from tailwise.io.tables import TableOptions, open_table

nan = np.nan


def plant(n_rows=40):
    rng = np.random.default_rng(0)
    values = (rng.normal([20, 3000, 0], [2, 900, 1], (n_rows, 3))).round(2)
    times = pd.date_range("2024-01-05", periods=n_rows, freq="11h", name="time", unit="us")
    return pd.DataFrame(values, times, ["temp °C", "flow", "drift"])


CLEAN = plant()
TEXT = CLEAN.to_csv(lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.fixture
def read(path):
    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few hundred rows behave as a file far larger than the sample and one block."""
    monkeypatch.setattr(delimited, "_BLOCK", 700)
    monkeypatch.setattr(grid, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 0)


def assert_same(frame, expected=CLEAN):
    pd.testing.assert_frame_equal(frame, expected, check_freq=False, check_exact=True)


def spelled(spell, **csv):
    return CLEAN.map(spell).to_csv(**csv)


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "clean": TEXT,
    "semicolons": CLEAN.to_csv(sep=";"),
    "tabs": CLEAN.to_csv(sep="\t"),
    "bars": CLEAN.to_csv(sep="|"),
    "runs of spaces": TEXT.replace(",", "   "),
    "padded": TEXT.replace(",", ", "),
    "quoted": CLEAN.to_csv(quoting=1),
    "decimal commas": CLEAN.to_csv(sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(decimal=","),
    "spaces and decimal commas": CLEAN.to_csv(sep=";", decimal=",").replace(";", "  "),
    "thousands commas": spelled("{:,.2f}".format),
    "thousands points": spelled(european, sep=";"),
    "accountant's minus": spelled(lambda value: f"({-value})" if value < 0 else value),
    "typographic minus": spelled(lambda value: str(value).replace("-", "−")),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + TEXT).encode("utf-16-be"),
    "cp1252": TEXT.encode("cp1252"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "title": "Plant 7, north hall\nExported: 2024-02-01\n\n" + TEXT,
    "padded title": "Plant 7,,,\nRows,40,,\n,,,\n" + TEXT,
    "group names": ",Process,Process,Other\n" + TEXT,
    "units": f"{HEADER}\nUTC,°C,m3/h,mm\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,-\n{BODY}",
    "empty rows": TEXT.replace("\n", "\n\n", 9) + ",,,\n  \n\n",
    "comments": "# by the logger\n" + TEXT.replace("\n2024-01-11", "\n# restart\n2024-01-11"),
    "header as a comment": "# " + TEXT,
    "repeated header": TEXT.replace("\n2024-01-11", f"\n{HEADER}\n2024-01-11"),
    "totals": TEXT + "\nTotal,800,120000,3\n",
    "trailing delimiter": TEXT.replace("\n", ",\n"),
    "trailing delimiter in rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "text over two lines": CLEAN.assign(remark='a\n"b", c').to_csv(),
    "row numbers": CLEAN.reset_index().to_csv(),
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "Parquet": CLEAN.to_parquet(),
}
DATES = [
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%y %H:%M:%S",
    "%Y/%m/%d %H:%M",
    "%d %b %Y %H:%M",
    "%d-%b-%y %H:%M",
    "%B %d, %Y %H:%M",
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y%m%d%H%M",
]
FORMS |= {spelling: CLEAN.to_csv(date_format=spelling) for spelling in DATES}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(read, form, request):
    assert_same(read(FORMS[form]))
    request.getfixturevalue("small_blocks")
    assert_same(read(FORMS[form]))


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_columns_without_a_header_are_numbered(read, delimiter):
    frame = read(CLEAN.to_csv(sep=delimiter, header=False, index=False))
    assert list(frame) == ["1", "2", "3"]
    assert frame.index.equals(pd.RangeIndex(40)) and frame.index.name == "row"
    np.testing.assert_array_equal(frame, CLEAN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nNA,1\nn/a,2\n,3\n#N/A,4\n5,NaN\n", {"a": [nan] * 4 + [5], "b": [1, 2, 3, 4, nan]}),
        ("a,b\nNA,NA\n1,2\n", {"a": [nan, 1], "b": [nan, 2]}),
        ("NaN,2,3\n4,5,6\n", {"1": [nan, 4], "2": [2, 5], "3": [3, 6]}),
        ('a\n1\n""\n3\n', {"a": [1, nan, 3]}),
        ("Title\nflow\nm3/h\n1\n2\n3\n4\n", {"flow": [1, 2, 3, 4]}),
        ("a\n7\n", {"a": [7]}),
        ("flow rate\n1,5\n2\n1,25\n", {"flow rate": [1.5, 2, 1.25]}),
        ("1,5;2\n3;4,5\n", {"1": [1.5, 3], "2": [2, 4.5]}),
        ("1,5 2,5\n3,5 4,5\n", {"1": [1.5, 3.5], "2": [2.5, 4.5]}),
        ("a;b\n1.234;0,5\n987;1\n", {"a": [1234, 987], "b": [0.5, 1]}),
        ("a;b\n1.234;5.678\n2.345;6.789\n", {"a": [1.234, 2.345], "b": [5.678, 6.789]}),
        ("a b\n1.5D+02 1\n2.5D-01 2\n", {"a": [150, 0.25], "b": [1, 2]}),
        (",0,1\n0,0.5,1.5\n1,2.5,3.5\n", {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        ("# a b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ('"a" "b c"\n"u" 1 2\n"v" 3 4\n', {"a": [1, 3], "b c": [2, 4]}),
        ("a,a\n1,2\n3,4\n", {"a": [1, 3], "a (2)": [2, 4]}),
        ("date,4071,302\n2024-01-01,1,2\n2024-01-02,3,4\n", {"4071": [1, 3], "302": [2, 4]}),
        ("when a\n2024-01-01 10:00 1\n2024-01-01 11:00 2\n", {"a": [1, 2]}),
        ("<script>,=1+1\n1,2\n3,4\n", {"<script>": [1, 3], "=1+1": [2, 4]}),
    ],
)
def test_small_tables(read, text, expected):
    frame = read(text)
    assert list(frame) == list(expected)
    np.testing.assert_array_equal(frame.T, list(expected.values()))


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("rownames", [3, 1, 2] * 4, False),
        ("Unnamed: 0", range(12), False),
        ("sensor_id", [7] * 12, False),
        ("index", range(5, 29, 2), False),
        ("step", range(1, 13), False),
        ("weight", range(50, 62), True),
        ("count", [1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233], True),
        ("index", np.arange(12) / 8, True),
        ("NO", [3, 1, 2] * 4, True),
        ("acid", range(50, 62), True),
        ("time", [30, 10, 20] * 4, True),
        ("T", range(280, 292), True),
    ],
)
def test_ids_are_set_aside_and_measurements_are_not(read, name, values, kept):
    text = pd.DataFrame({name: values, "x": 0.5, "site": "north"}).to_csv(index=False)
    frame = read(text)
    assert list(frame) == [name] * kept + ["x"]
    assert (repr(name) in " ".join(frame.attrs["notes"])) != kept
    assert "Set aside as text: 'site'." in frame.attrs["notes"]
    np.testing.assert_array_equal(read(text, columns=[name])[name], values)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        (
            "Date;Time;x\n31/01/2024;10:30:00;1\n01/02/2024;11:00:00;2\n",
            ["2024-01-31 10:30", "2024-02-01 11:00"],
        ),
        (
            "t,x\n2024-03-31T01:00+01:00,1\n2024-03-31T03:00+02:00,2\n",
            ["2024-03-31 00:00", "2024-03-31 01:00"],
        ),
        (
            "timestamp,x\n1700000000,1\n1700000060,2\n",
            ["2023-11-14 22:13:20", "2023-11-14 22:14:20"],
        ),
        ("date,x\n45292,1\n45293.5,2\n", ["2024-01-01 00:00", "2024-01-02 12:00"]),
        ("date,x\n189912,1\n190001,2\n", ["1899-12-01", "1900-01-01"]),
        ("q,x\n1999Q4,1\n2000-Q1,2\n", ["1999-10-01", "2000-01-01"]),
        ("month,x\n1999-12,1\n2000-01,2\n", ["1999-12-01", "2000-01-01"]),
        ("year,month,day,x\n1999,12,31,1\n2000,1,1,2\n", ["1999-12-31", "2000-01-01"]),
        ("SEAS YR x\nNDJ 1950 1\nDJF 1951 2\n", ["1950-12-01", "1951-01-01"]),
        ("day,x\n2024-01-02,1\n2024-01-01,2\n", ["2024-01-02", "2024-01-01"]),
    ],
)
def test_times(read, text, times):
    frame = read(text)
    assert frame.to_dict("list") == {"x": [1, 2]}
    assert list(frame.index) == list(map(pd.Timestamp, times))


def test_a_numeric_time_stays_numeric(read):
    assert read("year,x\n1871,5\n1872,3\n").index.tolist() == [1871, 1872]
    assert read("depth,x\n0.5,5\n0.2,3\n", time="depth").index.tolist() == [0.5, 0.2]


def test_years_by_months_become_one_series(read):
    rows = [f"{2000 + i} " + " ".join(str(12 * i + j + 0.5) for j in range(12)) for i in range(4)]
    frame = read("2000 2003\n" + "\n".join(rows), skip_rows=1)
    np.testing.assert_array_equal(frame["value"], np.arange(48) + 0.5)
    assert frame.index.equals(pd.date_range("2000", periods=48, freq="MS", unit=frame.index.unit))


@pytest.mark.parametrize(
    ("text", "message", "remedy", "last"),
    [
        ("d,x\n01/02/2024,1\n01/03/2024,2\n", "'01/02/2024'.*--dayfirst", {"dayfirst": True}, 2),
        ("a;b\n1,234;1\n2,345;2\n", "Line 2: '1,234'.*--decimal", {"decimal": ","}, 2.345),
        ("a;b\n987;1\n1.234;2\n", "'1.234'.*--decimal", {"decimal": ","}, 1234),
        (
            "a,b\n1,1\n2,2\nBad,3\n",
            "Line 4: 'Bad' in column 'a'.*--missing",
            {"missing": "bad"},
            nan,
        ),
        ("a,b\nBad,1\n2,2\n3,7\n", "Line 2: 'Bad' in column 'a'.*--ignore", {"ignore": "a"}, 7),
        ("a:b\n1.5:2\n3.5:4\n", "no numeric column.*--delimiter", {"delimiter": ":"}, 3.5),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, text, message, remedy, last):
    with pytest.raises(ValueError, match=message):
        read(text)
    np.testing.assert_equal(read(text, **remedy).iloc[-1, 0], last)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("1,2\n3,4,5\n6,7,8\n", {}, "Line 1 has 2 cells.*--skip-rows"),
        ("d,x\n24-01-30,1\n24-01-31,2\n", {}, "year first"),
        ("when Flow rate\n2024-01-01 10:00 1\n2024-01-01 11:00 2\n", {}, "'Flow' stands over"),
        ("t,400.5,401.5\n" + "0.5,1,2\n" * 3, {}, "Line 1: 't'.*--header"),
        ("a,b\nx,y\nz,w\nu,v\nq,r\n", {}, "no numeric column"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "Line 3 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "Line 3 has 3 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", {}, "Line 4 has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "Line 3 has a quote"),
        ("d,x\n2024-01-30,1\n2024-02-30,2\n", {}, "Line 3: '2024-02-30'"),
        ("d,x\n13/01/2024,1\n01/14/2024,2\n", {}, "Line 3: '01/14/2024'"),
        (TEXT, {"columns": ["flwo"]}, "no column 'flwo'.*--columns.*'flow'"),
        (TEXT, {"ignore": ["flows"]}, "no column 'flows'.*--ignore"),
        (TEXT, {"sheet": "a"}, "--sheet"),
        (FORMS["gzip"][:-40], {}, "Cannot read"),
        (FORMS["Parquet"][:-40], {}, "Cannot read"),
        (b"PK\x03\x04 and no more", {}, "workbook"),
        (bytes(range(128, 256)), {}, "not text"),
    ],
)
def test_bad_input_is_refused_in_one_line(read, path, content, options, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read(content, **options)
    assert str(path) in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_missing_path_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(ValueError, match="Cannot read"):
            read_table(path)


def test_a_last_value_that_may_be_cut_is_noted(read):
    assert "Line 4 may be cut short" in read("a,b\n1,2.25\n2,3.75\n3,4.").attrs["notes"][-1]


@pytest.mark.usefixtures("small_blocks")
class TestLargeFiles:
    @pytest.mark.parametrize("line", ["1.5,oops", "1.5", "1.5,2,3", '1.5,"2,5"'])
    def test_a_fault_far_down_is_named_by_its_line(self, read, line):
        with pytest.raises(ValueError, match="Line 403"):
            read("a,b\n" + "1.5,2.5\n" * 200 + "\n" + "1.5,2.5\n" * 200 + line + "\n1,2" * 200)

    def test_a_late_date_settles_the_order_of_day_and_month(self, read):
        table = plant(300).set_axis(pd.date_range("2024-02-01", periods=300, freq="h", unit="us"))
        assert read(table.to_csv(date_format="%d/%m/%Y %H:%M")).index.equals(table.index)

    def test_columns_that_start_late_are_judged_by_their_values(self, read):
        frame = read("a,late,remark\n" + "1.5,,\n" * 500 + "2.5,7,serviced\n")
        assert list(frame) == ["a", "late"] and frame["late"].sum() == 7

    @pytest.mark.parametrize("write", ["to_csv", "to_parquet"])
    def test_chunks_make_up_the_whole_and_can_be_read_again(self, path, write):
        table = plant(700).reset_index(drop=True).rename_axis("row")
        getattr(table, write)(path, index=False)
        file = open_table(path)
        for _ in range(2):
            chunks = list(file.chunks())
            assert len(chunks) > 2
            assert_same(pd.concat(chunks), table)
        assert file.estimated_bytes == pytest.approx(table.values.nbytes, rel=0.1)

    def test_more_rows_than_estimated(self, read):
        frame = read("a,b\n" + "1.00000000000000,2.00000000000000\n" * 300 + "3,4\n" * 3000)
        assert frame.sum().tolist() == [300 + 9000, 600 + 12000]

    def test_a_table_too_large_for_memory_is_refused(self, read, monkeypatch):
        monkeypatch.setattr(limits, "_ALWAYS_FITS", 0)
        monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: SimpleNamespace(available=9))
        with pytest.raises(ValueError, match="GB of memory"):
            read(TEXT)


def test_options(read):
    text = "kind,a,b,y\nok,1,-99.989998,0\nbad,3,4,1\n"
    assert read(text, labels="kind", ignore="y").iloc[1].to_dict() == {
        "a": 3,
        "b": 4,
        "kind": "bad",
    }
    assert read(text, labels="y", columns=["B", "a"]).columns.tolist() == ["b", "a", "y"]
    np.testing.assert_array_equal(read(text, fill_values=[-99.99])["b"], [nan, 4])
    assert "no column 'label'" in read(text, ignore="label").attrs["notes"][0]
    assert read("5,7\n1,2\n", header=True).to_dict("list") == {"5": [1], "7": [2]}
    assert read("9,9\na,b\n1,2\n", skip_rows=1).to_dict("list") == {"a": [1], "b": [2]}
    assert read("a,1,2\nb,3,4\n", transpose=True).to_dict("list") == {"a": [1, 2], "b": [3, 4]}


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(FORMS["gzip"])))
    file = open_table("-", TableOptions())
    assert file.name == "standard input"
    assert_same(file.read())
    assert_same(pd.concat(file.chunks()))


def test_parquet_types(read):
    months = pd.period_range("2024-01", periods=3, freq="M", name="month")
    columns = {"x": np.float32([1.5, nan, 2]), "n": pd.array([1, None, 3]), "tags": [[1], [2], []]}
    frame = read(pd.DataFrame(columns, months).to_parquet())
    np.testing.assert_array_equal(frame, [[1.5, 1], [nan, nan], [2, 3]])
    assert list(frame.index) == list(months.start_time)


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(
            book, sheet_name="About", index=False
        )
        CLEAN.to_excel(book, sheet_name="March", startrow=2, startcol=1)
        pd.DataFrame({"x": [1.234, 987, "oops", 2]}).to_excel(book, sheet_name="April", startrow=2)
    assert_same(read_table(path))
    assert "'March'" in read_table(path).attrs["notes"][-1]
    with pytest.raises(ValueError, match="Row 6: 'oops'"):
        read_table(path, sheet="April")
    np.testing.assert_array_equal(
        read_table(path, sheet=3, missing="oops")["x"], [1.234, 987, nan, 2]
    )
    with pytest.raises(ValueError, match=r"no sheet 'May'.*April"):
        read_table(path, sheet="May")


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.lists(st.floats(allow_infinity=False) | st.just(nan), min_size=3, max_size=3),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", ".")]),
    st.booleans(),
)
def test_any_floats_come_back_exactly(read, rows, dialect, header):
    table = pd.DataFrame([[0.5, 1.5, 2.5], *rows], columns=["a", "b", "c"])
    text = table.to_csv(sep=dialect[0], decimal=dialect[1], header=header, index=False, na_rep="NA")
    np.testing.assert_array_equal(read(text), table)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("textbook/Davis.csv", (200, 4)),
        ("textbook/Nile.csv", (100, 1)),
        ("textbook/boiler.txt", (25, 8)),
        ("textbook/hbk.csv", (75, 4)),
        ("textbook/household.csv", (40, 4)),
        ("textbook/rain.csv", (17531, 1)),
        ("climate/oni.ascii.txt", (842, 2)),
        ("climate/nino34.long.anom.data.txt", (1800, 1)),
    ],
)
def test_published_tables(data_dir, name, shape):
    assert read_table(data_dir / name).shape == shape


@pytest.mark.real_data
def test_plant_records_agree_with_other_readers(data_dir):
    for path in (data_dir / "skab").glob("*.csv"):
        expected = pd.read_csv(path, sep=";", index_col=0, parse_dates=True)
        np.testing.assert_allclose(frame := read_table(path), expected, rtol=1e-12)
        assert frame.index.equals(expected.index)
    for path in (data_dir / "tep").glob("d0[01]*.dat"):
        np.testing.assert_array_equal(read_table(path), np.loadtxt(path))
    assert read_table(data_dir / "tep/d00.dat", transpose=True).shape == (500, 52)


@pytest.mark.parametrize("spelling", ["{} bar", "{}%", "${}", "{} °C", "{}kg", "{} m3/h"])
def test_numbers_with_one_unit_are_read(read, spelling):
    assert_same(read(CLEAN.assign(drift=CLEAN.drift.map(spelling.format)).to_csv()))


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["Bad"] * 30 + [1.5, 2.5], "'Bad'"),
        (["I/O Timeout"] * 900 + list(np.arange(100) / 8), "'I/O Timeout'"),
        (["<0.5"] * 30 + [0.7, 0.9], "'<0.5'"),
        (["1.5 kg", "2.5 kg", "900 g"] * 9, "'900 g'"),
    ],
)
@pytest.mark.parametrize("categories", [False, True])
def test_measurements_are_never_dropped_as_text(read, small_blocks, cells, named, categories):
    text = pd.DataFrame({"x": 0.5, "y": cells}).to_csv(index=False)
    with pytest.raises(ValueError, match=f"Line .*{named}.*--missing"):
        read(text, categories=categories)
    assert list(read(text, ignore="y")) == ["x"]


@pytest.mark.parametrize("spelling", ["P{}", "{}th", "{}A", "{} Main Street", "{} May", "v1.{}"])
def test_codes_with_digits_stay_text(read, spelling):
    text = pd.DataFrame({"x": 0.5, "y": map(spelling.format, range(4, 30))}).to_csv(index=False)
    assert list(read(text)) == ["x"]


@pytest.mark.parametrize("line", ["{} {}\n", "  {}\t{:>9}  \r\n", " {} {} \n", "{:<12}{:<9}\n"])
def test_any_padding_of_spaced_text(read, small_blocks, line):
    table = plant(400).reset_index(drop=True).rename_axis("row")[["flow", "drift"]]
    table.iloc[::7, 1] = nan
    rows = [list(table), *table.astype(object).fillna("NA").to_numpy()]
    assert_same(read("".join(line.format(*row) for row in rows)), table)


def test_other_encodings_are_named(read):
    assert list(read("a,b (°)\n1,2\n".encode("gbk"), encoding="gbk")) == ["a", "b (°)"]
    assert "--encoding" in read("a,b (°)\n1,2\n".encode("gbk")).attrs["notes"][-1]
    assert_same(read(TEXT.encode("utf-16-le"), encoding="utf-16-le"))
    with pytest.raises(ValueError, match="--encoding"):
        read(TEXT.encode("utf-16-le"))


@pytest.mark.parametrize("index", [np.arange(40) / 10, pd.to_timedelta(np.arange(40) * 100, "ms")])
@pytest.mark.parametrize("name", ["seconds", None])
def test_parquet_is_read_by_its_own_index(read, index, name):
    frame = read(CLEAN.set_axis(pd.Index(index, name=name)).to_parquet())
    assert list(frame) == list(CLEAN)
    np.testing.assert_allclose(frame.index, np.arange(40) / 10)
    assert read(CLEAN.set_axis(CLEAN.flow.to_numpy()).to_parquet()).index.name == "row"


def test_a_parquet_index_that_is_only_described(read):
    years = pd.RangeIndex(1950, 2030, 2, name="year")
    assert list(read(CLEAN.set_axis(years).to_parquet()).index) == list(years)


def test_a_partitioned_folder_is_one_table(tmp_path):
    CLEAN.assign(day=CLEAN.index.day).to_parquet(tmp_path / "parts", partition_cols=["day"])
    assert_same(read_table(tmp_path / "parts"))
