"""Exact nearest neighbours: float32 screens the candidates, and float64 decides among them."""

SAVED_CLASSES = {
    "neighbors.index": "NeighborIndex",
    "neighbors.sparse": "SparseIndex",
}
