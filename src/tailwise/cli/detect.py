"""``tailwise detect``."""

from __future__ import annotations

import importlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tailwise.analysis.cluster import connect
from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Method, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit

if TYPE_CHECKING:
    from tailwise.cli.described import Detection
    from tailwise.cli.inputs import Input


def run(
    data: Source,
    /,
    *,
    reference: Source | None = None,
    reference_rows: int | None = None,
    model: Path | None = None,
    method: Method | None = None,
    alpha: float | None = None,
    fdr: float | None = None,
    labels: str | None = None,
    monitor: Annotated[bool | None, Parameter(negative="--no-monitor")] = None,
    out: Path | None = None,
    fail_on_alarm: bool = False,
    scheduler: str | None = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> int:
    """Find the abnormal rows of a table, and the columns to blame.

    Without a reference or a model, the table is screened against itself.

    Parameters
    ----------
    data
        A text table, a workbook or a Parquet file; - for standard input.
    reference
        A table of normal rows.
    reference_rows
        Take the first so many rows of DATA as normal.
    model
        A model saved by `tailwise fit`.
    method
        By default, auto. The two odds methods learn from --labels in the reference.
    alpha
        The chance that a normal row raises an alarm. By default 0.01, or the model's.
    fdr
        Raise alarms so that at most this share of them is false, in place of --alpha.
    labels
        A column that marks abnormal rows, to score the run against.
    monitor
        Treat rows as a series in time, with events. By default, if both tables have times.
    out
        Write each row's score, p_value, alarm and blame, as CSV or Parquet.
    fail_on_alarm
        Exit with status 1 if there is an alarm.
    scheduler
        The address of a Dask cluster on which to score the rows.
    """
    _check_choices(reference, reference_rows, model, method, alpha, fdr, monitor)
    check_outputs([out, output.report], [data, reference, model])
    method, source = method or "auto", _read_while_importing(data, reading, labels)
    from tailwise.cli import judging, learning
    from tailwise.cli.described import describe
    from tailwise.io.results import write_table

    normal = source if reference is None else _reference(reference, source, reading, labels)
    if labels and not (source.has_labels or normal.has_labels):
        raise ValueError(f"--labels: there is no column {labels!r} in {source.file.name}.")
    if monitor is None:
        monitor = source.has_times and normal.has_times and not fdr
    level = alpha or fdr or 0.01  # no discovery has a p-value above the false-discovery rate
    screens = not (model or reference or reference_rows)
    if model:
        fitted = learning.load(model, alpha or fdr)
    elif screens:
        fitted = learning.detector(method, level)
    else:
        fitted = learning.learn(normal, reference_rows, method, level, monitor)
    with connect(scheduler) as client:
        if screens:
            found = judging.judge_against_itself(fitted, source, client)
        else:
            found = judging.judge(fitted, source, reference_rows or 0, client)
    if fdr:
        _control_discoveries(found, fdr)
    rate = getattr(fitted, "_alarm_rate", getattr(fitted, "alpha", None))
    findings = describe(found, source.file.name, rate, fdr)
    findings.verdict += normal.cautions
    findings.notes = source.notes + (normal.notes if reference else [])
    findings.notes += learning.describe(fitted, source.file.columns)
    if screens:
        (findings.verdict if found.alarms.mean() > 0.1 else findings.notes).append(
            "With no reference, the largest group of rows is taken for normal. "
            "If there are other normal states, give a --reference that holds them all."
        )
    findings.audit = getattr(fitted, "audit_", None)
    findings.settings = {"model": repr(fitted), "alpha": rate, "fdr": fdr}
    if out:
        write_table(found.table(), out)
        findings.notes.append(f"Wrote {out}.")
    emit(findings, output)
    return int(fail_on_alarm and found.alarms.any())


def _check_choices(
    reference: Path | None,
    reference_rows: int | None,
    model: Path | None,
    method: str | None,
    alpha: float | None,
    fdr: float | None,
    monitor: bool | None,
) -> None:
    n_sources = sum(source is not None for source in (reference, reference_rows, model))
    labelled = (method or "").endswith("odds")
    faults = {
        "Give only one of --reference, --reference-rows and --model.": n_sources > 1,
        "--reference-rows must be above 0.": reference_rows is not None and reference_rows < 1,
        "--alpha must lie between 0 and 1.": alpha is not None and not 0 < alpha < 1,
        "--fdr must lie between 0 and 1.": fdr is not None and not 0 < fdr < 1,
        "--fdr takes the place of --alpha and --monitor.": fdr and (alpha or monitor),
        "A --model has its own --method and --monitor.": model and (method or monitor is not None),
        "--monitor and the odds methods need a reference.": not n_sources and (monitor or labelled),
        "The odds methods take no --alpha, --fdr or --monitor.": labelled
        and (alpha or fdr or monitor),
    }
    for message, at_fault in faults.items():
        if at_fault:
            raise ValueError(message)


def _read_while_importing(path: Path, reading: Reading, labels: str | None) -> Input:
    """Arrow parses without the GIL, so a large file is read by the time scikit-learn has loaded."""
    from tailwise.cli.inputs import Input

    with ThreadPoolExecutor(1) as pool:
        pool.submit(importlib.import_module, "sklearn.base")
        return Input(path, reading, labels)


def _reference(path: Path, data: Input, reading: Reading, labels: str | None) -> Input:
    """A reference without names that fits the data only when turned on its side is turned."""
    from tailwise.cli.inputs import Input

    reference, width = Input(path, reading, labels), len(data.file.columns)
    nameless = all(name.isdecimal() for name in reference.file.columns)
    if nameless and reference.n_rows == width < len(reference.file.columns):
        return Input(path, reading, labels, transpose=True)
    return reference


def _control_discoveries(found: Detection, rate: float) -> None:
    """Benjamini and Hochberg's rule."""
    import numpy as np
    from scipy.stats import false_discovery_control

    if np.isnan(p_values := found.p_values[found.judged]).any() or found.events is not None:
        raise ValueError("--fdr needs a detector that gives each row a p-value of its own.")
    found.alarms[found.judged] = false_discovery_control(p_values) <= rate
    found.blame[~found.alarms] = np.nan
    found.limit = float(np.max(found.scores[found.judged & ~found.alarms], initial=0))
