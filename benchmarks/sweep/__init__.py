"""Error rates of every analysis over scenarios drawn at random. See docs/sweep.md."""

from benchmarks.sweep import topics as topics
