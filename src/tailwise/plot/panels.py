"""A model's patterns side by side: as maps where they have a place, else as bars or lines."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import FigureBase

from tailwise.data.blocks import Array
from tailwise.data.checks import check_count
from tailwise.plot.maps import Map
from tailwise.plot.style import BLUE, GREY, INK, MOST_VECTOR_POINTS, RED, literal, make_figure

_MOST_BARS = 60
_WIDTH = 9.0  # inches


def patterns(model: Any, axes: Any = None, *, n_patterns: int = 4) -> Array:
    """Draw the leading patterns on one scale, and for `MCF` also EOF 1 and the asymmetry.

    The asymmetry is the sum of the warm and cold patterns, those nearest to +EOF 1 and -EOF 1.
    It is zero if they are mirror images, and is left out if there is no such pair.
    Coastlines are from Natural Earth.

    Parameters
    ----------
    model : fitted MCF or EOF
    axes : array of Axes, or Figure, optional
        Axes are filled in order, and those left over are hidden. A figure is divided as needed.
    n_patterns : int, default 4
        Draw at most this many patterns.

    Returns
    -------
    ndarray of Axes
        One for each panel drawn.

    Examples
    --------
    >>> import tailwise as tw
    >>> from matplotlib.figure import Figure
    >>> model = tw.MCF().fit(tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(2000))
    >>> for ax in tw.plot.patterns(model, Figure()):
    ...     print(ax.get_title("left"))
    Pattern 1
    Pattern 2
    EOF 1, one standard deviation
    Asymmetry: pattern 1 + pattern 2
    """
    check_count("n_patterns", n_patterns)
    labelled = model.patterns()
    panels = _panels(model, labelled, n_patterns)
    first = next(iter(panels.values()))
    place = None if isinstance(first, pd.Series) else Map.of(first)
    axes = _arrange(axes, len(panels), place)
    reach = max(float(abs(panel).max()) for panel in panels.values())
    norm, units = Normalize(-reach, reach), labelled.attrs.get("units")
    label = f"Anomaly ({literal(units)})" if units else "Anomaly"
    for ax, (title, panel) in zip(axes, panels.items(), strict=False):
        ax.set_title(title, loc="left", fontsize="medium")
        ax.tick_params(labelsize="small")
        if place:
            place.draw(ax, panel, norm)
        else:
            _profile(ax, panel)
            ax.set(ylim=(-1.05 * reach, 1.05 * reach), ylabel=label)
    if place:
        bar = {"location": "bottom", "shrink": 0.5, "aspect": 30, "label": label}
        axes[0].figure.colorbar(axes[0].collections[-1], ax=list(axes), **bar)
    return axes


def _panels(model: Any, labelled: Any, n_patterns: int) -> dict[str, Any]:
    maps = _each(labelled)
    if hasattr(model, "explained_variance_ratio_"):
        shares = model.explained_variance_ratio_[:n_patterns]
        return {f"EOF {k + 1} ({share:.1%} of variance)": maps[k] for k, share in enumerate(shares)}
    panels = {f"Pattern {k + 1}": one for k, one in enumerate(maps[:n_patterns])}
    panels["EOF 1, one standard deviation"] = _each(model.eof1())[0]
    along = model.plane()[1]["pc1"].to_numpy()
    if along.max() > 0 > along.min():
        one, other = sorted([along.argmax(), along.argmin()])
        panels[f"Asymmetry: pattern {one + 1} + pattern {other + 1}"] = maps[one] + maps[other]
    return panels


def _each(labelled: Any) -> list[Any]:
    if isinstance(labelled, pd.DataFrame):
        return [row for _, row in labelled.iterrows()]
    return [one.squeeze(drop=True) for one in labelled]


def _arrange(axes: Any, count: int, place: Map | None) -> Array:
    if axes is None or isinstance(axes, FigureBase):
        width, height = place.extent if place else (2, 1)
        n_columns = min(count, 2 if width > height or count == 4 else 3)
        n_rows = -(-count // n_columns)
        row_inches = min((_WIDTH / n_columns - 0.6) * height / width, 3) + 0.6
        figure = make_figure(axes, (_WIDTH, n_rows * row_inches + 0.7))
        axes = [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(count)]
    axes = np.ravel(axes)
    for spare in axes[count:]:
        spare.set_visible(False)
    return axes[:count]


def _profile(ax: Axes, panel: Any) -> None:
    """A bar for each of a few columns or cells, and a line through many."""
    if not isinstance(panel, pd.Series):
        panel = panel.to_series() if panel.ndim else pd.Series([float(panel)])
    places, names = np.arange(len(panel)), panel.index
    ax.axhline(0, color=GREY, linewidth=0.6)
    if len(panel) <= _MOST_BARS:
        ax.bar(places, panel, color=np.where(panel > 0, RED, BLUE))
    else:
        ax.plot(places, panel, color=INK, linewidth=0.8, rasterized=len(panel) > MOST_VECTOR_POINTS)
    ticks = ticker.MaxNLocator(24, integer=True, min_n_ticks=1).tick_values(0, len(panel) - 1)
    shown = np.intersect1d(places, ticks).astype(int)
    texts = [literal(name) for name in names[shown]]
    ax.set_xticks(shown, texts, rotation=90 * (len(texts) * max(map(len, texts)) > 36))
    ax.set_xlabel(", ".join(literal(name) for name in names.names if name is not None))
    ax.spines[["top", "right"]].set_visible(False)
