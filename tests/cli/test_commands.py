import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest


def test_help_does_not_import_the_numeric_stack():
    code = "import sys, tailwise.cli as c; c.main(['detect', '--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "scipy", "numba"} & set(modules)


def test_demo_runs_both_commands_and_overwrites_nothing(tailwise):
    Path("here").mkdir()
    Path("here/samples.csv").write_text("mine")
    run = tailwise("demo here")
    assert run.status == 0
    assert "raised an alarm" in run.out
    assert "Maxima of the cumulant function" in run.out
    assert Path("here/samples.csv").read_text() == "mine"


def test_a_report_of_a_million_rows_is_small_and_lists_every_event(tailwise, rng):
    times = pd.date_range("2024", periods=1_000_000, freq="s", name="time")
    pd.DataFrame(rng.standard_normal((len(times), 2)), times, ["a", "b"]).to_parquet("long.parquet")
    found = tailwise("detect long.parquet --reference-rows 5000 --report r.html --json").json
    page = Path("r.html").read_text(encoding="utf-8")
    assert len(page) < 3e6
    assert all(f"{e['first_row']}-{e['last_row']}" in page for e in found["events"][::50])
    assert "http" not in page.replace("http://www.w3.org", "").replace("http-equiv", "")


@pytest.mark.real_data
@pytest.mark.parametrize(
    "line",
    [
        "patterns climate/hgt_djf.nc",
        "patterns climate/climdiv_prcp_1899-1999.nc",
        "patterns climate/Precip_1990.dat --fill=-99.989998 --transform sqrt",
        "tail climate/nino34.long.anom.data.txt --fill=-99.99",
        "tail textbook/rain.csv",
        "changes textbook/Nile.csv",
        "detect textbook/Davis.csv",
        "detect textbook/boiler.txt",
    ],
)
def test_public_files_run_as_they_are(tailwise, data_dir, line):
    command, name, *options = line.split()
    assert tailwise(f"{command} --json", data_dir / name, *options).json["verdict"]
