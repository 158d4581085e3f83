"""One field on a map of latitude and longitude, with coastlines."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from tailwise.data.axes import find_coordinate
from tailwise.data.blocks import Array
from tailwise.plot.style import DIVERGING, GREY, INK, MOST_VECTOR_POINTS, PALE

_ROUND_DEGREES = (1, 1.5, 2, 3, 6, 10)


@dataclass(frozen=True)
class Map:
    """Where the cells of a field lie. Longitudes run on without a jump, past 180 if they must."""

    latitudes: Any
    longitudes: Any

    @classmethod
    def of(cls, field: Any) -> Map | None:
        """None unless each value of `field` has a place of its own, and they span an area."""
        names = [find_coordinate(field, kind) for kind in ("latitude", "longitude")]
        if None in names:
            return None
        latitudes, longitudes = (field[name].reset_coords(drop=True) for name in names)
        if {*latitudes.dims, *longitudes.dims} != set(field.dims):
            return None
        place = cls(latitudes, longitudes.copy(data=_unbroken(longitudes.values)))
        return place if min(place.extent) > 0 else None

    @property
    def extent(self) -> tuple[float, float]:
        """Width and height, in degrees at the equator."""
        width, height = (float(x.max() - x.min()) for x in (self.longitudes, self.latitudes))
        return width / self._stretch, height

    @property
    def _stretch(self) -> float:
        """Makes shapes true at the middle latitude, short of the poles."""
        middle = float(self.latitudes.min() + self.latitudes.max()) / 2
        return 1 / np.cos(np.deg2rad(min(abs(middle), 60)))

    def draw(self, ax: Axes, field: Any, norm: Normalize) -> None:
        """A regular grid as a mesh, and stations or the cells of any other grid as dots."""
        x, y = self.longitudes, self.latitudes
        paint: dict[str, Any] = {"cmap": DIVERGING, "norm": norm}
        if x.ndim == y.ndim == 1 and x.dims != y.dims:
            (xs, columns), (ys, rows) = (np.unique(v.values, return_index=True) for v in (x, y))
            values = field.transpose(*y.dims, *x.dims).values[np.ix_(rows, columns)]
            ax.pcolormesh(xs, ys, values, rasterized=True, **paint)
            ax.set_facecolor(PALE)
        else:
            xs, ys = (v.broadcast_like(field).values.ravel() for v in (x, y))
            dense = field.size > MOST_VECTOR_POINTS
            paint |= {"edgecolors": GREY, "linewidths": 0 if dense else 0.3, "rasterized": dense}
            ax.scatter(xs, ys, np.clip(2e4 / field.size, 2, 30), field.values.ravel(), **paint)
        ax.set(xlim=ax.get_xlim(), ylim=np.clip(ax.get_ylim(), -90, 90), aspect=self._stretch)
        for turn in (-360, 0, 360):
            ax.plot(*(_coastlines() + np.array([turn, 0])).T, color=INK, linewidth=0.5)
        for axis, letters in ((ax.xaxis, "EW"), (ax.yaxis, "NS")):
            axis.set_major_locator(ticker.MaxNLocator("auto", steps=_ROUND_DEGREES, min_n_ticks=3))
            axis.set_major_formatter(ticker.FuncFormatter(functools.partial(_degrees, letters)))


def _unbroken(longitudes: Array) -> Array:
    """Cut the circle at its widest gap. A grid that goes all the way round keeps its own cut."""
    around = np.unique(longitudes[np.isfinite(longitudes)] % 360)
    gaps = np.diff(around, prepend=around[-1] - 360)
    if gaps.max() < 1.5 * np.median(gaps) and np.ptp(longitudes) <= 360:
        return longitudes
    west = around[gaps.argmax()]
    return longitudes % 360 + 360 * (longitudes % 360 < west) - 360 * (west >= 180)


def _degrees(letters: str, value: float, _: Any) -> str:
    value = round((value + 180) % 360 - 180, 6)
    return f"{abs(value):g}°{letters[int(value < 0)] if value % 180 else ''}"


@functools.cache
def _coastlines() -> Array:
    with resources.files(__package__).joinpath("coastlines.txt").open() as lines:
        return np.loadtxt(lines)
