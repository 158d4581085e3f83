"""What all figures share: colours, axes, literal text and a time axis."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from tailwise.data.blocks import Array
from tailwise.data.calendar import decimal_years, is_dated

# Okabe and Ito's colours, which stay apart under colour blindness.
RED, BLUE = "#d55e00", "#0072b2"
COLOURS = (RED, BLUE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, GREY, PALE = "#222222", "#8c8c8c", "#dddddd"
DIVERGING = "RdBu_r"
MOST_VECTOR_POINTS = 1000  # more marks than this are rasterised, to keep SVG and PDF small


def colour(position: int) -> str:
    """The colour of the series at this position."""
    return COLOURS[position % len(COLOURS)]


def literal(name: Any) -> str:
    """A user's name, as text that Matplotlib will not read as mathematics."""
    return str(name).replace("$", r"\$")


def make_figure(figure: FigureBase | None, size: tuple[float, float]) -> FigureBase:
    """The caller's figure, or else a new one of `size` inches that pyplot can show."""
    if figure is not None:
        return figure
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="compressed")


def make_axes(ax: Axes | FigureBase | None, size: tuple[float, float] = (6.4, 3.6)) -> Axes:
    """The caller's axes as they are, or new ones in the caller's figure or in a new figure."""
    if isinstance(ax, Axes):
        return ax
    ax = make_figure(ax, size).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def time_axis(ax: Axes, labels: pd.Index) -> Array:
    """Prepare the horizontal axis for rows with these labels, and return where each row lies."""
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp()
    if isinstance(labels, pd.DatetimeIndex):
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        return labels.tz_localize(None).to_numpy()
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    if is_dated(labels):  # a model's calendar, which Matplotlib lacks
        ax.set_xlabel("Year")
        return decimal_years(labels)
    numeric = pd.api.types.is_numeric_dtype(labels)
    ax.set_xlabel(literal(labels.name) if numeric and labels.name else "Row")
    return labels.to_numpy() if numeric else np.arange(len(labels))
