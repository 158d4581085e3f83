"""Finding the abnormal rows of a table: what ``tailwise detect`` does."""

import importlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.analysis import judging, learning
from tailwise.analysis.cluster import connect
from tailwise.analysis.loading import is_path
from tailwise.analysis.roles import Roles
from tailwise.analysis.source import Source, as_rows, require_named
from tailwise.data.checks import check_between, check_count
from tailwise.io.options import TableOptions
from tailwise.report.detection import Detection


def detect(
    data: Any,
    reference: Any = None,
    *,
    model: Any = None,
    method: str = "auto",
    alpha: float | None = None,
    fdr: float | None = None,
    given: Any = (),
    by: Any = None,
    ignore: Any = (),
    monitor: bool | None = None,
    reference_rows: int | None = None,
    labels: Any = None,
    reading: TableOptions | None = None,
    scheduler: str | None = None,
) -> Detection:
    """Find the abnormal rows of a table, and the columns to blame.

    Without `reference`, `reference_rows` or `model`, the table is screened against itself.

    Parameters
    ----------
    data : array, frame, DataArray, Dask collection or path
        The rows to judge: numbers, categories or sparse counts. A file too large for memory
        is read in pieces.
    reference : array, frame, DataArray, Dask collection or path, optional
        Normal rows.
    model : detector, chart or path, optional
        A fitted model, which is left as it is.
    method : str, default "auto"
        Or "hotelling", "neighbors", "mixture", "directional" or "mcf". "neighbor-odds" and
        "bayes-odds" learn from the reference's `labels`.
    alpha : float, optional
        The chance that a normal row raises an alarm. By default 0.01, or the model's.
    fdr : float, optional
        Raise alarms so that at most this share of them is false, in place of `alpha`.
    given : list, optional
        Columns that explain the others and are not judged, such as load or weather.
    by : optional
        The column that tells machines or groups apart.
    ignore : list, optional
        Columns to leave out. An array's columns are named by position.
    monitor : bool, optional
        Take the rows as a series in time, with events. By default, if both tables have times.
        With no reference they must be dated and evenly spaced; transactions are no series.
    reference_rows : int, optional
        Take the earliest so many rows of `data`, or of each of its groups, as normal.
    labels : optional
        A column that marks abnormal rows. They are not learned from, and the run is scored.
    reading : tailwise.io.tables.TableOptions, optional
        How to read files.
    scheduler : str, optional
        The address of a Dask cluster on which to score the rows, unless they are monitored.

    Returns
    -------
    Detection
        One entry for each row of `data`, in its order.

    Examples
    --------
    >>> import numpy as np, pandas as pd, tailwise as tw
    >>> load, noise = np.random.default_rng(0).normal(size=(2, 600))
    >>> rows = pd.DataFrame({"load": load, "heat": 50 + load + noise / 9, "flow": load - noise / 9})
    >>> rows["flow"] += np.random.default_rng(1).normal(size=600) / 9
    >>> rows.loc[550, "heat"] = 60
    >>> found = tw.detect(rows[500:], rows[:500])
    >>> found.alarms[["blame", "value"]].head(1)
        blame  value
    550  heat   60.0
    """
    roles = Roles.of(given, by, labels, ignore)
    learning.check_settings(model, method, alpha, monitor, roles)
    n_sources = sum(source is not None for source in (reference, reference_rows, model))
    _check_choices(n_sources, reference_rows, method, alpha, fdr, bool(monitor))
    if reading is not None and not (is_path(data) or is_path(reference)):
        raise ValueError("reading applies to files. For other data, leave it out.")
    level = alpha or fdr  # no discovery has a p-value above the false-discovery rate
    if model is not None:
        model = learning.own_model(model, level)
        roles = learning.roles_of(model, roles)
        if fdr and learning.is_chart(model):
            raise ValueError("fdr needs a model that judges each row on its own, not a monitor.")
    source, normal = _read(data, reference, model, roles, reading)
    require_named(source, normal)
    if model is None:
        if monitor is None:
            monitor = not fdr and _suits_a_monitor(source, normal if n_sources else None)
        model = learning.new_model(method, level, monitor, source.roles)
    for table in {source, normal}:
        table.suit(learning.takes_text(model))
    if reference is not None or reference_rows:
        learning.learn(model, normal, reference_rows)
    unused = learning.match_columns(model, source) if n_sources else []
    found = _judge(model, source, n_sources > 0, reference_rows or 0, scheduler)
    found = _control_discoveries(found, fdr) if fdr else found
    notes = [*source.notes, *(() if normal is source else normal.notes), *unused]
    if not n_sources:
        notes.append(
            "With no reference, the bulk of the rows is taken for normal. "
            "Where many rows are abnormal, a reference finds more of them."
        )
    return replace(found, context=replace(found.context, fdr=fdr, notes=notes))


