import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tests.monitoring.plants import office


@pytest.mark.parametrize("start", ["2024-02-12", "2024-03-18"], ids=["later", "in the reference"])
def test_a_change_of_the_clocks_is_read_as_the_library_sees_it(tailwise, rng, monkeypatch, start):
    rows = office(rng, 24 * 7 * 8, start=start, tz="Europe/Berlin").rename_axis("time").round(6)
    reference, later = rows[: 24 * 28], rows[24 * 28 :]
    reference.to_csv("normal.csv")
    later.to_csv("new.csv")
    expected = tw.Monitor().fit(reference).scan(later)
    tailwise("fit normal.csv --out model.tw")
    tailwise("detect new.csv --model model.tw --out scores.csv")
    scores = pd.read_csv("scores.csv")
    np.testing.assert_allclose(scores.score, expected.score, atol=1e-6)
    assert (pd.to_datetime(scores.time, utc=True) == later.index).all()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("new.csv").read_bytes())))
    told = map(json.loads, tailwise("watch --model model.tw").out.splitlines())
    assert sum(line["type"] == "alarm" for line in told) == expected.alarm.sum()
