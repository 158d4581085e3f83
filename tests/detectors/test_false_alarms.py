"""A quick form of the false-alarm benchmark, and the plant data."""

import numpy as np
import pytest

import tailwise as tw
from tests.simulate import NORMAL_DATA


def mean_rate(detector, kind, repeats):
    rng, (draw, count) = np.random.default_rng(1), NORMAL_DATA[kind]
    alarms = (detector.fit(draw(rng, count)).predict(draw(rng, 1000)) for _ in range(repeats))
    return np.mean([flags == -1 for flags in alarms])


@pytest.mark.parametrize("kind", NORMAL_DATA)
def test_hotelling_holds_one_percent(kind):
    assert 0.007 < mean_rate(tw.Hotelling(), kind, 150) < 0.013


@pytest.mark.parametrize("kind", ["Lognormal, 500", "Student t₄, 500", "AR(1) 0.9, 500"])
def test_neighbors_hold_one_percent(kind):
    assert 0.007 < mean_rate(tw.NeighborDensity(), kind, 80) < 0.013


@pytest.mark.parametrize("name", ["MixtureDensity", "VonMisesFisher", "AutoDetector"])
@pytest.mark.parametrize("kind", ["Lognormal, 500", "AR(1) 0.9, 500"])
def test_the_others_hold_five_percent(name, kind):
    assert 0.035 < mean_rate(getattr(tw, name)(alpha=0.05), kind, 20) < 0.065


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["Hotelling", "AutoDetector"])
def test_tennessee_eastman(data_dir, name):
    detector = getattr(tw, name)().fit(np.loadtxt(data_dir / "tep/d00.dat").T)
    normal, *faults = (np.loadtxt(path) for path in sorted(data_dir.glob("tep/*_te.dat")))
    assert (detector.predict(normal) == -1).mean() <= 0.02
    assert np.mean([detector.predict(rows[160:]) == -1 for rows in faults]) >= 0.83
    xmeas9, xmv10 = 8, 50
    assert detector.explain(faults[2][160:]).mean().idxmax() in (xmeas9, xmv10)
