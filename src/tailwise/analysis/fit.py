"""Learning what is normal: what ``tailwise fit`` does."""

from typing import Any, NamedTuple

from tailwise.analysis import learning
from tailwise.analysis.roles import Roles
from tailwise.analysis.source import Source, require_named
from tailwise.io.options import TableOptions
from tailwise.report.findings import Findings, counted
from tailwise.report.model import model_notes, set_aside


class Fit(NamedTuple):
    """A fitted model, and what was done to fit it."""

    model: Any
    findings: Findings


def fit(
    reference: Any,
    *,
    model: Any = None,
    method: str = "auto",
    alpha: float | None = None,
    given: Any = (),
    by: Any = None,
    ignore: Any = (),
    monitor: bool | None = None,
    labels: Any = None,
    reading: TableOptions | None = None,
) -> Fit:
    """Fit the model that `detect` would fit to this reference.

    Parameters
    ----------
    reference : array, frame, DataArray, Dask collection or path
        Normal rows.
    model : detector, monitor or path, optional
        Add the rows to what a copy of this model takes for normal.
    method, alpha, given, by, ignore, monitor, labels, reading
        As for `detect`.

    Returns
    -------
    Fit
        The `model`, and the `findings` that the command prints.

    Examples
    --------
    >>> import numpy as np
    >>> fit(np.random.default_rng(0).normal(size=(200, 3)), method="hotelling").model
    Hotelling()
    """
    roles = Roles.of(given, by, labels, ignore)
    learning.check_settings(model, method, alpha, monitor, roles)
    if model is not None:
        model = learning.own_model(model, alpha)
        roles = learning.roles_of(model, roles)
    source = Source(reference, "the reference", roles, reading)
    require_named(source)
    if model is None:
        monitor = (source.is_timed_log() or source.is_sequence()) if monitor is None else monitor
        model = learning.new_model(method, alpha, monitor, source.roles)
        source.suit(learning.takes_text(model))
        learning.learn(model, source)
        verdict = []
    else:
        source.suit(takes_text=False)
        verdict = _accept(model, source)
    findings = Findings(
        title=f"A model of {source.name}",
        verdict=[*verdict, *set_aside(model), *model_notes(model)],
        facts={"columns": source.columns, "threshold": model.threshold_},
        audit=getattr(model, "audit_", None),
        notes=source.notes,
        settings={"model": repr(model), "alpha": getattr(model, "alpha", None)},
    )
    return Fit(model, findings)


def _accept(model: Any, source: Source) -> list[str]:
    """Add the rows to what the model takes for normal, and say so."""
    add = getattr(model, "accept", getattr(model, "partial_fit", None))
    if add is None:
        raise ValueError(
            f"This {type(model).__name__} cannot take in more rows. Fit it again to all of them, "
            "or use a monitor, or the hotelling or mixture method."
        )
    unused = learning.match_columns(model, source)
    source.sort_by_time()
    rows = learning.normal_rows(model, source, source.bounded())
    add(rows)
    return [f"Accepted {counted(len(rows), 'row')} as normal.", *unused]
