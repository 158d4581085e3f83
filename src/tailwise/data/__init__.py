"""Users' containers to blocks of rows, and back."""

SAVED_CLASSES = {
    "data.grid": "Grid",
    "data.layout": "Layout Table",
}
