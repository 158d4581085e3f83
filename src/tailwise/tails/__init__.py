"""Extreme values: how far a series can go."""

SAVED_CLASSES = {
    "tails.tail": "Tail",
    "tails.many": "Tails",
    "tails.model": "Model",
    "tails.climate": "Climates",
    "tails.likelihood": "Likelihood",
    "io.migration.tails": "Estimate",  # found only in files of version 1
}
