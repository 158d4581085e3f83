import numpy as np
import pytest

import tailwise as tw
from tests.simulate import ar1


@pytest.mark.parametrize(("phi", "width"), [(0, 1), (0, 4), (0.8, 1), (0.8, 3)])
def test_the_run_length_is_as_requested(rng, phi, width):
    lengths = []
    for _ in range(8):
        chart = tw.Cusum(200).fit(ar1(rng, (3000, width), phi))
        lengths += [chart.scan(ar1(rng, (3000, width), phi)).alarm.argmax() + 1 for _ in range(60)]
    assert np.mean(lengths) == pytest.approx(200, rel=0.2)


def test_the_limit_matches_the_published_table(rng):
    """Two-sided, with k = 0.5: h = 4 gives a run length of 168, and h = 5 one of 465."""
    reference = rng.standard_normal(200_000)
    assert tw.Cusum(168).fit(reference).threshold_ == pytest.approx(4, abs=0.12)
    assert tw.Cusum(465).fit(reference).threshold_ == pytest.approx(5, abs=0.12)


@pytest.mark.parametrize(
    ("means", "expected"),
    [([0, 5, 0], [("up", 1)]), ([0, -5], [("down", 1)]), ([5, -5], [("up", 0), ("down", 1)])],
)
def test_each_shift_is_found_with_its_direction_start_and_end(rng, means, expected):
    chart = tw.Cusum(20_000).fit(rng.standard_normal(2000))
    events = chart.scan(np.repeat(means, 100) + rng.standard_normal(100 * len(means))).events
    assert events.direction.tolist() == [direction for direction, _ in expected]
    starts = np.array([100 * segment for _, segment in expected])
    np.testing.assert_allclose(events.began_row, starts, atol=5)
    np.testing.assert_allclose(events.end, starts + 99, atol=5)


def test_a_column_with_gaps_is_still_watched(rng):
    reference, rows = ar1(rng, (2000, 2), 0.7), ar1(rng, (200, 2), 0.7) + np.array([5, 0])
    reference[rng.random(2000) < 0.3, 0] = rows[1::2, 0] = np.nan
    assert tw.Cusum().fit(reference).scan(rows).events.overall[0] == [0]


def gappy(rng, count):
    return np.where(rng.random(count) < 0.2, np.nan, ar1(rng, count, 0.7))


def with_loud_spells(rng, count):
    return rng.standard_normal(count) * np.exp(ar1(rng, count, 0.95) / 2)


@pytest.mark.parametrize("draw", [gappy, with_loud_spells])
def test_the_run_length_holds_on_awkward_series(rng, draw):
    chart = tw.Cusum(300).fit(draw(rng, 20_000))
    lengths = [chart.scan(draw(rng, 4000)).alarm.argmax() + 1 for _ in range(400)]
    assert np.mean(lengths) == pytest.approx(300, rel=0.25)
