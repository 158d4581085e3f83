"""Simulated data that several test modules share."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def ar1(rng, shape, phi):
    """Stationary AR(1) series of unit variance, running down the first axis."""
    noise = rng.standard_normal(shape)
    noise[1:] *= np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], noise, axis=0)


_MIXING = np.eye(5) + 0.4 * np.tri(5, k=-1)
_MODES = np.array([[0, 0, 0, 0, 0], [6, 6, 0, 0, 0], [0, 6, 6, 0, 0]])


def gaussian(rng, n):
    return rng.standard_normal((n, 5)) @ _MIXING


def skewed(rng, n):
    return rng.lognormal(0, 0.7, (n, 5)) @ _MIXING


def heavy_tailed(rng, n):
    return gaussian(rng, n) / np.sqrt(rng.chisquare(4, (n, 1)) / 4)


def multimodal(rng, n):
    return rng.standard_normal((n, 5)) + _MODES[rng.choice(3, n, p=[0.5, 0.3, 0.2])]


def discrete(rng, n):
    return rng.poisson([1, 2, 2, 3, 5], (n, 5)).astype(float)


def autocorrelated(rng, n):
    return ar1(rng, (n, 5), 0.9) @ _MIXING


def orders(rng, n, n_zones=8):
    """A business table: skewed amounts that are related, a fee that is mostly zero, and text."""
    distance, is_express = rng.lognormal(1, 0.8, n), rng.random(n) < 0.3
    odds = 1 / np.arange(1, n_zones + 1)
    zone = rng.choice(n_zones, n, p=odds / odds.sum())
    fare = (3 + 2.5 * distance) * np.where(is_express, 2, 1) * rng.lognormal(0, 0.08, n)
    fee = np.where(rng.random(n) < 0.08, rng.lognormal(1, 0.4, n), 0)
    return pd.DataFrame(
        {
            "distance": distance,
            "fare": fare,
            "fee": fee,
            "minutes": 4 * distance * rng.lognormal(0, 0.2, n),
            "member": rng.random(n) < 0.2,
            "service": np.where(is_express, "express", "plain"),
            "zone": np.char.add("zone ", zone.astype(str)),
        }
    )


# How to draw rows, and how many make a reference.
NORMAL_DATA = {
    "Gaussian, 60": (gaussian, 60),
    "Gaussian, 500": (gaussian, 500),
    "Lognormal, 500": (skewed, 500),
    "Student t₄, 500": (heavy_tailed, 500),
    "Three modes, 500": (multimodal, 500),
    "Counts, 500": (discrete, 500),
    "AR(1) 0.9, 500": (autocorrelated, 500),
}


def curved(rng, n, width, rank=4):
    """Rows near a smooth surface of few dimensions."""
    hidden = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, width)) / np.sqrt(rank)
    return np.sin(hidden + rng.uniform(0, 6, width)) + 0.01 * rng.standard_normal((n, width))
