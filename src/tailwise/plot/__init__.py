"""Figures. Each function draws on the axes it is given, or on new ones, and returns them.

A Matplotlib figure may stand in for the axes. Only when given neither is pyplot used.
"""

from tailwise.plot.comparison import drift
from tailwise.plot.control import control_chart, segments
from tailwise.plot.extremes import cloud, indices, path
from tailwise.plot.panels import patterns
from tailwise.plot.tails import level_map, quantiles, return_levels, threshold_stability

__all__ = [
    "cloud",
    "control_chart",
    "drift",
    "indices",
    "level_map",
    "path",
    "patterns",
    "quantiles",
    "return_levels",
    "segments",
    "threshold_stability",
]
