"""The tests behind `compare`."""

SAVED_CLASSES = {
    "change.compare": "Comparison",
}
