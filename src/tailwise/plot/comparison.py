"""Figures of a comparison."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tailwise.data.calendar import format_times
from tailwise.plot import style

_MOST_TICKS = 12
_MOST_DOTS = 100  # windows; more would run together


def drift(result: Any, ax: Any = None, alpha: float = 0.05, most: int = 20) -> Axes:
    """Draw a heat map of each column's effect in each window, with a dot where it is significant.

    Parameters
    ----------
    result : WindowComparison
        From ``compare(..., every=...)``.
    ax : Axes or Figure, optional
    alpha : float, default 0.05
        The adjusted p-value below which a cell gets a dot.
    most : int, default 20
        How many columns to draw at most. Those that changed most come first.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> rows = np.random.default_rng(0).normal(size=(400, 3))
    >>> drift(tw.compare(rows, every=100), Figure()).get_xlabel()
    'Start of the window'
    """
    effects, changed = result.effects.to_numpy().T, alpha > result.p_values.to_numpy().T
    order = np.lexsort((-np.nanmax(effects, axis=1), ~changed.any(axis=1)))[:most]
    effects, changed = effects[order], changed[order]
    ax = style.make_axes(ax, (8, 1.5 + 0.25 * len(order)))
    # The scale reaches 1 at least, so that chance looks pale, and one huge effect hides no other.
    top = float(np.clip(np.nanmax(effects), 1, 3))
    image = ax.imshow(effects, "Oranges", aspect="auto", interpolation="nearest", vmin=0, vmax=top)
    beyond = "max" if np.nanmax(effects) > top else "neither"
    ax.figure.colorbar(image, ax=ax, label="Effect", extend=beyond, aspect=max(len(order), 10))
    size = 18 * min(1, _MOST_DOTS / effects.shape[1])
    ax.scatter(*np.nonzero(changed)[::-1], size, style.INK, edgecolors="white", linewidths=0.4)
    names = result.effects.columns[order]
    ax.set_yticks(range(len(names)), [style.literal(str(name)[:40]) for name in names])
    windows: pd.Index = result.effects.index
    ticks = np.arange(0, len(windows), -(-len(windows) // _MOST_TICKS))
    labels = map(style.literal, format_times(windows[ticks], windows))
    ax.set_xticks(ticks, list(labels), rotation=30, ha="right", rotation_mode="anchor")
    ax.set_xlabel("Start of the window")
    return ax
