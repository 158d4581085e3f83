"""When the behaviour changed: segments, subspace change and comparison."""

SAVED_CLASSES = {
    "change.costs.counts": "CountsCost",
    "change.costs.covariance": "CovarianceCost",
    "change.costs.mean": "MeanCost",
    "change.costs.meanvar": "MeanVarCost",
    "change.costs.trend": "TrendCost",
    "change.segmenter": "Segmenter",
    "change.segments.evidence": "Change",
    "change.subspace": "SubspaceChange",
}
