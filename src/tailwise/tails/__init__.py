"""Extreme values: how far a series can go."""

SAVED_CLASSES = {
    "tails.fit": "Tail",
    "tails.likelihood": "Estimate",
}
