"""A fitted detector or chart, in words."""

from typing import Any

from tailwise.report.findings import counted

_MOST_TOLD = 3


def false_alarm_rate(model: Any) -> float | None:
    """The chance of an alarm on a normal row; None for a method that learns from labels."""
    return getattr(model, "false_alarm_rate_", getattr(model, "alpha", None))


def set_aside(model: Any) -> list[str]:
    """The cells that the fit did not learn from, most first."""
    found = sorted(getattr(model, "set_aside_", ()), key=lambda cells: -cells.n_cells)
    sentences = [cells.describe() for cells in found[:_MOST_TOLD]]
    if rest := sum(cells.n_cells for cells in found[_MOST_TOLD:]):
        sentences.append(f"Set aside {counted(rest, 'other cell')} too.")
    if sentences:
        sentences[0] = f"In learning what is normal, {sentences[0][0].lower()}{sentences[0][1:]}"
    return sentences


def model_notes(model: Any) -> list[str]:
    """What was fitted, and where its limit comes from."""
    inner = getattr(model, "detector_", None) or model
    notes = [f"Method: {getattr(inner, 'reason_', type(inner).__name__ + '.')}"]
    if hasattr(inner, "calibration_"):
        exact = inner is model and inner.calibration_ == "exact"
        source = "the model's exact law" if exact else "held-out rows"
        notes.append(
            f"The limit comes from {source}, on {counted(model.n_samples_, 'reference row')}."
        )
    if getattr(model, "n_skipped_", 0):
        notes.append(f"Did not learn from {counted(model.n_skipped_, 'row')} for lack of values.")
    if not hasattr(model, "scan") and (mask := model._layout.mask) is not None:
        unused = getattr(model, "unused_", ())
        if empty := [name for name in model._layout.columns()[~mask] if name not in unused]:
            notes.append(f"Left out, as empty in the reference: {empty}.")
    notes += getattr(model, "notes_", [])
    if getattr(model, "false_alarms_per_day_", 0) > 0:
        notes.append(f"Expect about {model.false_alarms_per_day_:,.3g} false alarm rows a day.")
    return notes
