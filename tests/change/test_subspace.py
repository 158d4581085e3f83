import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tailwise as tw
from tests.simulate import ar1


def tones(rng, periods, length=600, noise=0.2):
    phase = np.cumsum(np.repeat(2 * np.pi / np.array(periods), length))
    return np.sin(phase) + noise * rng.normal(size=len(phase))


def score_by_svd(series, row, window, rank):
    sides = []
    for side in (series[row - 2 * window : row], series[row : row + 2 * window]):
        windows = sliding_window_view(side, window)
        _, values, vectors = np.linalg.svd(windows - windows.mean(axis=1, keepdims=True))
        sides.append((values[:rank] ** 2 / np.sum(values**2), vectors[:rank]))
    return np.mean(
        [
            shares @ (1 - np.sum((own @ other.T) ** 2, axis=1))
            for (shares, own), (_, other) in (sides, sides[::-1])
        ]
    )


def test_score_matches_singular_value_decompositions(rng):
    series, rows = tones(rng, [11, 17], 200), np.arange(64, 337, 4)
    expected = [score_by_svd(series, row, 32, 2) for row in rows]
    np.testing.assert_allclose(
        tw.SubspaceChange(32, rank=2).score(series)[rows], expected, atol=0.02
    )


@pytest.mark.parametrize("window", [None, 50, 100])
def test_finds_changes_of_frequency(rng, window):
    changes = tw.SubspaceChange(window).fit_predict(tones(rng, [20, 12, 30]))
    np.testing.assert_allclose(changes, [600, 1200], atol=30)


def test_finds_a_change_of_shape(rng):
    series = tones(rng, [25, 25], noise=0)
    series[600:] = np.sign(series[600:])
    changes = tw.SubspaceChange().fit_predict(series + 0.1 * rng.normal(size=1200))
    np.testing.assert_allclose(changes, [600], atol=50)


def test_a_noisy_regime_is_one_change(rng):
    series = np.concatenate([tones(rng, [20], 1500), rng.normal(size=1500)])
    np.testing.assert_allclose(tw.SubspaceChange().fit_predict(series), [1500], atol=40)


def test_window_follows_the_period(rng):
    assert tw.SubspaceChange().fit(tones(rng, [60], 3000)).window_ == pytest.approx(120, abs=8)


def test_stationary_series_seldom_change(rng):
    series = [ar1(rng, 400, phi) for phi in (0, 0.9) * 6] + [tones(rng, [15]) for _ in range(6)]
    assert sum(len(tw.SubspaceChange(16).fit_predict(x)) > 0 for x in series) <= 3


def test_clean_signals_do_not_change(rng):
    for series in (np.full(500, 0.1), np.arange(500.0), tones(rng, [23.7], noise=0)):
        assert len(tw.SubspaceChange(20).fit_predict(series)) == 0


def test_offset_scale_and_gaps(rng):
    series, model = tones(rng, [20, 12]), tw.SubspaceChange(40)
    np.testing.assert_allclose(model.score(1e9 + 1e3 * series), model.score(series), atol=1e-6)
    series[rng.random(1200) < 0.02] = series[200:300] = np.nan
    np.testing.assert_allclose(model.fit_predict(pd.Series(series)), [600], atol=25)


def test_bad_input():
    with pytest.raises(ValueError, match="at least 200 usable rows"):
        tw.SubspaceChange(50).score(np.zeros(100))
    with pytest.raises(ValueError, match="one column"):
        tw.SubspaceChange().fit(np.zeros((500, 2)))
    with pytest.raises(ValueError, match="window"):
        tw.SubspaceChange(2).fit(np.zeros(500))
