"""Rows in time order: `Monitor` and its checks, `Cusum`, and events."""

SAVED_CLASSES = {
    "monitoring.audit": "Finding",
    "monitoring.checks.flags": "FlagCheck",
    "monitoring.checks.frozen": "FrozenCheck",
    "monitoring.checks.jump": "JumpCheck",
    "monitoring.checks.level_range": "RangeCheck",
    "monitoring.checks.mewma": "MewmaCheck",
    "monitoring.checks.reading_range": "ReadingCheck",
    "monitoring.checks.rounding": "Rounding",
    "monitoring.checks.row": "RowCheck",
    "monitoring.checks.shape": "ShapeCheck",
    "monitoring.checks.windows": "Windows",
    "monitoring.clock": "Clock",
    "monitoring.context": "Context",
    "monitoring.cusum": "Cusum",
    "monitoring.events": "Event",
    "monitoring.monitor": "Monitor",
    "monitoring.notices": "Notices",
    "monitoring.pipeline": "Pipeline",
    "monitoring.stream": "Stream Streams",
}
