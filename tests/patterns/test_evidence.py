from collections import Counter

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tailwise.patterns import diagnostics, surrogates
from tailwise.patterns.sample import Sample
from tests.patterns.fields import lopsided_field
from tests.simulate import ar1

SPREADS = [3, 2, 1.5, 1, 1]


def verdicts(samples):
    return Counter(tw.MCF().fit(rows).test(49).verdict for rows in samples)


@pytest.mark.parametrize("phi", [0, 0.8])
def test_gaussian_rows_give_no_evidence_beyond_pca(rng, phi):
    samples = (ar1(rng, (800, 5), phi) * SPREADS for _ in range(10))
    assert verdicts(samples)["no evidence beyond PCA"] >= 8


@pytest.mark.parametrize(("width", "phi"), [(10, 0), (5, 0.8)])
def test_isotropic_noise_has_no_preferred_direction(rng, width, phi):
    samples = (ar1(rng, (500, width), phi) for _ in range(10))
    assert verdicts(samples)["no preferred direction"] >= 8


def test_heavy_tails_are_called_so_and_the_remedy_works(rng):
    samples = [rng.standard_t(3, (1000, 5)) * SPREADS for _ in range(10)]
    assert verdicts(samples)["tails too heavy"] >= 9
    assert verdicts(np.sign(x) * np.sqrt(abs(x)) for x in samples[:4])["tails too heavy"] == 0


@pytest.mark.parametrize(
    "family", [tw.families.Gamma(2, [0.5, 4]), tw.families.SkewNormal(np.diag([3, 1]), [4, -1])]
)
def test_long_but_light_tails_are_found_and_not_called_heavy(rng, family):
    results = [tw.MCF().fit(family.sample(2000, rng)).test(49) for _ in range(4)]
    assert all(r.tail_p < 0.05 and r.verdict == "beyond PCA" for r in results)


def test_a_lopsided_field_is_beyond_pca():
    model = tw.MCF().fit(lopsided_field())
    assert model.test().asymmetry_p == 1 / 200
    assert list(model.summary()["status"]) == ["established"] * 2


def test_dated_rows_are_tested_in_time_order(rng):
    frame = pd.DataFrame(ar1(rng, (400, 5), 0.9) * SPREADS, pd.date_range("2000", periods=400))
    ordered, shuffled = tw.MCF().fit(frame), tw.MCF().fit(frame.sample(frac=1, random_state=0))
    assert shuffled.test(49).asymmetry_p == ordered.test(49).asymmetry_p
    pd.testing.assert_frame_equal(shuffled.summary(), ordered.summary(), rtol=1e-3)


@pytest.mark.parametrize("width", [1, 4])
def test_a_lone_event_is_never_established(rng, width):
    for rows in (rng.standard_normal((300, width)), np.zeros((300, width))):
        rows[7, 0] = 60
        assert tw.MCF().fit(rows).summary().loc[1, "status"] != "established"


def test_the_shortest_records_are_summarised_or_refused(rng):
    for count, width in [(10, 1), (10, 7), (11, 1), (13, 30)]:
        assert tw.MCF().fit(rng.gamma(1, size=(count, width))).summary().notna().all(axis=None)
    with pytest.raises(ValueError, match="at least 10"):
        tw.MCF().fit(rng.random((9, 2))).test()


def test_the_second_axis_is_a_saddle(rng):
    sample = Sample(rng.standard_normal((5000, 3)) * [3, 2, 1])
    assert list(diagnostics.saddles(sample, 0.1 * np.eye(2, 3))) == [False, True]


@pytest.mark.parametrize("count", [200, 201])
def test_phase_surrogates_keep_the_covariance_at_every_lag(rng, count):
    rows = rng.gamma(1, size=(count, 3)).cumsum(axis=1)
    rows -= rows.mean(axis=0)
    copy = next(surrogates.phase_randomised(rows, rng))
    assert not np.allclose(copy, rows)
    for lag in (0, 1, 7):
        np.testing.assert_allclose(copy.T @ np.roll(copy, lag, 0), rows.T @ np.roll(rows, lag, 0))
