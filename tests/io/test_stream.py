import io
import os

import numpy as np
import pytest

from tailwise.io.stream import Malformed, read_rows
from tailwise.io.tables import TableOptions


def read(text, names=("a", "b"), **options):
    stream = io.BytesIO(text.encode() if isinstance(text, str) else text)
    rows = list(read_rows(stream, names, TableOptions(**options)))
    assert not stream.closed
    return rows


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,-4.5\n",
        "a,b\n1.5,2\n3,-4.5",
        "b,site,A\n2,x,1.5\n-4.5,y,3\n",
        "a,b\n1.5,2\na,b\n3,-4.5\n",
        "a,b\n1.5,2\nb;a\n-4.5;3\n",
        "1,5;2\r\n\r\n3;-4,5\r\n",
        " a  b\n1.5 2\n  3   -4.5\n",
        '# log\n"a", "b"\n"1.5", "2"\n,\n"3", "-4.5"\n',
        "a,b\n1.5,2,\n3,-4.5\n",
        "north,1.5,2\nsouth,3,-4.5\n",
        "a\tb\n1.5\t2\n3\t-4.5\n".encode("utf-16"),
        "a,b\n1.5,2\n3,-4.5\n".encode("utf-8-sig"),
    ],
)
def test_every_form_gives_the_same_values(text):
    assert [row.values.tolist() for row in read(text)] == [[1.5, 2], [3, -4.5]]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("when,a,b\n2024-01-01 10:00,1,2\n", "2024-01-01 10:00"),
        ("2024-01-01 10:00 1 2\n", "2024-01-01 10:00"),
        ("a,b,year\n1,2,1871\n", "1871"),
        ("a,b,c\n1,2,3\n", None),
    ],
)
def test_the_time_is_passed_on_as_written(text, time):
    (row,) = read(text)
    assert row.time == time and row.values.tolist() == [1, 2]


def test_missing_words_and_fill_values():
    rows = read("NA,1\n,2\n-999,3\noff,4\n", fill_values=[-999], missing=["off"])
    np.testing.assert_array_equal([row.values for row in rows], [[np.nan, n] for n in range(1, 5)])


@pytest.mark.parametrize("line", [b"1", b"1;2;3", b"bar;psi", b"inf;2", b"\x81\xff;\x00", b"1,5;2"])
def test_the_stream_goes_on_after_a_malformed_line(line):
    first, bad, last = read(b"a;b\n1.25;2\n" + line + b"\n3.125;4\n")
    assert isinstance(bad, Malformed) and bad.line_number == 3
    assert (first.line_number, last.line_number, last.values.tolist()) == (2, 4, [3.125, 4])


def test_columns_are_never_guessed():
    header, row = read("a,c\n1,2\n")
    assert "lacks 'b'" in header.reason and isinstance(row, Malformed)
    assert "header" in read("7,1,2\n")[0].reason
    assert read("7,1,2\n", ignore="1")[0].values.tolist() == [1, 2]
    assert read("7,1,2\n", names=["2", "3"])[0].values.tolist() == [1, 2]


def test_a_first_row_that_equals_the_column_numbers_is_data():
    assert [row.values.tolist() for row in read("1,2\n2,1\n", ["1", "2"])] == [[1, 2], [2, 1]]


def test_a_row_comes_as_soon_as_its_line_does():
    out, into = os.pipe()
    os.set_blocking(out, False)  # reading ahead then fails instead of hanging
    with os.fdopen(out, "rb") as stream, os.fdopen(into, "wb", buffering=0) as writer:
        rows = read_rows(stream, ["a", "b"])
        for n in range(3):
            writer.write(f"{n},5\n".encode())
            assert next(rows).values.tolist() == [n, 5]


@pytest.mark.parametrize("header", ["", "time,a,b\n"])
def test_a_historians_word_is_a_gap_in_its_cell_alone(header):
    rows = read(header + "2024-01-01,I/O Timeout,2\n2024-01-02,1,3\n2024-01-03,Bad,Shutdown\n")
    np.testing.assert_array_equal([row.values for row in rows], [[np.nan, 2], [1, 3], [np.nan] * 2])
    assert [row.words for row in rows] == [("I/O Timeout",), (), ("Bad", "Shutdown")]


@pytest.mark.parametrize("header", ["", "time,tag,value\n"])
def test_long_rows_are_refused_with_the_reason(header):
    rows = read(header + "2024-01-01,TI1,2\n2024-01-01,PI2,3\n", ["TI1", "PI2"])
    assert all("long format" in row.reason for row in rows)


def test_a_title_is_no_row():
    title, row = read("Plant 7\na,b\n1,2\n")
    assert isinstance(title, Malformed) and row.values.tolist() == [1, 2]


def test_a_named_encoding():
    assert read("温度,b\n1,2\n".encode("gbk"), ["温度"], encoding="gbk")[0].values == [1]
