"""One fitted object of each kind, and its results.

``python -m tests.io.kinds`` saves them under the current format version, for later versions to
open. It never replaces a file that is there.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import tailwise as tw
from tailwise.io.models import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"


def noise(*shape):
    """The same in every version of NumPy."""
    return np.random.RandomState(shape[0]).standard_normal(shape)


def table(count):
    times = pd.date_range("2024", periods=count, freq="D", tz="Europe/Oslo", name="time")
    return pd.DataFrame(np.exp(noise(count, 3) / 2), times, list("abc"))


def field(count):
    times = xr.date_range("2000", periods=count, freq="MS", calendar="noleap", use_cftime=True)
    coords = {"time": times, "lat": [0.0, 30.0], "lon": [10.0, 20.0]}
    return xr.DataArray(noise(count, 2, 2) ** 2 * [3, 1], coords, attrs={"units": "K"})


ROWS, NEW = table(120), table(7)
LABELS = (ROWS.a > 1).astype(int)
MOVING = ROWS + np.linspace(0, 1, 120)[:, None] * [9, 1.1, 0]


def detector(model, rows=ROWS):
    return lambda: model.fit(rows), lambda m: [
        m.p_values(NEW),
        m.explain(NEW),
        m.training_p_values_,
    ]


def chart(model):
    def fit():
        model.fit(MOVING).update(MOVING[-3:] + 9)
        return model

    return fit, lambda m: [(scan := m.update(NEW + 9)).p_value, scan.events.alarms]


def plant(count, start="2024-01-01"):
    """Two machines by the hour: a daily cycle, a load, a product, two modes and a counter."""
    hours, draws = np.arange(count) // 2, noise(count, 7)
    machine, product = np.arange(count) % 2, hours // 7 % 2
    columns = {
        "machine": np.array(["m1", "m2"])[machine],
        "load": draws[:, 0],
        "product": np.array(["thin", "thick"])[product],
        "heat": 3 * np.sin(hours * np.pi / 12) + 2 * machine + draws[:, 1],
        "power": 4 * draws[:, 0] + 5 * product + draws[:, 2],
        "speed": 30 * (np.cumsum(noise(count // 2) > 1.3)[hours] % 2) + draws[:, 3],
        "meter": np.cumsum(5 + draws[:, 4].reshape(-1, 2), axis=0).ravel(),
        "level": np.cumsum(draws[:, 5].reshape(-1, 2), axis=0).ravel(),
        "trip": (draws[:, 6] > 2.3).astype(float),
    }
    return pd.DataFrame(columns, pd.Timestamp(start, tz="+02:00") + pd.to_timedelta(hours, "h"))


def plant_monitor():
    """With an accepted stretch, and with alarms, a lost sensor and an odd load still open."""
    monitor = tw.Monitor(given=["load", "product"], by="machine").fit(PLANT[:1400])
    monitor.accept(PLANT[1400:1500]).update(FAULTY[:30])
    return monitor


def periodic_monitor():
    monitor = tw.Monitor(tw.NeighborDensity(), cycles=25).fit(WAVES[:900])
    monitor.update(WAVES[900:950] + np.array([6, 0]))
    return monitor


def resumed(monitor, rows):
    found = monitor.update(rows)
    return [found.p_value, found.blame, found.expect(), found.events.select_dtypes("number")]


PLANT = plant(1600)
FAULTY = PLANT[1500:].assign(heat=PLANT.heat.to_numpy()[1500:] + 9, power=np.nan, load=40.0)
WAVES = 5 * np.sin(np.arange(1000)[:, None] * 2 * np.pi / 25 + [0, 1]) + noise(1000, 2) / 2


def patterns(model):
    return lambda: model.fit(field(90)), lambda m: [
        m.patterns(),
        m.transform(field(5)),
        m.summary().select_dtypes("number"),
    ]


KINDS = {
    "hotelling": detector(tw.Hotelling(calibration="exact")),
    "robust": detector(tw.Hotelling(2, robust=True)),
    "neighbors": detector(tw.NeighborDensity(metric="mahalanobis")),
    "mixture": detector(tw.MixtureDensity(2, bayesian=True)),
    "directional": detector(tw.VonMisesFisher(chi_square=True, calibration="exact")),
    "mcf_detector": detector(tw.MCFDetector()),
    "auto": detector(tw.AutoDetector()),
    "monitor": chart(tw.Monitor()),
    "plant_monitor": (plant_monitor, lambda m: resumed(m, FAULTY[30:])),
    "periodic_monitor": (periodic_monitor, lambda m: resumed(m, WAVES[950:])),
    "cusum": chart(tw.Cusum(20)),
    "mcf": patterns(tw.MCF()),
    "eof": patterns(tw.EOF(2)),
    "lmnn": (lambda: tw.LMNN().fit(ROWS, LABELS), lambda m: [m.transform(NEW)]),
    "neighbor_odds": (
        lambda: tw.NeighborOdds(metric=tw.LMNN()).fit(ROWS, LABELS),
        lambda m: [m.log_odds(NEW)],
    ),
    "bayes_odds": (
        lambda: tw.BayesOdds().fit(ROWS, LABELS.map({0: "low", 1: "high"})),
        lambda m: [m.log_odds(NEW)],
    ),
    "index": (lambda: tw.NeighborIndex(ROWS), lambda m: m.nearest(NEW)),
    "segmenter": (
        lambda: tw.Segmenter("mean").fit(MOVING),
        lambda m: [m.summary().position, m.fitted()],
    ),
    "subspace": (
        lambda: tw.SubspaceChange(8).fit(ROWS.a),
        lambda m: [m.score(ROWS.b), m.threshold_],
    ),
    "comparison": (lambda: tw.compare(ROWS, NEW), lambda m: [m.p_value, m.summary()]),
    "tail": (lambda: tw.fit_tail(ROWS.a), lambda m: [m.return_level(5), m.shape_interval()]),
    "family": (lambda: tw.families.SkewNormal(np.diag([2, 1]), [1, 3]), lambda m: [m.pdf([1, 1])]),
    "gaussian": (lambda: tw.families.Gaussian(np.diag([2, 1])), lambda m: [m.pdf([1, 1])]),
    "gamma": (lambda: tw.families.Gamma(2, [1, 3]), lambda m: [m.pdf([3, 4]), m.mean]),
}


def results(kind, model):
    return np.concatenate([np.asarray(part, float).ravel() for part in KINDS[kind][1](model)])


if __name__ == "__main__":
    folder = SAVED / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for kind, (fit, _) in KINDS.items():
        if not (folder / f"{kind}.tw").exists():
            tw.save(model := fit(), folder / f"{kind}.tw")
            (folder / f"{kind}.json").write_text(json.dumps(results(kind, model).round(9).tolist()))
