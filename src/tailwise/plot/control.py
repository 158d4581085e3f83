"""Control charts, and series cut into segments."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tailwise.data.blocks import Array
from tailwise.data.layout import flatten
from tailwise.data.order import time_order
from tailwise.plot import style

_BINS = 1200  # more rows than this are thinned to each bin's extremes, so no peak is lost
_NAMED_EVENTS = 5


def control_chart(scan: Any, ax: Any = None) -> Axes:
    """Draw the scores of a `Detection` against its limit, and mark the most severe events.

    Parameters
    ----------
    scan : Detection
        From `detect`, a `Monitor` or a `Cusum`.
    ax : Axes or Figure, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(600, 3))
    >>> ax = tw.plot.control_chart(tw.Monitor().fit(rows[:400]).scan(rows[400:]))
    >>> ax.get_ylabel()
    'Score'
    """
    order = slice(None) if scan.order is None else scan.order
    index, values, limit = scan.index[order], scan.score[order], scan.threshold
    ax = style.make_axes(ax, (8, 3))
    places = style.time_axis(
        ax, index if index.is_monotonic_increasing else pd.RangeIndex(len(index))
    )
    shown = _extremes(values)
    alarms = shown[values[shown] > limit]
    ax.plot(places[shown], values[shown], color=style.GREY, linewidth=0.6)
    ax.plot(
        places[alarms],
        values[alarms],
        ".",
        color=style.RED,
        markersize=3,
        label="alarm",
        clip_on=False,
    )
    ax.axhline(limit, color=style.INK, linewidth=0.8, linestyle="--", label="limit")
    if np.nanmax(values, initial=limit) > 10 * abs(limit) > 0:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(abs(limit))))
    ax.set_ylim(bottom=min(np.nanmin(values, initial=limit), 0))
    if len(scan.events):
        _mark_events(ax, places, scan.events)
    ax.set_ylabel("Score")
    ax.margins(x=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax


def bars(values: pd.Series, label: str, ax: Any = None) -> Axes:
    """Draw one bar for each column, the first on top."""
    ax = style.make_axes(ax)
    ax.barh(range(len(values)), values, color=np.where(values < 0, style.BLUE, style.RED).tolist())
    ax.set_yticks(range(len(values)), [style.literal(str(name)[:40]) for name in values.index])
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.set_xlabel(label)
    return ax


def segments(model: Any, X: Any, axes: Any = None, most: int = 4) -> Array:
    """Draw a fitted `Segmenter`'s data and pieces, for the columns that moved most.

    Parameters
    ----------
    model : fitted Segmenter
    X : array, frame or DataArray
        The data that was fitted.
    axes : array of Axes, or Figure, optional
    most : int, default 4
        How many columns to draw at most.

    Returns
    -------
    ndarray of Axes
        One for each column drawn.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> series = np.random.default_rng(0).normal(size=200) + 6 * (np.arange(200) >= 120)
    >>> len(tw.plot.segments(tw.Segmenter().fit(series), series))
    1
    """
    fitted, table = model.fitted(X), flatten(X, vector=True).in_time_order()
    if (order := time_order(fitted.index)) is not None:
        fitted = fitted.iloc[order]
    data = pd.DataFrame(np.asarray(table.values), table.index, fitted.columns)
    for cells in model.set_aside_:
        data[cells.column] = data[cells.column].mask(data[cells.column] == cells.value)
    for name in model.counters_:
        data[name] = data[name].diff()
    summary = model.summary()
    moved = pd.concat([summary["column"], summary["columns"].explode()]).value_counts()
    names = list(dict.fromkeys([*moved.index, *fitted]))[:most]
    if not isinstance(axes, Axes | list | tuple | np.ndarray):
        figure = style.make_figure(axes, (8, 1 + 1.6 * len(names)))
        axes = figure.subplots(len(names), sharex=True)
    axes, changes = np.atleast_1d(axes), model.change_points_
    for ax, name in zip(axes, names, strict=False):
        places, values = style.time_axis(ax, fitted.index), data[name].to_numpy(float)
        shown = _extremes(values)
        ax.plot(places[shown], values[shown], color=style.GREY, linewidth=0.6)
        ends = np.column_stack([np.r_[0, changes], np.r_[changes, len(places)] - 1])
        corners = ends[:, [0, 1, 1]].ravel()
        lines = np.where(np.arange(len(corners)) % 3 == 2, np.nan, fitted[name].to_numpy()[corners])
        ax.plot(places[corners], lines, color=style.BLUE, linewidth=1.8)
        ax.vlines(
            places[changes],
            0,
            1,
            transform=ax.get_xaxis_transform(),
            color=style.RED,
            linewidth=0.8,
            rasterized=len(changes) > style.MOST_VECTOR_POINTS,
        )
        ax.set_ylabel(style.literal(name) + ", rate" * (name in model.counters_))
        ax.spines[["top", "right"]].set_visible(False)
        ax.margins(x=0)
        ax.label_outer()
    return axes


def _mark_events(ax: Axes, places: Array, events: pd.DataFrame) -> None:
    """Shade the most severe events, and name their columns where there is room."""
    taken: list[int] = []
    for event in events[events["alarms"] > 2].nlargest(_NAMED_EVENTS, "severity").itertuples():
        first, last = np.clip([event.first_row, event.last_row], 0, len(places) - 1)
        ax.axvspan(places[first], places[last], color=style.RED, alpha=0.12, linewidth=0)
        middle = (first + last) // 2
        if all(abs(middle - other) > len(places) / 5 for other in taken):
            taken.append(middle)
            names = style.literal(", ".join(str(name)[:24] for name in event.overall[:2]))
            where = ax.get_xaxis_transform()
            ax.text(
                places[middle],
                1.02,
                names,
                transform=where,
                ha="center",
                color=style.RED,
                size="small",
            )


def _extremes(values: Array) -> Array:
    """The positions to draw."""
    if len(values) <= 2 * _BINS:
        return np.arange(len(values))
    size = -(-len(values) // _BINS)
    bins = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    ends = [np.nan_to_num(sign * bins, nan=-np.inf).argmax(axis=1) for sign in (1, -1)]
    return np.unique(np.minimum(size * np.arange(len(bins)) + ends, len(values) - 1))
