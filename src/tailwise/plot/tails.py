"""Figures of a fitted tail."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from tailwise.plot.style import (
    BLUE,
    INK,
    MOST_VECTOR_POINTS,
    make_axes,
)
from tailwise.tails.fit import Tail


def return_levels(tail: Tail, ax: Any = None) -> Axes:
    """Draw the fitted return levels with their 95% intervals, and the events that were fitted.

    Parameters
    ----------
    tail : the result of `fit_tail`
    ax : Axes or Figure, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> tail = tw.fit_tail(np.random.default_rng(0).exponential(size=2000))
    >>> tw.plot.return_levels(tail, Figure()).get_xlabel()
    'Return period (observations)'
    """
    observed = tail.observed_periods()
    periods = tail.shortest_period + np.geomspace(
        observed.min() - tail.shortest_period, 10 * tail.duration, 200
    )
    knots = periods[np.linspace(0, 199, 24).astype(int)]
    levels, (low, high) = tail.return_level(periods), tail.return_level_interval(knots)
    ax = make_axes(ax, (5.6, 3.6))
    ax.plot(periods, levels, color=BLUE, label=f"Fit, shape {tail.shape:.2f}".replace("-", "−"))
    ax.fill_between(knots, low, high, color=BLUE, alpha=0.15, linewidth=0, label="95% interval")
    dense = len(observed) > MOST_VECTOR_POINTS
    ax.scatter(observed, tail.events, 10, INK, label="Events", zorder=3, rasterized=dense)
    # With few events the interval runs far off, and must not flatten the rest.
    sign = 1 if tail.side == "upper" else -1
    reach, events = sign * np.array([low, high]), sign * tail.events
    near, far = min(reach.min(), events.min()), max(sign * levels[-1], events.max())
    far = min(max(reach.max(), far), 2 * far - near)
    bottom, top = sorted([sign * near, sign * far])
    margin = 0.04 * (top - bottom)
    ax.set(xscale="log", xlim=(None, periods[-1]), ylim=(bottom - margin, top + margin))
    ax.set(xlabel=f"Return period ({tail.period_unit})", ylabel="Return level")
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    ax.legend(frameon=False, loc="upper left" if sign > 0 else "lower left")
    return ax
