"""From a reference table to a fitted model, for `detect` and `fit`."""

from typing import Any

import numpy as np
import pandas as pd

import tailwise as tw
from tailwise.cli.inputs import Input, abnormal
from tailwise.data.survey import refuse_fill_values
from tailwise.report.findings import counted

LABELLED = {"neighbor-odds": "NeighborOdds", "bayes-odds": "BayesOdds"}
_DETECTORS = {
    "auto": "AutoDetector",
    "hotelling": "Hotelling",
    "neighbors": "NeighborDensity",
    "mixture": "MixtureDensity",
    "directional": "VonMisesFisher",
    "mcf": "MCFDetector",
}


def detector(method: str, alpha: float) -> Any:
    """Unfitted."""
    return getattr(tw, _DETECTORS[method])(alpha=alpha)


def learn(source: Input, count: int | None, method: str, alpha: float, in_time: bool) -> Any:
    """Fit to the first `count` rows, or to all. Rows labelled abnormal are no part of normal."""
    in_time &= method not in LABELLED
    if in_time or count:
        source.sort_by_time()
    rows, labels = source.split(source.bounded(count))
    refuse_fill_values(rows)
    flags = None if labels is None else abnormal(labels)
    if method in LABELLED:
        if flags is None:
            raise ValueError(f"--method {method} needs --labels, and that column in the reference.")
        known = ~pd.isna(flags)
        return getattr(tw, LABELLED[method])().fit(rows[known], flags[known].astype(int))
    rows = rows if flags is None else rows[flags != 1]
    source.cautions += _strays(rows)
    return (tw.Monitor(detector(method, alpha), alpha) if in_time else detector(method, alpha)).fit(
        rows
    )


def _strays(rows: pd.DataFrame) -> list[str]:
    """A few wild cells in a reference widen its limits, though they may be its way of life."""
    quantiles = rows[:: len(rows) // 20_000 + 1].quantile([0.025, 0.975]).to_numpy()
    reach = 5 * np.where(quantiles[1] > quantiles[0], quantiles[1] - quantiles[0], np.inf)
    wild = (rows < quantiles[0] - reach) | (rows > quantiles[1] + reach)
    return [
        f"Caution: the reference has {counted(count, 'wild value')} of {name}, such as "
        f"{rows[name][wild[name]].iloc[0]:g}. Unless that is normal, it hides faults: remove such "
        "rows, or declare the value with --fill."
        for name, count in wild.sum().nlargest(3).items()
        if count
    ]


def load(path: Any, alpha: float | None) -> Any:
    """A saved model that can judge rows, at `alpha` if that is given."""
    model = tw.load(path)
    if not any(hasattr(model, name) for name in ("p_values", "scan", "log_odds")):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not judge rows.")
    if not hasattr(model, "_layout"):
        raise ValueError(f"{path} holds a {type(model).__name__} that has not been fitted.")
    if hasattr(model, "log_odds") and len(model.classes_) != 2:
        raise ValueError(f"{path} tells {len(model.classes_)} classes apart, and alarms need two.")
    if alpha is not None and not hasattr(model, "alpha"):
        raise ValueError(f"--alpha does not apply to the {type(model).__name__} in {path}.")
    return model if alpha is None else model.set_params(alpha=alpha)


def describe(model: Any, columns: list[str]) -> list[str]:
    """What was fitted, where its limit comes from, and which of `columns` it does not judge."""
    inner = getattr(model, "detector_", model)
    notes = [f"Method: {getattr(inner, 'reason_', type(inner).__name__ + '.')}"]
    if hasattr(inner, "calibration_"):
        exact = inner is model and inner.calibration_ == "exact"
        source = "the model's exact law" if exact else "held-out rows"
        notes.append(
            f"The limit comes from {source}, on {counted(inner.n_samples_, 'reference row')}."
        )
    if getattr(inner, "n_skipped_", 0):
        notes.append(f"Did not learn from {counted(inner.n_skipped_, 'row')} for lack of values.")
    if inner is model and (mask := model._layout.mask) is not None:
        notes.append(
            f"Left out, as empty in the reference: {list(model._layout.columns()[~mask])}."
        )
    if unused := [name for name in columns if name not in (model._layout.names or columns)]:
        notes.append(f"Not judged, since the reference lacks them: {unused}.")
    if inner is not model:
        notes.append("Rows are in time order, so small lasting faults are watched for as well.")
    if getattr(model, "false_alarms_per_day_", 0) > 0:
        notes.append(f"Expect about {model.false_alarms_per_day_:,.3g} false alarm rows a day.")
    return notes
