"""When the extremes came, where they lie, how their patterns arise, and how far they can go."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tailwise.data.layout import flatten
from tailwise.plot.style import (
    GREY,
    MOST_VECTOR_POINTS,
    colour,
    literal,
    make_axes,
    time_axis,
)


def indices(index: Any, ax: Any = None) -> Axes:
    """Draw index series against time, in any calendar.

    Parameters
    ----------
    index : DataArray, frame, series or array
        What `transform` returns, or some of its columns.
    ax : Axes or Figure, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> rows = tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(500)
    >>> ax = tw.plot.indices(tw.MCF().fit_transform(rows), Figure())
    >>> ax.get_legend_handles_labels()[1]
    ['Pattern 1', 'Pattern 2']
    """
    table = flatten(index, vector=True)
    names = table.layout.columns()
    names = names + 1 if table.layout.names is None and names[0] == 0 else names
    ax = make_axes(ax, (9, 2.8))
    times = time_axis(ax, table.index)
    order = np.argsort(times, kind="stable")
    ax.axhline(0, color=GREY, linewidth=0.6)
    lines = []
    for k, (name, series) in enumerate(zip(names, np.asarray(table.values).T, strict=True)):
        label = f"Pattern {name}" if isinstance(name, int) else literal(name)
        pen = {"color": colour(k), "linewidth": 0.8, "zorder": 2 + 1 / (k + 2), "label": label}
        dense = len(series) > 5 * MOST_VECTOR_POINTS
        lines += ax.plot(times[order], series[order], rasterized=dense, **pen)
    ax.margins(x=0)
    ax.set_ylabel("Index")
    if len(lines) > 1:
        above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(handles=lines, ncols=min(len(lines), 5), frameon=False, **above)
    return ax


def cloud(model: Any, ax: Any = None) -> Axes:
    """Draw the samples in the plane of PC1 and PC2, with an arrow to each pattern.

    A short arrow belongs to a pattern that points out of this plane.

    Parameters
    ----------
    model : fitted MCF or EOF
    ax : Axes or Figure, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> model = tw.MCF().fit(tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(500))
    >>> tw.plot.cloud(model, Figure()).get_xlabel()
    'PC1'
    """
    samples, tips = model.plane()
    ax = make_axes(ax, (5.6, 4.4))
    dense, opacity = len(samples) > MOST_VECTOR_POINTS, np.clip(25 / len(samples) ** 0.5, 0.1, 0.8)
    ax.scatter(*samples.to_numpy().T, 8, GREY, alpha=opacity, linewidths=0, rasterized=dense)
    for k, (mode, tip) in enumerate(tips.iterrows()):
        arrow(ax, tip.to_numpy(), str(mode), colour(k))
    ax.set(xlabel="PC1", ylabel="PC2")
    ax.set_aspect("equal", "datalim")
    return ax


def arrow(ax: Axes, tip: Any, name: str, ink: str) -> None:
    """Draw an arrow from the origin, with its name just past the tip."""
    head = {"arrowstyle": "-|>", "color": ink, "linewidth": 1.6, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tip, (0, 0), arrowprops=head)
    angle = np.arctan2(tip[1], tip[0])
    past = ((5 + 4 * len(name)) * np.cos(angle), 9 * np.sin(angle))
    look: dict[str, Any] = {"color": ink, "weight": "bold", "ha": "center", "va": "center"}
    backing = {"color": "white", "alpha": 0.85, "pad": 0.5}
    ax.annotate(name, tip, past, textcoords="offset points", bbox=backing, **look)


def path(model: Any, ax: Any = None) -> Axes:
    """Draw how each pattern turns away from PC1 as the radius grows to its own, marked by a dot.

    Parameters
    ----------
    model : fitted MCF
    ax : Axes or Figure, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> model = tw.MCF().fit(tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(500))
    >>> len(tw.plot.path(model, Figure()).lines)
    2
    """
    if not hasattr(model, "path"):
        raise ValueError(f"{type(model).__name__} has no radius to follow. Pass a fitted MCF.")
    steps = model.path(30)
    ax = make_axes(ax, (5.6, 3.6))
    for mode, branch in steps.groupby("mode"):
        pen: dict[str, Any] = {"color": colour(mode - 1), "marker": "o", "markevery": [-1]}
        ax.plot(branch["radius"], branch["angle_to_pc1"], label=f"Pattern {mode}", **pen)
    ax.set(xlabel="Radius", ylabel="Angle to PC1", xlim=(0, None), ylim=(0, None))
    ax.yaxis.set_major_formatter("{x:g}°")
    ax.legend(frameon=False, loc="lower right", ncols=1 + len(model.radii_) // 7)
    return ax
