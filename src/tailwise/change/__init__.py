"""When the behaviour changed: segments, subspace change and comparison."""

SAVED_CLASSES = {
    "change.segmenter": "Segmenter",
    "change.subspace": "SubspaceChange",
}
