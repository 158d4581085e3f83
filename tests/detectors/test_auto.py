import numpy as np
import pytest

import tailwise as tw
from tests import simulate


@pytest.mark.parametrize(
    ("draw", "names"),
    [
        (simulate.gaussian, ["Hotelling"]),
        (simulate.multimodal, ["MixtureDensity", "NeighborDensity"]),
        (lambda rng, n: simulate.ar1(rng, (n, 30), 0.8), ["Hotelling"]),
    ],
)
def test_the_choice_follows_the_reference(rng, draw, names):
    assert [type(m).__name__ for m in tw.AutoDetector().fit(draw(rng, 500)).members_] == names


def test_a_large_reference_is_sampled_and_holds_alpha(rng):
    detector = tw.AutoDetector().fit(simulate.multimodal(rng, 40_000))
    assert detector.members_[1].n_samples_ == 10_000
    assert 0.007 < (detector.training_p_values_ < 0.01).mean() < 0.013
    assert 0.007 < (detector.predict(simulate.multimodal(rng, 30_000)) == -1).mean() < 0.013


def test_a_biased_sensor_is_blamed(rng):
    detector = tw.AutoDetector().fit(simulate.multimodal(rng, 1000))
    rows = simulate.multimodal(rng, 100) + np.array([0, 0, 0, 7, 0])
    assert (detector.explain(rows).idxmax(axis=1) == 3).mean() > 0.95
