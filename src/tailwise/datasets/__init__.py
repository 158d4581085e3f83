"""Example data, from packages that are installed. Nothing is downloaded."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

__all__ = ["sea_surface", "simulated_sea_surface", "tumours"]


def tumours() -> tuple[pd.DataFrame, pd.DataFrame]:
    """250 benign samples, and the other 107 mixed with 30 that are marked `malignant`.

    From the Wisconsin breast cancer data (Wolberg, Street and Mangasarian), in scikit-learn.

    Returns
    -------
    reference : DataFrame
        The 250 benign samples.
    samples : DataFrame
        The others, with the column `malignant`.

    Examples
    --------
    >>> import tailwise as tw
    >>> [table.shape for table in tw.datasets.tumours()]
    [(250, 30), (137, 31)]
    """
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    table["malignant"] = 1 - table.pop("target")
    benign, malignant = (table[table["malignant"] == kind] for kind in (0, 1))
    samples = pd.concat([benign[250:], malignant[:30]]).sample(frac=1, random_state=0)
    reference = benign[:250].drop(columns="malignant")
    return reference.reset_index(drop=True), samples.reset_index(drop=True)


def sea_surface() -> Any:
    """Fifty winters of Pacific temperature anomalies from `eofs`, or without it a simulation.

    ``attrs["source"]`` says which.

    Returns
    -------
    DataArray
        Time by latitude by longitude, in kelvin.

    Examples
    --------
    >>> import tailwise as tw
    >>> tw.datasets.sea_surface().dims
    ('time', 'latitude', 'longitude')
    """
    import xarray as xr

    spec = importlib.util.find_spec("eofs")
    if spec is None or spec.origin is None:
        return simulated_sea_surface()
    path = Path(spec.origin).parent / "examples" / "example_data" / "sst_ndjfm_anom.nc"
    field = xr.load_dataset(path)["sst"].drop_encoding().drop_attrs()
    return field.assign_attrs(units="K", source="Pacific winter anomalies, from the eofs package")


def simulated_sea_surface(random_state: int | None = 0) -> Any:
    """Eighty years of months, in which warm events peak in the east and cold ones mid-ocean.

    Parameters
    ----------
    random_state : int or None, default 0

    Returns
    -------
    DataArray
        Time by latitude by longitude, in kelvin.

    Examples
    --------
    >>> import tailwise as tw
    >>> tw.MCF().fit(tw.datasets.simulated_sea_surface()).test().verdict
    'beyond PCA'
    """
    import xarray as xr
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(random_state)
    latitudes, longitudes = np.arange(-20.0, 21, 5), np.arange(150.0, 281, 5)
    state = gaussian_filter(rng.standard_normal(960), 2)[:, None, None]
    state /= state.std()
    peaks = np.where(state > 0, 250, 205)
    events = state * np.exp(-((latitudes[:, None] / 8) ** 2) - ((longitudes - peaks) / 45) ** 2)
    values = 1.5 * events + 2 * gaussian_filter(rng.standard_normal(events.shape), 1)
    times = pd.date_range("1940", periods=len(values), freq="MS")
    coords = {"time": times, "latitude": latitudes, "longitude": longitudes}
    return xr.DataArray(
        values, coords, name="sst", attrs={"units": "K", "source": "a simulated field"}
    )
