"""Redraw the three figures of Bernacchia and Naveau (2008): ``python paper_figures.py [OUT]``.

Each shows a centred density, its first principal component, and the maxima of its cumulant function
at the largest radius. The gamma family has a second maximum, which the paper leaves out.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import tailwise as tw
from tailwise.plot.extremes import arrow
from tailwise.plot.style import GREY, INK, colour

SCALE = np.diag([1.2, 0.5143])
# Each family, the powers of ten at which its contours lie, and the range of both axes.
FIGURES = {
    "Gaussian": (tw.families.Gaussian(SCALE), np.arange(-11, 0, 2), (-8, 8)),
    "Skew-normal": (
        tw.families.SkewNormal(SCALE, [4.365, -1.455]),
        np.arange(-19, 0, 2),
        (-10, 10),
    ),
    "Gamma": (tw.families.Gamma(2, [0.5, 4]), np.arange(-5, 0, 0.5), (-10, 16)),
}


def draw(ax, family, powers, limits):
    x, y = np.meshgrid(np.linspace(*limits, 200), np.linspace(*limits, 200))
    density = family.pdf(np.column_stack([x.ravel(), y.ravel()]) + family.mean).reshape(x.shape)
    ax.contour(
        x, y, np.log10(density + 1e-300), powers, colors=GREY, linewidths=0.6, linestyles="-"
    )

    length = 0.25 * np.ptp(limits)
    pc1 = max(family.maxima(0), key=sum)
    ax.axline((0, 0), pc1, color=INK, linewidth=0.8, linestyle="--", label="PC1")
    maxima = family.maxima(family.largest_radius)
    for k, direction in enumerate(maxima):
        arrow(ax, length * direction, f"MCF{k + 1}", colour(k))
    ax.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    ax.legend(frameon=False, loc="upper left")


def main(out="paper_figures.png"):
    figure = Figure(figsize=(12, 4.2), layout="constrained")
    for ax, (name, example) in zip(figure.subplots(1, 3), FIGURES.items(), strict=True):
        draw(ax, *example)
        ax.set_title(name, loc="left")
    figure.savefig(out, dpi=150)
    print(f"Wrote {out}")


if __name__ == "__main__":
    main(*sys.argv[1:])
