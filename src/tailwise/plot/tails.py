"""Figures of a fitted tail."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from scipy import special

from tailwise.plot.maps import Map
from tailwise.plot.style import BLUE, GREY, INK, MOST_VECTOR_POINTS, literal, make_axes
from tailwise.tails.climate import YEAR, Climate
from tailwise.tails.many import Tails
from tailwise.tails.tail import Tail

_BAND: dict[str, Any] = {"color": BLUE, "alpha": 0.15, "linewidth": 0}
_MOST_NAMES = 30


def return_levels(tail: Tail, ax: Any = None) -> Axes:
    """Draw the fitted return levels with their 95% intervals, and the events that were fitted.

    With a trend or covariates, all are in the default climate, beside the first year's levels.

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
    events, label = tail.adjusted_events(), f"Fit, shape {tail.shape:.2f}".replace("-", "−")
    if tail.failed:
        ax.set_title("The fit failed: the events alone", loc="left", fontsize="medium")
    else:
        first, last = tail.years if tail.years and YEAR in tail.slopes else (None, None)
        ax.plot(periods, levels, color=BLUE, label=label if last is None else f"{label}, in {last}")
        ax.fill_between(knots, low, high, label="95% interval", **_BAND)
        if first is not None:
            then = tail.return_level(periods, at={YEAR: first})
            ax.plot(periods, then, color=GREY, linestyle="--", label=f"In {first}")
    label = "Events, adjusted" if tail.slopes else "Events"
    dense = len(observed) > MOST_VECTOR_POINTS
    ax.scatter(observed, events, 10, INK, label=label, zorder=3, rasterized=dense)
    # With few events the interval runs far off, and must not flatten the rest.
    sign = 1 if tail.side == "upper" else -1
    drawn = sign * np.concatenate([events, *(line.get_ydata() for line in ax.lines)])
    near, far = np.nanmin(drawn), np.nanmax(drawn)
    far = min(np.nanmax(np.r_[sign * low, sign * high, far]), 2 * far - near)
    bottom, top = sorted([sign * near, sign * far])
    margin = 0.04 * (top - bottom)
    ax.set(xscale="log", xlim=(None, periods[-1]), ylim=(bottom - margin, top + margin))
    ax.set(xlabel=f"Return period ({tail.period_unit})", ylabel="Return level")
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    ax.legend(frameon=False, loc="upper left" if sign > 0 else "upper right")
    return ax


def quantiles(tail: Tail, ax: Any = None) -> Axes:
    """Draw a QQ plot of the events against the fitted law, on the standard exponential scale.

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
    >>> tw.plot.quantiles(tail, Figure()).get_xlabel()
    'Exponential quantile'
    """
    found = np.sort(tail.residuals())
    ranks = np.arange(1, len(found) + 1)
    expected = -np.log1p(-ranks / (len(found) + 1))
    band = -np.log1p(-special.betaincinv(ranks, ranks[::-1], [[0.025], [0.975]]))
    ax = make_axes(ax, (3.8, 3.6))
    ax.plot(expected, expected, color=BLUE)
    ax.fill_between(expected, *band, label="95% of samples", **_BAND)
    ax.scatter(expected, found, 10, INK, zorder=3, rasterized=len(found) > MOST_VECTOR_POINTS)
    ax.set(xlabel="Exponential quantile", ylabel="Event, on the same scale")
    ax.legend(frameon=False, loc="upper left")
    return ax


def threshold_stability(tail: Tail, ax: Any = None) -> Axes:
    """Draw the shape over ever more extreme thresholds. It should stay within their intervals.

    Parameters
    ----------
    tail : the result of `fit_tail`, for peaks over a threshold
    ax : Axes or Figure, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> tail = tw.fit_tail(np.random.default_rng(0).exponential(size=2000))
    >>> tw.plot.threshold_stability(tail, Figure()).get_ylabel()
    'Shape, with 95% interval'
    """
    table = tail.stability()
    ax = make_axes(ax, (3.8, 3.6))
    if not tail.failed:
        ax.axhline(tail.shape, color=GREY, linewidth=0.8)
    ax.vlines(table.index, table["low"], table["high"], BLUE)
    ax.scatter(table.index, table["shape"], 14, INK, zorder=3)
    ax.set(xlabel="Threshold", ylabel="Shape, with 95% interval")
    return ax


def level_map(tails: Tails, ax: Any = None, *, period: float = 100, at: Climate = None) -> Axes:
    """Draw every series' return level: on a map where they have a place, and else side by side.

    Parameters
    ----------
    tails : the result of `fit_tails`
    ax : Axes or Figure, optional
    period : float, default 100
    at : dict, optional
        The climate, as for `return_level`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> tails = tw.fit_tails(np.random.default_rng(0).gumbel(size=(80, 3)), "gev")
    >>> tw.plot.level_map(tails, Figure()).get_ylabel()
    'Level passed once in 100 observations'
    """
    levels = tails.return_level(period, at=at)
    units = levels.attrs.get("units")
    label = f"Level passed once in {period:g} {tails.period_unit}"
    label += f" ({literal(units)})" if units else ""
    ax = make_axes(ax, (7.0, 4.0))
    if not isinstance(levels, pd.Series) and (place := Map.of(levels)):
        # A few wild cells must not take all the colours.
        place.draw(ax, levels, Normalize(*np.nanquantile(levels, [0.01, 0.99])))
        ax.collections[-1].set_cmap("viridis")
        bar = {"location": "bottom", "shrink": 0.6, "aspect": 30, "extend": "both"}
        ax.figure.colorbar(ax.collections[-1], ax=ax, label=label, **bar)
        return ax
    levels = levels if isinstance(levels, pd.Series) else levels.to_series()
    ax.scatter(range(len(levels)), levels, 10, BLUE, rasterized=len(levels) > MOST_VECTOR_POINTS)
    named = range(0, len(levels), -(-len(levels) // _MOST_NAMES))
    ax.set_xticks(named, [literal(levels.index[place]) for place in named], rotation=90)
    ax.set_ylabel(label)
    return ax
