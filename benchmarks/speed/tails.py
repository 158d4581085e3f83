import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import Race, case, real_data


def race(series, model, threshold=None):
    """A fit, and the 100-year level with its 95% interval."""
    from pyextremes import EVA

    def ours():
        tail = tw.fit_tail(series, model, threshold, decluster=1)
        return tail.return_level(100), *tail.return_level_interval(100)

    def pyextremes():
        analysis = EVA(series)
        if model == "gev":
            analysis.get_extremes("BM", errors="ignore", min_last_block=0.8)
        else:
            analysis.get_extremes("POT", threshold=threshold, r="24h")
        analysis.fit_model(distribution="genextreme" if model == "gev" else "genpareto")
        return analysis.get_return_value(100, alpha=0.95, n_samples=1000)

    def agree(ours, theirs):
        """The levels only: a bootstrap interval is not a profile-likelihood one.

        The peer's blocks are not quite calendar years, so one of the 48 maxima differs.
        """
        return np.isclose(ours[0], theirs[0], rtol=0.05 if model == "gev" else 0.02)

    return Race(ours, {"pyextremes, 1,000 resamples": pyextremes}, agree)


def rain():
    values = pd.read_csv(real_data("textbook/rain.csv"))["dat"].to_numpy()
    return pd.Series(values, pd.date_range("1914", periods=len(values)))


case("Return level, peaks of 48 years of rain")(lambda: race(rain(), "gpd", 30))
case("Return level, annual maxima of the same")(lambda: race(rain(), "gev"))


@case("Return level, automatic threshold, 1,000,000 values")
def long_series():
    values = np.random.default_rng(0).exponential(size=1_000_000)
    return Race(lambda: tw.fit_tail(values).return_level_interval(1e7), {}, None)
