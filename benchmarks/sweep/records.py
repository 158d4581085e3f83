"""Simulated rows, the effects that can be planted in them, and the containers they come in."""

from dataclasses import dataclass, replace

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import xarray as xr


@dataclass(frozen=True)
class Record:
    values: np.ndarray
    hours: np.ndarray
    context: dict[str, np.ndarray]  # columns that explain the others, or name their group
    spreads: np.ndarray  # the standard deviation of each column's noise
    target: int  # the column that effects go into
    container: str

    def split(self, row):
        """The rows before this one, and the rest."""
        return self._take(slice(row)), self._take(slice(row, None))

    def shifted(self, size):
        """With `size` standard deviations added to one column: a number, or one for each row."""
        values = self.values.copy()
        values[:, self.target] += size * self.spreads[self.target]
        return replace(self, values=values)

    @property
    def data(self):
        """The rows as a user would hold them."""
        times = pd.Timestamp("2020") + pd.to_timedelta(self.hours, "h")
        columns = {f"x{i}": column for i, column in enumerate(self.values.T)} | self.context
        match self.container:
            case "NumPy":
                return self.values
            case "pandas":
                return pd.DataFrame(columns)
            case "dated pandas":
                return pd.DataFrame(columns, times)
            case "Polars":
                return pl.DataFrame(columns, nan_to_null=True)
            case "xarray":
                return xr.DataArray(self.values, {"time": times, "sensor": list(columns)})
            case "Dask":
                return da.from_array(self.values, (len(self.values) // 3 + 1, -1))

    def _take(self, rows):
        context = {name: column[rows] for name, column in self.context.items()}
        return replace(self, values=self.values[rows], hours=self.hours[rows], context=context)
