"""The change-point models of version 1."""

from tailwise.io.migration.steps import MODEL, NO_BAD_CELLS, Step, add_fitted

STEPS: dict[str, list[Step]] = {
    "Segmenter": [*MODEL, add_fitted(order_=None)],
    "SubspaceChange": [NO_BAD_CELLS],
}
