"""From a reference or a file to a fitted model."""

import copy
from typing import Any

import numpy as np

import tailwise as tw
from tailwise.analysis.labels import abnormal
from tailwise.analysis.loading import is_path, require_columns
from tailwise.analysis.roles import Roles
from tailwise.analysis.source import Source
from tailwise.data.checks import check_between, check_choice
from tailwise.data.layout import Table

DEFAULT_ALPHA = 0.01
_CLASSIFIERS = {"neighbor-odds": "NeighborOdds", "bayes-odds": "BayesOdds"}
_DETECTORS = {
    "auto": "AutoDetector",
    "hotelling": "Hotelling",
    "neighbors": "NeighborDensity",
    "mixture": "MixtureDensity",
    "directional": "VonMisesFisher",
    "mcf": "MCFDetector",
}


def is_chart(model: Any) -> bool:
    """Whether the model takes rows as a series in time."""
    return hasattr(model, "scan")


def is_classifier(model: Any) -> bool:
    """Whether the model learned from labels, and so has odds in the place of p-values."""
    return hasattr(model, "log_odds")


def takes_text(model: Any) -> bool:
    """Whether the model judges categories, or may once it is fitted."""
    return isinstance(model, tw.AutoDetector) and bool(getattr(model, "_categories", True))


def needs_labels(method: str) -> bool:
    """Whether the method learns from both normal and abnormal rows."""
    return method in _CLASSIFIERS


def check_settings(
    model: Any, method: str, alpha: float | None, monitor: bool | None, roles: Roles
) -> None:
    """Refuse settings that contradict each other, before anything is read."""
    check_choice("method", method, (*_DETECTORS, *_CLASSIFIERS))
    if alpha is not None:
        check_between("alpha", alpha, 0, 1)
    if model is not None and (method != "auto" or monitor is not None or roles.context):
        raise ValueError("A model has its own method, monitor, given and by. Leave those out.")
    if needs_labels(method) and (alpha or monitor or roles.context):
        raise ValueError("The odds methods take no alpha, monitor, given or by. Leave those out.")


def new_model(method: str, alpha: float | None, monitor: bool, roles: Roles) -> Any:
    """The unfitted detector, classifier or monitor that the settings ask for."""
    if needs_labels(method):
        return getattr(tw, _CLASSIFIERS[method])()
    kind, alpha = getattr(tw, _DETECTORS[method]), alpha or DEFAULT_ALPHA
    if not monitor and roles.context:
        if method != "auto":
            raise ValueError(
                "given and by need a monitor, or the method auto. Choose one of those."
            )
        return kind(alpha=alpha, given=roles.given, by=roles.by)
    if not monitor:
        return kind(alpha=alpha)
    return tw.Monitor(None if method == "auto" else kind(), alpha, given=roles.given, by=roles.by)


def learn(model: Any, source: Source, count: int | None = None) -> Any:
    """Fit `model` to the earliest `count` rows, or to all."""
    if is_chart(model) or count:
        source.sort_by_time()
    rows = source.bounded(count)
    if not is_classifier(model):
        return model.fit(normal_rows(model, source, rows))
    if not source.has_labels:
        raise ValueError("The odds methods need labels, and that column in the reference.")
    flags = abnormal(rows.given[source.roles.labels], source.roles.labels)
    known = ~np.isnan(flags)
    return model.fit(source.for_model(rows.take(known)), flags[known].astype(int))


def normal_rows(model: Any, source: Source, rows: Table) -> Any:
    """The rows without those labelled abnormal, which for a chart become gaps to keep its time."""
    if source.has_labels:
        bad = abnormal(rows.given[source.roles.labels], source.roles.labels) == 1
        blanked = rows.with_values(np.where(bad[:, None], np.nan, rows.values))
        rows = blanked if is_chart(model) else rows.take(~bad)
    return source.for_model(rows)


def own_model(model: Any, alpha: float | None) -> Any:
    """A saved model, or a copy of the caller's, that can judge rows; at `alpha` if that is set."""
    name, model = (model, tw.load(model)) if is_path(model) else ("The model", copy.deepcopy(model))
    kind = type(model).__name__
    if not (is_chart(model) or is_classifier(model) or hasattr(model, "p_values_of")):
        raise ValueError(f"{name} is a {kind}, which does not judge rows. Give a detector.")
    if not hasattr(model, "_layout"):
        raise ValueError(f"{name} is a {kind} that has not been fitted. Fit it first.")
    if is_classifier(model) and len(model.classes_) != 2:
        raise ValueError(f"{name} tells {len(model.classes_)} classes apart, and alarms need two.")
    if alpha is not None and not hasattr(model, "alpha"):
        raise ValueError(f"{name} is a {kind}, to which alpha and fdr do not apply.")
    return model if alpha is None else model.set_params(alpha=alpha)


def roles_of(model: Any, roles: Roles) -> Roles:
    """`roles`, with the given columns and the groups that the model was fitted with."""
    return roles._replace(given=model._layout.given, by=model._layout.by)


def match_columns(model: Any, source: Source) -> list[str]:
    """Require the model's columns in `source`, and give a note on any others that it has."""
    source.name_by_position(model._layout.columns().tolist())
    wanted = model._layout.names or []
    require_columns(source.name, source.columns, source.notes, wanted)
    unused = [name for name in source.columns if wanted and name not in wanted]
    return [f"Not judged, since the reference lacks them: {unused}."] if unused else []
