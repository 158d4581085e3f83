"""Fields for the tests of patterns and their figures."""

import numpy as np
import pandas as pd
import xarray as xr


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
