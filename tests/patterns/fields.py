"""Simulated data for the tests of patterns and their figures."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats


def lopsided_field(count=400, lat=None, lon=None, seed=0):
    """Monthly maps whose warm extremes peak further east than their cold ones."""
    rng = np.random.default_rng(seed)
    lat = np.arange(-20.0, 21, 5) if lat is None else lat
    lon = np.arange(150.0, 270, 10) if lon is None else lon
    y, x = np.meshgrid(np.linspace(-2, 2, len(lat)), np.linspace(-2, 2, len(lon)), indexing="ij")
    swing = rng.standard_normal((count, 1, 1))
    values = (swing + 0.3 * x * swing**2) * np.exp(-(x**2 + y**2) / 2 + y / 4)
    values += 0.15 * rng.standard_normal(values.shape)
    coords = {"time": pd.date_range("1970", periods=count, freq="MS"), "lat": lat, "lon": lon}
    return xr.DataArray(values, coords, tuple(coords), "sst", {"units": "K"})


def cosines(a, b):
    """Between matching patterns of two labelled stacks, over the cells that both have."""
    a, b = xr.align(a, b, join="inner")
    a, b = a.where(b.notnull()), b.where(a.notnull())
    space = [dim for dim in a.dims if dim != "mode"]
    return ((a * b).sum(space) / np.sqrt((a * a).sum(space) * (b * b).sum(space))).values


def planted(rng, count=5000, width=50):
    """Gaussian rows, of which 2% jump along each of three directions of ordinary variance."""
    rows = rng.standard_normal((count, width))
    rows[:, :3] *= [3, 2.5, 2]
    angles, directions = 2 * np.pi * np.arange(3) / 3, np.zeros((3, width))
    directions[:, 3], directions[:, 4] = np.cos(angles), np.sin(angles)
    rows[rng.choice(count, (count // 50, 3), replace=False)] += 12 * directions
    turn = stats.ortho_group.rvs(width, random_state=rng)
    return rows @ turn, directions @ turn
