"""The tests behind `compare`."""

SAVED_CLASSES = {
    "change.comparison": "Comparison WindowComparison",
}
