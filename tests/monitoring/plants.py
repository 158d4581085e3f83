"""Simulated plants that the monitor's tests share."""

import numpy as np
import pandas as pd

from tests.simulate import ar1


def hours(count, start="2024-01-01", **options):
    return pd.date_range(start, periods=count, freq="h", **options)


def steady(rng, count, width=3, phi=0.3):
    return pd.DataFrame(ar1(rng, (count, width), phi), hours(count), list("abcdefgh")[:width])


def office(rng, count, **options):
    """Use that is ten times as high, and as noisy, from 8 to 18 on working days."""
    times = hours(count, **options)
    level = np.where((times.hour >= 8) & (times.hour < 18) & (times.day_of_week < 5), 100, 10)
    return pd.DataFrame({"use": level * (1 + 0.03 * rng.standard_normal(count))}, times)


def driven(rng, count):
    """`heat` is a curve of `load`, and `flow` depends on it by the `product`."""
    load, product = 1 / (1 + np.exp(-ar1(rng, count, 0.9))), rng.choice(["x", "y"], count)
    noise = rng.standard_normal((2, count))
    flow = np.where(product == "x", 40, 80) * load + noise[1]
    columns = {"load": load, "product": product, "heat": 50 + 60 * load**2 + noise[0], "flow": flow}
    return pd.DataFrame(columns, hours(count))


def fleet(rng, count, machines=6):
    """Machines that take turns, each with offsets of five standard deviations."""
    unit = np.arange(count) % machines
    values = rng.standard_normal((count, 2)) + 5 * rng.standard_normal((machines, 2))[unit]
    return pd.DataFrame(values, columns=["a", "b"]).assign(unit=[f"m{u}" for u in unit])


def worst(found):
    return found.events.loc[found.events.severity.idxmax()]
