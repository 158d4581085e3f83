"""The value and spread to expect, from cycles, groups and other columns."""

SAVED_CLASSES = {
    "expected.adjustment": "Adjustment",
    "expected.cells": "Basis CellModel",
    "expected.counters": "Counters",
    "expected.given": "Given",
    "expected.level": "Level",
    "expected.model": "Expectation",
    "expected.modes": "Modes",
    "expected.odds": "Odds",
    "expected.phase": "PhaseTracker",
    "expected.regression": "Effect Regression",
    "expected.spread": "Spread",
    "expected.terms": "Axis Term",
    "expected.wear": "Wear",
}
