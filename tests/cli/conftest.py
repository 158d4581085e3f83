import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from tailwise.cli import main
from tests import simulate


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def tailwise(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        return Run(main([*line.split(), *map(str, more)]), *capsys.readouterr())

    return run


@pytest.fixture
def plant(tmp_path, rng):
    """plant.csv: 600 normal rows and 300 more, in which `flow` is high from row 700 to 759."""
    times = pd.date_range("2024-03-13", periods=900, freq="min", name="time")
    table = pd.DataFrame(simulate.ar1(rng, (900, 3), 0.3), times, ["heat", "flow", "load"]).round(4)
    table["fault"] = np.isin(np.arange(900), range(700, 760)).astype(int)
    table["flow"] += 7 * table["fault"]
    table.to_csv(tmp_path / "plant.csv")
    table.iloc[:600, :3].to_csv(tmp_path / "normal.csv")
    table.iloc[600:, :3].to_csv(tmp_path / "new.csv")
    return table


@pytest.fixture
def fleet(tmp_path, rng):
    """fleet.csv: units 7 to 9, interleaved. `heat` of unit 8 is high in its rows 250 to 279."""
    times = pd.date_range("2024-03-13 01:00", periods=300, freq="min", name="time").repeat(3)
    unit, load = np.tile([7, 8, 9], 300), rng.uniform(0, 10, 900)
    shift = rng.choice(["day", "night"], 900)
    heat = 5 * unit + 2 * load + 4 * (shift == "day") + rng.normal(size=900)
    heat[751:840:3] += 8
    columns = {"unit": unit, "load": load, "heat": heat, "flow": rng.normal(size=900)}
    table = pd.DataFrame(columns | {"shift": shift}, times).round(4)
    table.to_csv(tmp_path / "fleet.csv")
    return table
