"""Detectors: whether a row is abnormal."""

SAVED_CLASSES = {
    "detectors.auto": "AutoDetector",
    "detectors.bayes_odds": "BayesOdds Counts Flags Measurements",
    "detectors.cells": "CellCheck Flags",
    "detectors.encoding": "Encoding",
    "detectors.directional": "VonMisesFisher",
    "detectors.hotelling": "Hotelling",
    "detectors.mcf": "MCFDetector",
    "detectors.mixture": "MixtureDensity",
    "detectors.neighbor_density": "NeighborDensity",
    "detectors.neighbor_odds": "NeighborOdds",
}
