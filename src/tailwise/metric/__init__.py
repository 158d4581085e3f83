"""Distances learned from labels."""

SAVED_CLASSES = {
    "metric.lmnn": "LMNN",
    "metric.space": "MetricSpace",
}