def _check_choices(
    n_sources: int,
    reference_rows: int | None,
    method: str,
    alpha: float | None,
    fdr: float | None,
    monitor: bool,
) -> None:
    if n_sources > 1:
        raise ValueError("Give only one of a reference, a number of reference rows and a model.")
    if reference_rows is not None:
        check_count("The number of reference rows", reference_rows)
    if learning.needs_labels(method) and (fdr or not n_sources):
        raise ValueError("The odds methods need a reference with labels, and take no fdr.")
    if fdr is not None:
        check_between("fdr", fdr, 0, 1)
        if alpha or monitor:
            raise ValueError("fdr judges each row on its own. Leave out alpha and monitor.")


def _read(
    data: Any, reference: Any, model: Any, roles: Roles, reading: TableOptions | None
) -> tuple[Source, Source]:
    """The data, and the table that holds its reference rows."""
    # Arrow parses without the GIL, so a large file is read by the time scikit-learn has loaded.
    with ThreadPoolExecutor(1) as pool:
        if is_path(data):
            pool.submit(importlib.import_module, "sklearn.base")
        if reference is None:
            names = [] if model is None else model._layout.columns().tolist()
            return (source := Source(as_rows(data, names), "the data", roles, reading)), source
        normal = Source(reference, "the reference", roles, reading)
        source = Source(as_rows(data, normal.columns), "the data", roles, reading)
    normal.name_by_position(source.columns)
    nameless = is_path(reference) and all(name.isdecimal() for name in normal.columns)
    if nameless and normal.n_rows == len(source.columns) < len(normal.columns):
        on_its_side = replace(reading or TableOptions(), transpose=True)
        normal = Source(reference, normal.name, roles, on_its_side)
    return source, normal


def _suits_a_monitor(source: Source, reference: Source | None) -> bool:
    if reference is None:
        return source.is_regular()
    return (source.has_times and reference.is_timed_log()) or reference.is_sequence()


def _judge(
    model: Any, source: Source, is_fitted: bool, n_reference: int, scheduler: str | None
) -> Detection:
    if learning.is_chart(model):
        if is_fitted:
            return judging.judge_series(model, source, n_reference)
        return judging.screen_series(model, source)
    with connect(scheduler) as client:
        if is_fitted:
            return judging.judge_each_row(model, source, n_reference, client)
        return judging.screen_each_row(model, source, client)


def _control_discoveries(found: Detection, rate: float) -> Detection:
    """Keep the alarms that pass Benjamini and Hochberg's rule."""
    from scipy.stats import false_discovery_control  # slow to import

    judged, alarm = ~np.isnan(found.p_value), found.alarm.copy()
    alarm[judged] &= false_discovery_control(found.p_value[judged]) <= rate
    return replace(
        found,
        alarm=alarm,
        blame=np.where(alarm, found.blame, -1),
        readings=found.readings[alarm[found.alarm]],
        threshold=float(np.max(found.score[judged & ~alarm], initial=0)),
    )
