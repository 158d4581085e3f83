import numpy as np
import pandas as pd
import xarray as xr

import tailwise as tw
from benchmarks.harness import Race, case, real_data

N_WAVES = 30


def waves(lat, lon):
    """Smooth maps, each weaker than the last."""
    rng = np.random.default_rng(0)
    y, x = np.meshgrid(np.radians(lat), np.radians(lon), indexing="ij")
    k, phases = np.arange(1, N_WAVES + 1)[:, None, None], rng.uniform(0, 6, (2, N_WAVES, 1, 1))
    return (4 / k * np.cos(k * x + phases[0]) * np.cos(k * y / 2 + phases[1])).astype("f4")


def amplitudes(rng, count):
    """Skewed, so that warm and cold extremes differ."""
    sizes = rng.standard_normal((count, N_WAVES), "f4")
    sizes[:, 1] += 0.4 * sizes[:, 0] ** 2
    return sizes


def coordinates(count, n_lat, n_lon):
    lat, lon = np.linspace(-89.5, 89.5, n_lat), np.linspace(0, 360, n_lon, endpoint=False)
    return {"time": pd.date_range("1950", periods=count), "lat": lat, "lon": lon}


def simulated(count=900, n_lat=180, n_lon=360):
    rng, coords = np.random.default_rng(1), coordinates(count, n_lat, n_lon)
    values = np.tensordot(amplitudes(rng, count), waves(coords["lat"], coords["lon"]), 1)
    values += rng.standard_normal(values.shape, "f4")
    return xr.DataArray(values, coords, tuple(coords))


def kaplan():
    return xr.load_dataarray(real_data("climate/kaplan_sst.nc"))


def xeofs_ratios(field):
    from xeofs.single import EOF

    model = EOF(n_modes=10, use_coslat=True, random_state=0).fit(field, "time")
    return model.explained_variance_ratio().values


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=0.01)


def mcf_race(field):
    """No peer finds these patterns, so the yardstick is a plain EOF analysis of the same field."""

    def agree(model, ratios):
        leading = model.plane()[0]["pc1"].var(ddof=0)
        return close(leading / (field.var("time") * np.cos(np.radians(field.lat))).sum(), ratios[0])

    return Race(lambda: tw.MCF().fit(field), {"xeofs EOF": lambda: xeofs_ratios(field)}, agree)


def eof_race(rows):
    from sklearn.decomposition import PCA

    peers = {"scikit-learn": lambda: PCA(10, random_state=0).fit(rows).explained_variance_ratio_}
    return Race(lambda: tw.EOF().fit(rows).explained_variance_ratio_, peers, close)


def table(count, width):
    rows = np.random.default_rng(0).gamma(2, size=(count, width))
    return pd.DataFrame(rows / np.arange(1, width + 1))


case("MCF, 900 × 180 × 360 float32")(lambda: mcf_race(simulated()))
case("MCF, 6,000 × 60 × 120 float32")(lambda: mcf_race(simulated(6000, 60, 120)))
case("MCF, Kaplan")(lambda: mcf_race(kaplan()))
case("EOF, 900 × 64,800 float32")(lambda: eof_race(simulated().values.reshape(900, -1)))
case("EOF, 6,000 × 7,200 float32")(
    lambda: eof_race(simulated(6000, 60, 120).values.reshape(6000, -1))
)
case("EOF, frame of 200,000 × 50")(lambda: eof_race(table(200_000, 50)))
case("EOF, frame of 500 × 20")(lambda: eof_race(table(500, 20)))


@case("MCF, frame of 200,000 × 20")
def tall_frame():
    frame = table(200_000, 20)
    return Race(lambda: tw.MCF().fit(frame), {}, None)


@case("MCF tests and summary, Kaplan")
def evidence():
    return Race(tw.MCF().fit(kaplan()).summary, {}, None)


def anomaly_race(count, n_lat, n_lon):
    months = pd.date_range("1950", periods=count, freq="MS")
    field = simulated(count, n_lat, n_lon).assign_coords(time=months)

    def by_month():
        return field.groupby("time.month") - field.groupby("time.month").mean()

    return Race(
        lambda: tw.anomalies(field), {"xarray": by_month}, lambda a, b: np.allclose(a, b, atol=1e-4)
    )


case("Seasonal anomalies, 900 × 90 × 180 float32")(lambda: anomaly_race(900, 90, 180))
case("Seasonal anomalies, 480 × 200 × 200 float32")(lambda: anomaly_race(480, 200, 200))


@case("Exact maxima of a gamma family, 10 dimensions")
def family():
    gamma = tw.families.Gamma(2, np.linspace(0.5, 4, 10))
    return Race(lambda: gamma.maxima(0.25), {}, None)
