"""The analyses that the sweep runs. Importing a topic registers its own."""

from benchmarks.sweep.topics import changes, charts, comparison, detectors, patterns, tails

__all__ = ["changes", "charts", "comparison", "detectors", "patterns", "tails"]
